"""The examples of pwrstat(3), from an installed libpwrstat."""

import subprocess

import pytest

from harness import ROOT, Boot, on

WAYS = ["clone", "deb"]
PROGRAMS = {"c": "./joules", "python": "/usr/bin/python3 -BS joules.py"}
ZONES = "/sys/class/powercap/*/energy_uj"
PARANOID = "/proc/sys/kernel/perf_event_paranoid"
AS_NOBODY = "cp -r build/installed/deb /tmp/ && cd /tmp/deb && . ./use && " \
    "LD_LIBRARY_PATH=$(dirname usr/lib/*/libpwrstat.so) as_nobody ./joules"

MEASURED = {f"{way} {language} {seconds}": f"cd build/installed/{way} && . ./use && {run} {seconds}"
            for way in WAYS for language, run in PROGRAMS.items() for seconds in (0.01, 3600)} | {
    # The manual's two ways to allow it. Within this hour powercap's counts wrap, one of them twice.
    "sysctl 0.01": f"old=$(<{PARANOID}); echo 0 >{PARANOID}; {AS_NOBODY} 0.01; "
                   f"echo $old >{PARANOID}",
    "group 3600": f"chgrp 65534 {ZONES}; chmod g+r {ZONES}; {AS_NOBODY} 3600; chmod g-r {ZONES}",
}

pytestmark = on(Boot("library", MEASURED | {"refused": AS_NOBODY}))


@pytest.fixture(scope="module", autouse=True)
def installed():
    if not (ROOT / ".git").exists():
        pytest.skip("this copy has no history to clone")
    for way in WAYS:
        subprocess.run([ROOT / "tests/lab/install-library", way], check=True)


@pytest.mark.parametrize("step", MEASURED)
def test_the_examples_give_the_true_joules(guest, step):
    joules, _, _, seconds, _ = guest[step].stdout.split()
    true_watts = sum(die["pkg_watts"] for die in guest.truth["die"])
    assert float(seconds) == pytest.approx(float(step.split()[-1]), rel=0.1)
    assert float(joules) == pytest.approx(true_watts * float(seconds), rel=0.005, abs=0.001 * 220)


def test_without_privilege_the_example_gives_the_cause_and_the_cure(guest):
    assert guest["refused"].status == 1
    assert "pkg_j cannot be measured" in guest["refused"].stderr
    assert "sudo sysctl kernel.perf_event_paranoid=0" in guest["refused"].stderr
