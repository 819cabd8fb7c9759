"""The kernel's drivers for an ACPI power meter and a BMC, on an Atom that perf serves badly."""

import pytest

from harness import Boot, on
from truth import Truth

METER_WATTS, BMC_WATTS = [250, 450], 412
MEAN_WATTS = sum(METER_WATTS) / len(METER_WATTS)
NO_ACPI_METER = "mount -t tmpfs none /sys/class/hwmon; trap 'umount /sys/class/hwmon' EXIT; "

ATOM = Boot("atom-with-meters", machine="atom", in_memory=["mount", "umount", "setpriv", "strace"],
            spec={"meter_watts": METER_WATTS, "bmc_watts": BMC_WATTS}, steps={
    "devices": "pwrstat --csv --by device -i 40 -n 1",
    "command": "pwrstat -o $OUT/run.csv -- sleep 20",
    "bmc alone": NO_ACPI_METER + "pwrstat --csv --show meter_w,total_w -i 2 -n 2",
    "nobody": "as_nobody pwrstat --csv --by device -i 20 -n 1",
    "no device": "strace -f -e trace=openat,clone,clone3 pwrstat --csv --show pkg_w -n 1",
    "cpus": "pwrstat --csv --by cpu -n 2",
    "without registers": "pwrstat --csv --no-msr --show pkg_w,pkg_c6_pct,pkg_c8_pct -n 1",
})
pytestmark = on(ATOM)


def watts_by_name(step):
    return {row["device_name"]: row["device_w"] for row in step.rows()}


def test_both_meters_give_their_true_watts(guest):
    assert watts_by_name(guest["devices"]) == pytest.approx(
        {"ACPI power meter": MEAN_WATTS, "BMC": BMC_WATTS}, rel=0.01)


def test_a_command_s_total_is_one_meter_s_integral(guest):
    [row] = guest["command"].rows("run.csv")
    assert row["total_j"] == row["meter_j"]
    assert row["total_j"] == pytest.approx(MEAN_WATTS * row["interval_s"], rel=0.01)


def test_the_bmc_is_the_meter_where_there_is_no_other(guest):
    for row in guest["bmc alone"].rows():
        assert [row["meter_w"], row["total_w"]] == pytest.approx([BMC_WATTS] * 2, rel=0.01)


def test_an_ordinary_user_loses_only_the_bmc_and_is_told_why(guest):
    watts = watts_by_name(guest["nobody"])
    assert watts["ACPI power meter"] == pytest.approx(MEAN_WATTS, rel=0.01)
    assert watts.get("BMC") is None
    assert "permission to read /dev/ipmi0 is denied" in guest["nobody"].stderr


def test_a_run_without_device_columns_touches_no_meter(guest):
    trace = guest["no device"].stderr
    assert "energy_uj" in trace
    assert "ipmi" not in trace and "power1_average" not in trace


def test_an_atom_has_every_figure_though_perf_lacks_some(guest):
    truth, rows = Truth(guest.machine), guest["cpus"].rows()
    assert truth.wrong(rows) == []
    assert truth.missing(rows, {"pkg_w", "core_c6_pct", "core_c7_pct", "pkg_c8_pct"}) == []


def test_a_package_state_that_perf_does_not_offer_is_missing_with_a_reason(guest):
    step = guest["without registers"]
    [row] = step.rows()
    assert Truth(guest.machine).wrong([row]) == []
    assert row["pkg_c6_pct"] is not None and row["pkg_c8_pct"] is None
    assert "Pkg%pc8 cannot be measured" in step.stderr
