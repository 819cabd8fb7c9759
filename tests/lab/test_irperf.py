"""AMD's IPC is true whether or not the irperf event, which the kernel lists either way, counts."""

import pytest

from harness import Boot, on

CPUS = {"busy": [90, 10], "mhz": [3500, 1500], "ipc": [2.5, 0.75]}
STEPS = {"listed": "cat /sys/bus/event_source/devices/msr/events/irperf",
         "log": "pwrstat --csv -n 2 --by cpu --show IPC,LLC%hit"}

# Where irperf counts, the core PMU does not, so that only the right choice gives a figure.
pytestmark = on(*(
    Boot(f"irperf-{irperf}", STEPS, machine="epyc", smp="1x1x1x2", slow=irperf == "counts",
         spec={"irperf": irperf, "general_counters": irperf == "stuck", "cpu": CPUS})
    for irperf in ("stuck", "counts")))


def test_ipc_is_true(guest):
    assert guest["listed"].status == 0
    assert [row["ipc"] for row in guest["log"].rows()] == pytest.approx(2 * CPUS["ipc"], rel=0.005)


def test_the_l2_cache_is_not_shown_as_the_last_level(guest):
    step = guest["log"]
    assert {row["llc_hit_pct"] for row in step.rows()} == {None}
    has_cache_events = guest.machine.spec["general_counters"]
    assert ("L2" if has_cache_events else "does not report") in step.stderr
