"""The largest machine is described and measured whole; a larger one is refused."""

import csv
import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1]))
import trees  # noqa: E402

CPUS = 8192
PACKAGES = CPUS // trees.BIG_PACKAGE_CPUS


def pwrstat(root, *arguments, **options):
    return subprocess.run([os.environ["PWRSTAT"], "--sysroot", root, *arguments], text=True,
                          capture_output=True, check=False, **options)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machine")
    trees.write(folder, trees.big_machine(CPUS))
    return folder


def test_info_fits_one_screen(root):
    lines = pwrstat(root, "info").stdout.splitlines()
    assert f"Topology        {PACKAGES} packages, {CPUS // 2} cores, {CPUS} CPUs" in lines
    assert len(lines) <= 23 and max(map(len, lines)) <= 80


def test_every_cpu_and_package_is_measured(root, tmp_path):
    trees.write(tmp_path, trees.times(CPUS, 125, 175))
    change = f"""cat {tmp_path}/proc/stat >{root}/proc/stat
                 for zone in {root}/sys/class/powercap/*; do echo 3000000 >$zone/energy_uj; done"""
    done = pwrstat(root, "--by", "cpu", "--show", "Busy%,Pkg_J", "-o", tmp_path / "log.csv",
                   "--", "sh", "-c", change)
    assert done.returncode == 0, done.stderr
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert [int(row["cpu"]) for row in rows] == list(range(CPUS))
    assert {float(row["busy_pct"]) for row in rows} == {25}
    assert [float(row["pkg_j"]) for row in rows if row["pkg_j"]] == [2] * PACKAGES


def test_the_descriptor_limit_is_raised(root):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < CPUS + 100:
        pytest.skip(f"the hard limit on open files is only {hard}")
    done = pwrstat(root, "-f", "jsonl", "--by", "cpu", "--show", "Cur_MHz", "-i", "1ms", "-n", "1",
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard)))
    assert [json.loads(line)["cur_mhz"] for line in done.stdout.splitlines()] == [2000] * CPUS


@pytest.mark.parametrize("online", [f"0-{CPUS}", f"0,{CPUS}", "0-4294967295"])
@pytest.mark.parametrize("arguments", [["info"], ["--csv"]], ids=["info", "sampling"])
def test_more_cpus_are_refused(tmp_path, online, arguments):
    trees.write(tmp_path, trees.folder(trees.CPUS, online=online))
    done = pwrstat(tmp_path, *arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert str(CPUS) in done.stderr
