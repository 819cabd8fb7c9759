"""The lab's own clock and processor, on which the other tests rest."""

import subprocess

import pytest

from harness import ROOT, Boot, on

AWAKE_NS = "0x1ac002"
STAMP = f"echo $EPOCHREALTIME $(probe {AWAKE_NS})"
PARITY, ZERO = 0x4, 0x40

pytestmark = on(Boot("emulator", machine="atom", steps={
    "files": f"{STAMP} >/dev/null; {STAMP}; cat src/*/*.c >/dev/null; {STAMP}",
    "flags": "build/lab/flags",
}))


@pytest.fixture(scope="module", autouse=True)
def programs():
    subprocess.run(["flock", "build", "make", "-s", "build/lab/flags"], cwd=ROOT, check=True)


def test_no_time_is_skipped_while_the_host_reads_files(guest):
    start_s, start_awake_ns, end_s, end_awake_ns = map(float, guest["files"].stdout.split())
    assert end_s - start_s < 1.05 * (end_awake_ns - start_awake_ns) / 1e9


def test_compare_and_exchange_changes_no_flag_but_zero(guest):
    """The sum's low byte has four bits set, and nothing is carried."""
    assert guest["flags"].stdout.split() == [str(PARITY | ZERO)] * 2
