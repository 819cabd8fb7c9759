"""A whole package goes offline and back while pwrstat reads powercap, and nothing hangs.

A read as the package's last CPU leaves deadlocks the kernel, and the boot then times out. In the
quick boot samples come so fast that one always falls on that moment.
"""

import pytest

from harness import Boot, on

CPUS = "4 5 6 7"
LOG = "-o $OUT/log.csv"


def rounds(count, command, pause="0.$((n * 137 % 300 + 100))"):
    """The pauses differ, so that the last CPU leaves at every phase of the samples."""
    return f"""
        {command} &
        until [[ -s $OUT/log.csv || -s $OUT/statuses ]]; do kill -0 $! || exit; sleep 0.1; done
        for ((n = 1; n <= {count}; n++)); do
            sleep {pause}; set_online 0 {CPUS}; set_online 1 {CPUS}; echo $n >$OUT/rounds
        done
        sleep 1; kill $!; wait $!; true"""


def again_and_again(command):
    return f"while :; do {command} >/dev/null; echo $? >>$OUT/statuses; done"


def monitors(count, interval):
    top = f"stty cols 120 rows 40; exec pwrstat top -i {interval} {LOG}"
    return {
        "default": rounds(count, f"pwrstat -i {interval} {LOG}"),
        "powercap alone": rounds(count, f"pwrstat -i {interval} --no-perf --no-msr {LOG}"),
        "top": rounds(count, f"TERM=xterm script -qc '{top}' /dev/null >/dev/null"),
    }


QUICK = Boot("offline", monitors(3, 0.005) | {
    # Outside its affinity, pwrstat has to ask sysfs which CPUs are leaving.
    "confined": rounds(3, f"taskset -c 0 pwrstat -i 0.005 --no-perf --no-msr {LOG}"),
    "info": rounds(6, again_and_again("pwrstat info"), "0.1"),
    "one cpu": f"set_online 0 5 6 7; pwrstat -i 0.1 -n 3 --no-perf --no-msr --by package {LOG}\n"
               "pwrstat info --json >$OUT/info; set_online 1 5 6 7",
}, timeout_s=300)
LONG = [Boot(f"offline-{kernel}", monitors(200, 0.1), kernel=kernel, slow=True, timeout_s=3000)
        for kernel in ("6.1", "6.12", "new")]


def assert_true_energy(guest, step, count):
    """A row has the watts of both packages, of the one that stays, or none; in the end, both."""
    assert step.files["rounds"] == f"{count}\n"
    rows = step.rows("log.csv")[:-1]
    stays, leaves = (die["pkg_watts"] for die in guest.truth["die"])
    both = pytest.approx(stays + leaves, rel=0.05)
    assert [row for row in rows if row["pkg_w"] not in (None, both, pytest.approx(stays, rel=0.05))
            ] == []
    assert rows[-1]["pkg_w"] == both
    limits = 2 * guest.machine.spec["pl1_watts"]
    assert rows[-1]["pkg_limit_pct"] * limits / 100 == both


@on(QUICK)
@pytest.mark.parametrize("name", ["default", "powercap alone", "top", "confined"])
def test_fast_samples_hang_nothing(guest, name):
    assert_true_energy(guest, guest[name], 3)


@on(QUICK)
def test_info_hangs_nothing(guest):
    files = guest["info"].files
    assert files["rounds"] == "6\n"
    assert set(files["statuses"].split()) == {"0"}


@on(QUICK)
def test_a_package_with_one_cpu_is_not_read_and_the_user_is_told(guest):
    step = guest["one cpu"]
    assert [row["pkg_j"] is None for row in step.rows("log.csv")] == [False, True] * 3
    assert step.stderr.count("only one CPU online") == 1
    assert "only one CPU online" in step.files["info"]


@on(*LONG)
@pytest.mark.parametrize("name", ["default", "powercap alone", "top"])
def test_200_rounds_hang_nothing(guest, name):
    assert_true_energy(guest, guest[name], 200)
