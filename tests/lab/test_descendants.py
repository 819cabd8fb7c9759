"""A command's CPU time and instructions are its own and its descendants', whole or missing."""

import json

import pytest

from harness import Boot, on

# It has its CPU for 0.1 s.
SPIN = "end=$((${EPOCHREALTIME/.} + 100000)); while ((${EPOCHREALTIME/.} < end)); do :; done"
SPIN_S = 0.1
SAVED = "-o $OUT/totals.json -o $OUT/log.csv -o $OUT/run.pwr"
BENCH = "pwrstat bench -r 2 -o $OUT/bench.json"
COUNTERS = "; ".join(f"pinned+=(-a perf/cpu/event=0xc{n}/,E{n})" for n in range(1, 7))

pytestmark = on(Boot("descendants", smp="1x1x1x1", spec={"general_counters": True}, steps={
    "files": f"cat >/tmp/spin <<'END'\n{SPIN}\nEND\n"
             "cp $(type -P bash) /tmp/setuid && chmod 4755 /tmp/setuid",
    "orphan": f"pwrstat --show PkgWatt {SAVED} -- bash -c '(bash /tmp/spin &); sleep 0.5'",
    "stranger": "(sleep 0.1; bash /tmp/spin) & "
                f"exec pwrstat --show PkgWatt {SAVED} -- sleep 0.5",
    "bench": f"{BENCH} -S bash -p 'bash /tmp/spin' 'bash /tmp/spin'",
    "crowded": f"{COUNTERS}; pwrstat --show IPC \"${{pinned[@]}}\" {SAVED} -- bash /tmp/spin",
    "setuid": f"pwrstat --show PkgWatt --user nobody {SAVED} -- "
              "bash -c '/tmp/setuid -p /tmp/spin; :'",
    "refused": "echo 2 >/proc/sys/kernel/perf_event_paranoid; setpriv --reuid 65534 "
               "pwrstat bench --fail-if 'instructions>+1%' -N sleep sleep",
}, in_memory=["cp", "chmod", "setpriv"]))


def totals(step):
    assert step.status == 0
    return json.loads(step.files["totals.json"])["totals"]


def true_rate(guest):
    """The emulated counter runs at this rate for as long as it is on."""
    [cpu] = guest.truth["cpu"]
    return cpu["busy"] / 100 * cpu["mhz"] * 1e6 * cpu["ipc"]


def test_an_orphan_counts(guest):
    found = totals(guest["orphan"])
    assert SPIN_S <= found["cpu_s"] <= 1.25 * SPIN_S
    assert found["instructions"] == pytest.approx(true_rate(guest) * found["cpu_s"], rel=0.05)
    [row] = guest["orphan"].rows("log.csv")
    assert [row["cpu_s"], row["instructions"]] == [found["cpu_s"], found["instructions"]]


def test_another_child_of_pwrstat_does_not_count(guest):
    found = totals(guest["stranger"])
    assert found["cpu_s"] < 0.1 * SPIN_S
    assert 0 < found["instructions"] < 0.1 * SPIN_S * true_rate(guest)


def test_bench_counts_each_run_without_its_hook(guest):
    [result] = json.loads(guest["bench"].files["bench.json"])["results"]
    for run in result["runs"]:
        assert SPIN_S <= run["cpu_s"] <= 1.25 * SPIN_S
        assert run["instructions"] == pytest.approx(true_rate(guest) * run["cpu_s"], rel=0.05)


@pytest.mark.parametrize("step", ["crowded", "setuid"])
def test_a_count_of_only_a_part_is_missing_with_its_cause(guest, step):
    found = totals(guest[step])
    assert found["instructions"] is None and found["cpu_s"] >= SPIN_S
    assert "not all instructions could be counted" in guest[step].stderr


def test_a_refusal_has_its_cure(guest):
    assert guest["refused"].status == 1
    assert "perf_event_paranoid" in guest["refused"].stderr
