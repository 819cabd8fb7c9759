"""A replay's memory follows its job, not its phases, possible CPUs or forged lines."""

import json
import os
import random
import resource
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "bench"))
from recordings import Server  # noqa: E402

LIMIT_BYTES = 100 * 10**6


def replay(tmp_path, lines, *options):
    """Under a cap on its address space, which is stricter than one on what is resident."""
    with open(tmp_path / "run.pwr", "w") as recording:
        recording.writelines(lines)
    return subprocess.run(
        [os.environ["PWRSTAT"], "replay", tmp_path / "run.pwr", "-o", "/dev/null", *options],
        capture_output=True, text=True, check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (LIMIT_BYTES, LIMIT_BYTES)))


def phases(n_cpus, n_possible):
    server, dice = Server(n_cpus), random.Random(0)
    readings = server.readings([dice.random() for _ in range(n_cpus)], skew_ns=50000)
    yield server.header(phases=True).replace(f'"possible_cpus":{n_cpus}',
                                             f'"possible_cpus":{n_possible}')
    for index in range(1000):
        yield server.interval(index, readings, f"phase {index}")


@pytest.mark.parametrize("n_cpus, n_possible, options", [
    (256, 256, "-f json --by cpu"), (8, 8192, "--csv"), (8, 8192, "-f html")])
def test_a_thousand_phases_fit(tmp_path, n_cpus, n_possible, options):
    done = replay(tmp_path, phases(n_cpus, n_possible), *options.split())
    assert done.returncode == 0, done.stderr


def test_phases_that_return_add_up_whether_or_not_they_were_compressed(tmp_path):
    server = Server(256)
    idle = server.readings([0] * 256)
    lines = [server.interval(index, idle, str(index % 100)) for index in range(300)]
    replay(tmp_path, [server.header(phases=True), *lines], "-o", tmp_path / "totals.json")
    found = json.loads((tmp_path / "totals.json").read_text())["phases"]
    assert [phase["totals"]["pkg_j"] for phase in found] == [3 * 2 * 40] * 100


@pytest.mark.parametrize("n_parts", [250_000, 400_000])
def test_a_forged_header_is_refused_within_the_memory(tmp_path, n_parts):
    done = replay(tmp_path, ['{"type":"header","x":[' + "{}," * n_parts + "0]}\n"])
    assert done.returncode == 1 and "cannot replay" in done.stderr, done.stderr


def test_the_largest_machine_is_not_too_large(tmp_path):
    done = replay(tmp_path, Server(8192, idle_states=()).restless(2, 1, skew_ns=50000), "--csv")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("part", ["{},", "[],", "0,", '"",'])
def test_a_forged_line_is_only_damage(tmp_path, part):
    header, first, second, *_ = phases(8, 8)
    forged = '{"type":"interval","values":[' + part * (16 * 10**6 // len(part)) + "0]}\n"
    done = replay(tmp_path, [header, first, forged, second], "--csv")
    assert done.returncode == 0 and "line 3 is damaged" in done.stderr, done.stderr
    assert "more parts" in replay(tmp_path, [forged]).stderr
