"""What a real kernel gave comes back from a recording, whatever befell the machine meanwhile."""

import pytest

from harness import Boot, on, parse_csv

OPTIONS = {"system": "", "cpu": "--by cpu --enable all", "chosen": "--by core --cpu 0-2"}
ADDED = "--add perf/software/context-switches,Switches --add msr0x10,raw,Stamp"
RECORD = "".join(
    f"pwrstat {options} {ADDED} -i 1 --marks=/tmp/{name}.marks --label 'rack=a, 1' "
    f"-o $OUT/{name}.pwr -o $OUT/{name}.csv -o $OUT/{name}.jsonl & pids+=($!)\n"
    for name, options in OPTIONS.items())
REPLAY = "".join(
    f"as_nobody pwrstat replay $OUT/{name}.pwr {options} -o $OUT/{name}-again.csv "
    f"-o $OUT/{name}-again.jsonl\n" for name, options in OPTIONS.items())

XEON = Boot("replay", machine="xeon", in_memory=["chmod", "setpriv", "tee"], steps={"run": f"""
    set -e
    mark() {{ echo "$1" | tee /tmp/*.marks; }}
    set_online 0 5
    {RECORD}
    sleep 2.4; mark 'a, "b"'
    sleep 1; set_online 1 5
    sleep 1; set_online 0 3
    sleep 2; mark =1+1; set_online 1 3
    sleep 2; kill ${{pids[@]}}; wait
    chmod a+r $OUT/*.pwr
    {REPLAY}
    pwrstat replay $OUT/system.pwr --to 2 -i 2 -o $OUT/merged.csv
"""})

pytestmark = on(XEON)


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize("log", ["csv", "jsonl"])
def test_replay_is_byte_for_byte_the_live_log(guest, name, log):
    run = guest["run"]
    assert run.status == 0
    assert run.files[f"{name}-again.{log}"] == run.files[f"{name}.{log}"]


def test_the_run_had_marks_hotplug_and_added_columns(guest):
    rows = guest["run"].rows("cpu-again.csv")
    assert {row["phase"] for row in rows} == {None, 'a, "b"', "'=1+1"}
    assert 5 not in [row["cpu"] for row in rows[:7]] and 5 in [row["cpu"] for row in rows[-8:]]
    measured = [row["bzy_mhz"] is not None for row in rows if row["cpu"] == 3]
    assert measured[0] and measured[-1] and not all(measured)
    assert sum(row["switches"] for row in rows[:7]) > 0 and rows[0]["stamp"].startswith("0x")


def test_merged_intervals_have_the_true_energy(guest):
    [row] = parse_csv(guest["run"].files["merged.csv"])
    watts = sum(die["pkg_watts"] for die in guest.truth["die"])
    assert row["interval_s"] == pytest.approx(2, abs=0.01)
    assert row["pkg_j"] == pytest.approx(2 * watts, rel=0.005)
