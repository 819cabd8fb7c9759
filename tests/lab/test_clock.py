"""The lab's own clock, on which the other tests' timing rests."""

from harness import Boot, on

AWAKE_NS = "0x1ac002"
STAMP = f"echo $EPOCHREALTIME $(probe {AWAKE_NS})"


@on(Boot("clock", machine="atom", steps={
    "files": f"{STAMP} >/dev/null; {STAMP}; cat src/*/*.c >/dev/null; {STAMP}",
}))
def test_no_time_is_skipped_while_the_host_reads_files(guest):
    start_s, start_awake_ns, end_s, end_awake_ns = map(float, guest["files"].stdout.split())
    assert end_s - start_s < 1.05 * (end_awake_ns - start_awake_ns) / 1e9
