"""Commands that are measured by the service's counts, on the fake clock of compat/."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
sys.path.append(str(PROJECT / "tests/compat"))
import machines  # noqa: E402
import trees  # noqa: E402

PWRSTAT = os.environ.get("PWRSTAT", PROJECT / "build/pwrstat")
BOOT_NS, STEP_S = 900000000 * 10**9, 15
PHASES = "echo long >&$PWRSTAT_MARK_FD; sleep 70; echo short >&$PWRSTAT_MARK_FD; sleep 5"


def service(watts):
    """Whenever it is read, a step has just ended."""
    step = f"{STEP_S * 10**9}"
    return {"run/pwrstat/pwrstat.steps":
            f"pwrstat-steps 1 {step} {machines.rising(1e9, BOOT_NS)} {step} 0 0\n"
            f"pkg_energy -\npkg_energy 0 1 {machines.rising(watts * 1e6)} {watts * STEP_S * 10**6}"}


@pytest.fixture
def measure(tmp_path, monkeypatch):
    subprocess.run(["make", "-s", "build/fake_time.so"], cwd=PROJECT, check=True)
    monkeypatch.chdir(tmp_path)

    def run(source, *words):
        trees.write("moving", trees.xeon(1, 1, 1) | source)
        subprocess.run(["chmod", "-R", "go-w", "moving"], check=True)
        Path("clock").unlink(missing_ok=True)
        env = {"FAKE_TIME": f"{tmp_path}/clock", "LD_PRELOAD": f"{PROJECT}/build/fake_time.so"}
        return subprocess.run([PWRSTAT, "--sysroot", tmp_path / "moving", *words], text=True,
                              env=os.environ | env, capture_output=True, check=True,
                              timeout=60).stderr
    return run


def test_a_recording_takes_no_energy_from_the_metrics_beside_it(measure):
    measure(service(250), "-o", "run.pwr", "-o", "run.prom", "--", "sleep", "400")
    [joules] = re.findall(r"^pwrstat_machine_energy_joules_total (.*)",
                          Path("run.prom").read_text(), re.M)
    assert float(joules) == pytest.approx(250 * 400)


@pytest.mark.parametrize("options", [[], ["-i", "1"], ["-i", "30"]])
def test_compare_has_the_energy_of_recordings_and_of_their_long_phases(measure, options):
    for watts in 200, 250:
        measure(service(watts), *options, "--marks", "-o", f"{watts}.pwr",
                "--", "bash", "-c", PHASES)
    report = subprocess.check_output([PWRSTAT, "compare", "200.pwr", "250.pwr"], text=True)
    joules = re.findall(r"^\d: \d+\.pwr +\S+ +\S+ +(\S+)$", report, re.M)
    assert list(map(float, joules)) == [200 * 75, 250 * 75, 200 * 70, 250 * 70]


def test_the_mean_of_a_command_that_is_recorded_is_not_called_its_peak(measure):
    said = measure(machines.zone("0", "package-0", 90), "-o", "run.pwr", "--", "sleep", "60")
    assert "90.0 W on average." in said
