"""pwrstat bench on a machine whose power follows its load."""

import json

import pytest

from harness import Boot, on

# One CPU, so that the loop is the full load that doubles the watts. The commands use a static
# program in the guest's memory, which starts at little cost.
LIVE = Boot("bench", machine="xeon", smp="1x1x1x1", live=True, steps={
    "bench": """
        cd $(mktemp -d) && cp $(type -P busybox) . && ln -s busybox sh && ln -s busybox sleep
        echo 'trap "exit 0" USR1; (./sleep 0.12; kill -USR1 $$) & while :; do :; done' >loop
        pwrstat bench --no-shell --runs 4 --warmup 1 --baseline -o $OUT/bench.json \\
            './sleep 0.12' './sh loop'
    """,
    "sweep": """
        cd $(mktemp -d) && cp $(type -P busybox) . && ln -s busybox sh && ln -s busybox sleep
        echo 'trap "echo 1000 items; exec ./sleep 0.$((100 - $1))" USR1
              (./sleep 0.$1; kill -USR1 $$) & while :; do :; done' >duty
        pwrstat bench --no-shell --runs 2 --warmup 1 -L duty 15,10,20 --work '([0-9]+) items' \\
            -o $OUT/sweep.json './sh duty {duty}'
    """,
})

pytestmark = on(LIVE)


def report(guest):
    assert guest["bench"].status == 0
    return json.loads(guest["bench"].files["bench.json"])


def compared(guest, key):
    [comparison] = [row for row in report(guest)["comparisons"] if row["key"] == key]
    return comparison


def idle_watts(guest):
    return sum(die["pkg_watts"] for die in guest.truth["die"])


def test_a_busy_loop_is_told_from_a_sleep_of_the_same_length(guest):
    assert compared(guest, "elapsed_s")["ratio"] == pytest.approx(1, abs=0.05)
    energy = compared(guest, "pkg_j")
    assert energy["significant"] and energy["verdict"].startswith("uses")
    assert 1.7 < energy["ci95"][0] < energy["ci95"][1] < 2.1


def test_the_baseline_is_the_idle_power(guest):
    assert report(guest)["baseline"]["pkg_w"] == pytest.approx(idle_watts(guest), rel=0.02)


def test_only_the_loop_uses_much_energy_above_idle(guest):
    sleep, loop = (result["mean"] for result in report(guest)["results"])
    extra_joules = idle_watts(guest) * loop["elapsed_s"]
    assert loop["pkg_above_idle_j"] == pytest.approx(extra_joules, rel=0.05)
    assert abs(sleep["pkg_above_idle_j"]) < 0.15 * extra_joules


def test_the_commands_own_load_is_not_taken_for_other_load(guest):
    assert not [warning for warning in report(guest)["warnings"] if "other load" in warning]


def test_a_sweep_over_the_duty_finds_the_true_order_and_work_per_joule(guest):
    """Each run takes a second, and the watts are doubled for its duty, in percent."""
    assert guest["sweep"].status == 0
    sweep = json.loads(guest["sweep"].files["sweep.json"])
    found = {int(result["parameters"]["duty"]): result["mean"]["work_per_j"]
             for result in sweep["results"]}

    assert sorted(found, key=found.get, reverse=True) == [10, 15, 20]
    assert sweep["sweep"]["least_energy"]["parameters"] == {"duty": "10"}
    assert found == pytest.approx(
        {duty: 1000 / (idle_watts(guest) * (1 + duty / 100)) for duty in found}, rel=0.02)
