"""Hotplug, suspend, a clock step and SIGSTOP never give a wrong cell, and figures come back."""

from datetime import datetime

import pytest

from harness import Boot, on
from truth import Truth, samples

ENERGY = {"pkg_w", "pkg_j", "ram_w", "ram_j"}
LOGS = {"perf": "--by cpu", "msr": "--by cpu --no-perf --no-powercap",
        "powercap": "--by package --no-perf --no-msr --show PkgWatt,RAMWatt",
        "system": "--by system --show PkgWatt,RAMWatt"}
SUSPEND = "echo 0 >/sys/module/suspend/parameters/pm_test_delay; echo {} >/sys/power/pm_test; "


def during(event):
    """Six samples in each log. The event starts within the second of them."""
    runs = "".join(f"pwrstat -n 6 {options} -o $OUT/{name}.csv -o $OUT/{name}.json &\n"
                   "pids+=($!); sleep 0.1\n" for name, options in LOGS.items())
    return f"set -e\n{runs}sleep 1.1\n{event}\nfor pid in ${{pids[@]}}; do wait $pid; done"


def away(cpus):
    return during(f"sleep 2 & set_online 0 {cpus}; wait $!; set_online 1 {cpus}")


# The kernel never moves a PMU's CPU mask back, so the order matters.
HOTPLUG = {
    "second thread offline": away("3"),
    "core's reader offline": away("2"),
    "package's reader offline": away("4"),
    "cpu outside the mask offline": away("2"),
    "core offline": away("6 7"),
    "package offline": away("4 5 6 7"),
    "off and on between samples": during("set_online 0 1; set_online 1 1"),
    "readers off and on between samples": during("set_online 0 3 4; set_online 1 3 4"),
    "cpu online after the start": f"set_online 0 5\n{during('set_online 1 5')}",
    "package online after the start": f"set_online 0 4 5 6 7\n{during('set_online 1 4 5 6 7')}",
    "suspend takes cpus down": during(SUSPEND.format("processors") + "echo mem >/sys/power/state"),
}
HARMLESS = {
    "freezer": during(SUSPEND.format("freezer") + "echo freeze >/sys/power/state"),
    "clock forward": during("date -s '+1 hour'"),
    "clock back": during("date -s '-1 hour'"),
    "short stop": during("kill -STOP ${pids[@]}; sleep 10; kill -CONT ${pids[@]}"),
}
STEPS = {
    **HARMLESS,
    "long stop": during("kill -STOP ${pids[@]}; sleep 4000; kill -CONT ${pids[@]}"),
    "limit": during("cd /sys/class/powercap/intel-rapl:0\n"
                    "echo 80000000 >constraint_0_power_limit_uw; sleep 5\n"
                    "echo 150000000 >constraint_0_power_limit_uw"),
    **HOTPLUG,
    "suspend to ram": during(SUSPEND.format("none") + "rtcwake -m mem -s 3"),
}

pytestmark = on(*(Boot(f"interruptions-{kernel}", STEPS, kernel=kernel, slow=kernel == "6.1",
                       in_memory=["date", "rtcwake"]) for kernel in ("6.12", "6.1", "new")))
each_log = pytest.mark.parametrize("log", LOGS)


@pytest.fixture
def truth(guest):
    return Truth(guest.machine)


def keys_of(log, truth):
    return {"perf": truth.described(),
            "msr": ENERGY | {"avg_mhz", "busy_pct", "core_c6_pct", "pkg_c6_pct"}}.get(log, ENERGY)


def wrong_while_cpus_change(guest, rows):
    """Judges each sample of CPU rows as that of a machine with only the CPUs that it shows."""
    wrong = []
    for sample in samples(rows):
        shown = {row["cpu"] for row in sample if any(row.get(key) for key in ("ipc", "tsc_mhz"))}
        present = Truth(guest.machine, offline=set(range(guest.machine.n_cpus)) - shown)
        cells = [cell for cell in Truth(guest.machine).cells(sample)
                 if cell.key != "nj_per_instruction"]
        cells += [cell for cell in present.cells(sample) if cell.key == "nj_per_instruction"]
        wrong += [str(cell) for cell in cells if not cell.is_right()]
    return wrong


@pytest.mark.parametrize("log", ["perf", "msr"])
@pytest.mark.parametrize("event", HOTPLUG)
def test_hotplug_gives_no_wrong_cell(guest, event, log):
    assert wrong_while_cpus_change(guest, guest[event].rows(f"{log}.csv")) == []


@pytest.mark.parametrize("event", HOTPLUG)
def test_hotplug_gives_no_wrong_powercap_energy(guest, truth, event):
    assert truth.wrong(guest[event].rows("powercap.csv")) == []


@pytest.mark.parametrize("event", HOTPLUG)
def test_sum_never_lacks_an_online_package(guest, truth, event):
    rows = guest[event].rows("system.csv")
    gone = {"package offline": (1, 2), "package online after the start": (0,)}.get(event, ())
    alone = Truth(guest.machine, offline=range(4, 8))
    cells = [cell for n, row in enumerate(rows)
             for cell in (alone if n in gone else truth).cells([row])]
    assert [str(cell) for cell in cells if not cell.is_right()] == []


@each_log
@pytest.mark.parametrize("event", [*HOTPLUG, "long stop", "suspend to ram"])
def test_figures_are_whole_again_afterwards(guest, truth, event, log):
    *_, fifth, last = taken = samples(guest[event].rows(f"{log}.csv"))
    assert len(taken) == 6
    assert truth.missing(fifth + last, keys_of(log, truth)) == []
    assert truth.wrong(last) == []


@pytest.mark.parametrize("log", ["perf", "msr"])
def test_offline_cpu_shows_no_frozen_values(guest, log):
    while_offline = samples(guest["second thread offline"].rows(f"{log}.csv"))[2]
    assert [row["cpu"] for row in while_offline if row["busy_pct"] is not None] == [
        0, 1, 2, 4, 5, 6, 7]


@pytest.mark.parametrize("log", ["perf", "msr", "powercap"])
def test_package_is_read_elsewhere_while_its_reader_is_offline(guest, log):
    while_offline = samples(guest["package's reader offline"].rows(f"{log}.csv"))[2]
    shown = [row["package"] for row in while_offline if row["pkg_j"] is not None]
    assert shown == [0, 1]


@each_log
@pytest.mark.parametrize("event", HARMLESS)
def test_counters_that_run_on_lose_nothing(guest, truth, event, log):
    rows = guest[event].rows(f"{log}.csv")
    assert truth.wrong(rows) == []
    assert truth.missing(rows, keys_of(log, truth)) == []


@pytest.mark.parametrize("event, step_s", [("clock forward", 3600), ("clock back", -3600)])
def test_clock_step_moves_the_time_stamp_alone(guest, event, step_s):
    rows = guest[event].rows("system.csv")
    first, last = (datetime.fromisoformat(rows[n]["time"]) for n in (0, -1))
    assert (last - first).total_seconds() == pytest.approx(5 + step_s, abs=1)
    assert [row["elapsed_s"] for row in rows] == pytest.approx([1, 2, 3, 4, 5, 6], abs=0.01)


def test_stop_is_followed_by_no_burst_of_rows(guest):
    seconds = [row["interval_s"] for row in guest["short stop"].rows("system.csv")]
    assert 10 < seconds[1] < 11
    assert seconds[3:] == pytest.approx([1, 1, 1], abs=0.01)


@each_log
def test_stop_across_several_wraps_gives_no_wrong_cell(guest, truth, log):
    assert truth.wrong(guest["long stop"].rows(f"{log}.csv")) == []


def test_limit_is_read_again_while_running(guest):
    last = samples(guest["limit"].rows("perf.csv"))[-1]
    assert last[0]["pkg_limit_pct"] == pytest.approx(100, abs=0.2)


@each_log
def test_suspend_to_ram_invents_no_energy(guest, truth, log):
    """The lab's counters pause while it is suspended, so that interval's rates are lower."""
    taken = samples(guest["suspend to ram"].rows(f"{log}.csv"))
    across = taken.pop(1)
    assert across[0]["interval_s"] > 3
    assert truth.wrong([row for sample in taken for row in sample]) == []
    for cell in truth.cells(across):
        if cell.key in ("busy_pct", "bzy_mhz", "ipc", "core_c6_pct", "pkg_c6_pct"):
            assert cell.is_right(), cell
        elif cell.key in ENERGY:
            assert 0 < cell.shown < cell.true * 2 / across[0]["interval_s"], cell
