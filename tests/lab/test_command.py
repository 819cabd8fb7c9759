"""`pwrstat -- COMMAND` gives the energy of the command's span, and of its phases."""

import json

import pytest

from harness import Boot, on
from truth import Truth

PHASES = {"load": 2.03, "solve": 5.05, "save": 2.92}
MARKED = "; ".join(f"echo {name} >&$PWRSTAT_MARK_FD; sleep {s}" for name, s in PHASES.items())
LOGS = "-o $OUT/log.csv -o $OUT/totals.json"

pytestmark = on(Boot("command", {
    "10 s": f"pwrstat {LOGS} -- sleep 10",
    "3600 s": f"pwrstat {LOGS} -- sleep 3600",
    "table": "pwrstat -- sleep 10",
    "rows": f"pwrstat -i 0.1 {LOGS} -- sleep 10.05",
    "phases": f"pwrstat -i 0.1 --marks {LOGS} -- bash -c '{MARKED}'",
    "hotplug": f"pwrstat {LOGS} -- bash -c "
               "'sleep 1; set_online 0 4 5 6 7; sleep 1; set_online 1 4 5 6 7; sleep 1'",
}, in_memory=[]))


@pytest.fixture
def watts(guest):
    return Truth(guest.machine).system()["pkg_w"]


def document(step):
    assert step.status == 0
    return json.loads(step.files["totals.json"])


@pytest.mark.parametrize("seconds", [10, 3600])
def test_span_holds_no_more_and_no_less_than_the_command(guest, watts, seconds):
    step = guest[f"{seconds} s"]
    [row] = step.rows("log.csv")
    assert row["pkg_j"] == pytest.approx(watts * seconds, rel=0.005)
    assert Truth(guest.machine).wrong([row]) == []
    assert document(step)["totals"]["pkg_j"] == pytest.approx(watts * seconds, rel=0.005)
    assert document(step)["complete"] is True


def test_totals_stay_out_of_the_commands_output(guest, watts):
    step = guest["table"]
    assert step.stdout == ""
    numbers = [float(word) for word in step.stderr.split() if word.replace(".", "", 1).isdigit()]
    assert pytest.approx(watts * 10, rel=0.005) in numbers


@pytest.mark.parametrize("name", ["rows", "phases"])
@pytest.mark.parametrize("key", ["pkg_j", "ram_j"])
def test_rows_add_up_to_the_totals(guest, name, key):
    step = guest[name]
    assert sum(row[key] for row in step.rows("log.csv")) == pytest.approx(
        document(step)["totals"][key], rel=1e-4)


def test_last_row_is_cut_short_at_the_commands_end(guest):
    rows = guest["rows"].rows("log.csv")
    assert len(rows) == 101
    assert 0.05 <= rows[-1]["interval_s"] < 0.07


@pytest.mark.parametrize("name", PHASES)
def test_phase_is_split_at_its_mark_and_not_at_a_row(guest, watts, name):
    step = guest["phases"]
    true_joules = pytest.approx(watts * PHASES[name], rel=0.005)
    assert sum(row["pkg_j"] for row in step.rows("log.csv") if row["phase"] == name) == true_joules
    [phase] = [phase for phase in document(step)["phases"] if phase["name"] == name]
    assert phase["totals"]["pkg_j"] == true_joules


def test_totals_with_a_gap_are_not_called_complete(guest):
    assert document(guest["hotplug"])["complete"] is False
