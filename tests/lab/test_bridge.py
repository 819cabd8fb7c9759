"""A package whose energy register counts on loses no joules to hotplug or a suspend."""

import pytest

from harness import Boot, on

TEST_MODE = "echo 0 >/sys/module/suspend/parameters/pm_test_delay; echo {} >/sys/power/pm_test; "


def during(event):
    return ("pwrstat -n 12 --by package --show Pkg_J,RAM_J -o $OUT/log.csv &\n"
            f"sleep 8.2\n{event}\nwait $!")


STEPS = {
    "reader goes": during("set_online 0 4; set_online 1 4"),
    "package goes and returns": during("set_online 0 4 5 6 7; set_online 1 4 5 6 7"),
    "cpus taken down": during(TEST_MODE.format("processors") + "echo mem >/sys/power/state"),
}


@on(Boot("bridge", STEPS, slow=True, in_memory=[]))
@pytest.mark.parametrize("event", STEPS)
def test_every_row_has_its_true_joules(guest, event):
    rows = guest[event].rows("log.csv")
    assert len(rows) == 2 * 12
    for row in rows:
        die = guest.truth["die"][int(row["package"])]
        for key, watts in (("pkg_j", die["pkg_watts"]), ("ram_j", die["ram_watts"])):
            assert row[key] == pytest.approx(watts * row["interval_s"], rel=0.005), row
