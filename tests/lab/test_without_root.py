"""A user without privilege, beside the shipped unit under a real systemd."""

import json
import re
import shlex

import pytest

from harness import Boot, on

WATTS, HEAT_WATTS = 80 + 140, 200

# While /tmp/user/hot exists, package 0 draws HEAT_WATTS more: 100 J twice a second, added to
# the copy of its register that each of its CPUs has in the lab.
HEATER = """
import os, time
msrs = [os.open(f"/dev/cpu/{cpu}/msr", os.O_RDWR) for cpu in range(4)]
log = os.open("/tmp/heat", os.O_WRONLY | os.O_APPEND)
while not time.sleep(0.5 - time.monotonic() % 0.5):
    if os.path.exists("/tmp/user/hot"):
        for msr in msrs:
            count = int.from_bytes(os.pread(msr, 8, 0x611), "little") + (100 << 14)
            os.pwrite(msr, (count % 2**32).to_bytes(8, "little"), 0x611)
        os.write(log, b".")
"""
PYTHON = """
import os, time, pwrstat
with pwrstat.measure() as job:
    with pwrstat.measure() as second:
        time.sleep(1)
    time.sleep(222)
    open("hot", "w").close()
    time.sleep(377)
    os.remove("hot")
print(job["pkg_j"], job["interval_s"], job.text("covers"), job["service_step_s"])
second["pkg_j"]
"""
# Ten idle minutes that end 12 s into a step, but for a busy CPU in their last 5 s.
LATE_BURST = """
import os, subprocess, time, pwrstat
step_end_s = int(open("/run/pwrstat/pwrstat.steps").read().split()[3]) / 1e9
time.sleep((step_end_s + 12 - time.clock_gettime(time.CLOCK_BOOTTIME)) % 15)
beside = [subprocess.Popen(f"pwrstat {outputs} -- cat", shell=True, stdin=subprocess.PIPE)
          for outputs in ("-o $OUT/run.json -o late.pwr", "-o late/")]
with pwrstat.measure() as job:
    end_s = time.monotonic() + 600
    time.sleep(595)
    open("hot", "w").close()
    while time.monotonic() < end_s:
        pass
    os.remove("hot")
    [run.stdin.close() for run in beside]
[run.wait() for run in beside]
print(job["pkg_j"], job["interval_s"])
"""
HEAT = ": >hot; sleep {}; rm hot"
MARK = "echo {} >&$PWRSTAT_MARK_FD"
PHASES = "; ".join([MARK.format("warm"), HEAT.format(100), MARK.format("cool"), "sleep 64",
                    MARK.format("brief"), "sleep 5", MARK.format("cool"), "sleep 50"])


def user(*lines):
    """Leaves the joules that the heater added meanwhile in $OUT/heat, as a dot for each 100."""
    script = shlex.quote("\n".join(lines))
    return f": >/tmp/heat; cd /tmp/user; as_nobody bash -c {script}; cp /tmp/heat $OUT"


def await_file(test):
    return f"until [[ {test} /run/pwrstat/pwrstat.steps ]]; do sleep 0.2; done"


START = f"""
    mkdir -p /run/units/pwrstat.service.d /run/bin /tmp/user
    chmod 755 /run; mkdir -p /dev/shm; chmod 1777 /tmp/user /dev/shm; : >/tmp/heat
    cp $PWRSTAT /run/bin; cp src/lib/pwrstat.py build/libpwrstat.so.0 /tmp/user
    sed 's|=/usr/bin/|=/run/bin/|' scripts/fleet/pwrstat.service >/run/units/pwrstat.service
    printf '%s\\n' [Unit] DefaultDependencies=no [Service] Restart=always RestartSec=1 \\
        >/run/units/pwrstat.service.d/lab.conf
    for folder in /var/tmp /var/lib; do mount -t tmpfs -o mode=755 lab $folder; done
    container=lab SYSTEMD_UNIT_PATH=/run/units \\
        unshare --pid --kill-child --mount-proc \\
        /lib/systemd/systemd --unit=pwrstat.service &>/dev/null &
    /usr/bin/python3 -S -c {shlex.quote(HEATER)} &>/dev/null &
    {await_file("-s")}; sleep 33; cat /run/pwrstat/pwrstat.steps
"""

pytestmark = on(Boot("without-root", machine="xeon", steps={
    "no service": "as_nobody pwrstat",
    "start": START,
    "job": user(f"pwrstat -o $OUT/run.json -o run.pwr -- sh -c 'sleep 253; {HEAT.format(347)}'",
                "pwrstat replay run.pwr -o $OUT/replay.json"),
    "python": user(f"LD_LIBRARY_PATH=. /usr/bin/python3 -BS -c {shlex.quote(PYTHON)}"),
    "second": user("pwrstat -o $OUT/run.json -- sleep 1"),
    # The heater takes no CPU time, so earlier heat must not lie in the step before a phase.
    "phases": user(f"sleep 31; pwrstat --marks -o $OUT/run.json -- bash -c '{PHASES}'"),
    "ranks": user(f"pwrstat --marks -o job/ -- bash -c '{PHASES}'",
                  "pwrstat replay job/ -o $OUT/run.json; pwrstat replay job/"),
    "short ranks": user("pwrstat -o short/ -- sleep 5; pwrstat replay short/"),
    "rows": user("sleep 31; pwrstat -i 30 -n 3 --csv"),
    "look": user("pwrstat; pwrstat -S -i 1 -n 2"),
    "info": user("pwrstat info"),
    "late": user(f"LD_LIBRARY_PATH=. /usr/bin/python3 -BS -c {shlex.quote(LATE_BURST)}",
                 "pwrstat replay late.pwr -o $OUT/replay.json",
                 "pwrstat replay late/ -o $OUT/job.json"),
    "restart": "service=$(pidof pwrstat); (sleep 50; kill $service) & " +
               user("pwrstat -o $OUT/run.json -- sleep 120"),
    "forged": "mv /run/pwrstat{,.true}; cp -r /run/pwrstat{.true,}; chown -R 1000 /run/pwrstat; "
              "as_nobody pwrstat --require pkg_w",
}))


def result(step):
    return json.loads(step.files["run.json"])


def true_joules(step, seconds, rel=0.01):
    return pytest.approx(WATTS * seconds + 100 * len(step.files["heat"]), rel=rel)


def test_the_cure_names_the_service(guest):
    assert "sudo systemctl enable --now pwrstat" in guest["no service"].stderr


def test_ten_minutes_of_a_stepped_load_are_within_one_percent(guest):
    step, run = guest["job"], result(guest["job"])
    assert len(step.files["heat"]) > 690 and run["complete"] and run["covers"] == "pkg+ram"
    assert run["totals"]["pkg_j"] == true_joules(step, run["elapsed_s"])
    assert run["totals"]["ram_w"] == pytest.approx(11 + 23, rel=0.01)
    assert json.loads(step.files["replay.json"])["totals"]["pkg_j"] == run["totals"]["pkg_j"]
    assert "service" in step.stderr and run["service_step_s"] == 15


def test_python_gets_the_same_and_nothing_for_a_second(guest):
    step = guest["python"]
    joules, seconds, covers, step_s = step.stdout.split()
    assert (float(joules), covers) == (true_joules(step, float(seconds)), "pkg+ram")
    assert float(step_s) == 15
    assert "pkg_j needs a region of 30 s" in step.stderr


def test_a_burst_after_the_last_step_is_counted(guest):
    """It is 0.7% of the energy."""
    step = guest["late"]
    joules, seconds = map(float, step.stdout.split())
    assert len(step.files["heat"]) >= 9 and "waiting" in step.stderr
    assert joules == true_joules(step, seconds, rel=0.002) and seconds < 601
    for run in (json.loads(step.files[f"{name}.json"]) for name in ("run", "replay", "job")):
        assert run["totals"]["pkg_j"] == true_joules(step, run["elapsed_s"], rel=0.002)


def test_a_job_of_one_second_gets_none(guest):
    totals = result(guest["second"])["totals"]
    assert (totals["pkg_j"], totals["total_j"]) == (None, None)
    assert "a run needs 30 s" in guest["second"].stderr
    assert "under 30 s" in guest["short ranks"].stderr


@pytest.mark.parametrize("name", ["phases", "ranks"])
def test_long_phases_have_their_own_energy_and_short_ones_none(guest, name):
    run = result(guest[name])
    watts = {phase["name"]: phase["totals"]["pkg_w"] for phase in run["phases"]}
    assert run["totals"]["pkg_j"] == true_joules(guest[name], run["elapsed_s"])
    assert watts["warm"] == pytest.approx(WATTS + HEAT_WATTS, rel=0.01)
    assert (watts["cool"], watts["brief"]) == (pytest.approx(WATTS, rel=0.01), None)


def test_rows_of_two_steps_have_watts_and_sleep_states(guest):
    rows = guest["rows"].rows()
    assert [row["pkg_w"] for row in rows] == [pytest.approx(WATTS, rel=0.005)] * 3
    assert [row["pkg_c6_pct"] for row in rows] == [pytest.approx((8 + 0) / 2, abs=0.05)] * 3


def test_a_table_has_the_last_step_with_its_time(guest):
    table = guest["look"].stdout
    assert len(re.findall(r"15 s to \d\d:\d\d:\d\d", table)) == 3
    assert re.search(r"\b80\.0\d.* 8\.00", table) and "220.0" in table
    assert re.search(r"power.*service", guest["info"].stdout)


def test_a_restart_leaves_a_part_that_is_called_one(guest):
    run = result(guest["restart"])
    assert not run["complete"] and 0 < run["totals"]["pkg_j"] < WATTS * run["elapsed_s"]
    assert "Incomplete" in guest["restart"].stderr and "have a gap" in guest["restart"].stderr


def test_a_users_file_is_not_believed(guest):
    assert guest["forged"].status == 1
    assert "an ordinary user could have written /run/pwrstat" in guest["forged"].stderr


def test_the_file_has_nothing_finer_than_a_package(guest):
    lines = [line.split() for line in guest["start"].stdout.splitlines()[1:]]
    assert {line[0] for line in lines} == {"pkg_energy", "ram_energy", "pkg_c2", "pkg_c3", "pkg_c6",
                                           "pkg_c7"}
    assert {line[1] for line in lines} == {"-", "0", "1"}
