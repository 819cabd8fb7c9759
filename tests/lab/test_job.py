"""-o DIR/ on a real kernel's counters: a long job, and one under each kind of privilege."""

import json

import pytest

from harness import Boot, on

SUM = "pwrstat replay $OUT/job --json"
RANKS = "PMI_RANK=0 PMI_SIZE=2 MPI_LOCALNRANKS=2"

pytestmark = on(Boot("job", machine="xeon", kernel="6.12", steps={
    "prepare": "mkdir -p /dev/shm && mount -t tmpfs none /dev/shm",
    "long": f"""{RANKS} pwrstat -o $OUT/job/ -- sleep 10 & sleep 5
        {RANKS} pwrstat -o $OUT/job/ -- sleep 3595; {SUM}""",
    "user": f"""pwrstat -q --user nobody --marks -o $OUT/job/ -- \\
            bash -c 'id -u >&$PWRSTAT_MARK_FD; sleep 5; echo far >$PWRSTAT_MARK_FIFO; sleep 5'
        stat -c '%U %a' $OUT/job $OUT/job/* >&2; {SUM}""",
    "lent": f"""cp $PWRSTAT /tmp/lent && setcap cap_perfmon,cap_dac_read_search=ep /tmp/lent
        as_nobody bash -c '/tmp/lent -q -o $OUT/job/ -- \\
            bash -c "sleep 5; grep CapPrm /proc/\\$\\$/status"' >&2
        {SUM}""",
    "cards": f"""mknod /dev/nvidia0 c 195 0; mknod /dev/nvidia1 c 195 1
        mkdir /tmp/devices && mount -t cgroup -o devices none /tmp/devices
        for card in 0 1; do
            mkdir /tmp/devices/$card
            echo "c 195:$((1 - card)) rwm" >/tmp/devices/$card/devices.deny
        done
        for job in 00 01; do
            for card in ${{job:0:1}} ${{job:1}}; do
                (echo $BASHPID >/tmp/devices/$card/cgroup.procs
                 {RANKS} exec pwrstat -q -o $OUT/$job/ -- sleep 5) &
            done
            wait; pwrstat replay -q $OUT/$job >$OUT/$job.txt
        done""",
    "secret": """pwrstat -q -o $OUT/job/ -- sleep 1; chmod 600 $OUT/job/*
        as_nobody bash -c '/tmp/lent replay $OUT/job'""",
}, in_memory=["mkdir", "mount", "id", "stat", "cp", "setcap", "setpriv", "grep", "chmod", "mknod"]))


def true_watts(guest):
    return sum(die["pkg_watts"] + die["ram_watts"] for die in guest.truth["die"])


def test_an_hour_with_wraps_is_exact_and_small(guest):
    total = json.loads(guest["long"].stdout)
    assert total["complete"] and len(total["rows"]) == 1
    assert total["totals"]["total_j"] == pytest.approx(3600 * true_watts(guest), rel=0.001)
    assert total["peak_w"] == pytest.approx(true_watts(guest), rel=0.005)


def test_under_sudo_the_files_and_the_marks_are_the_users(guest):
    assert guest["user"].stderr.split() == ["nobody", "755", "nobody", "600"]
    assert [phase["name"] for phase in json.loads(guest["user"].stdout)["phases"]] == [
        "", "65534", "far"]


def test_ranks_that_are_confined_to_different_cards_make_a_part(guest):
    alike, apart = (guest["cards"].files[f"{job}.txt"] for job in ("00", "01"))
    assert " on 1 host" in alike and "Incomplete" not in alike
    assert apart.startswith("Incomplete") and "--gpus-per-node" in apart


def test_lent_capabilities_reach_the_recorder_but_not_the_command_or_the_sum(guest):
    assert guest["lent"].stderr.split() == ["CapPrm:", "0" * 16]
    assert json.loads(guest["lent"].stdout)["totals"]["total_w"] == pytest.approx(
        true_watts(guest), rel=0.005)
    assert guest["secret"].status == 1 and "Permission denied" in guest["secret"].stderr
