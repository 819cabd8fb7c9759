"""`pwrstat who` beside loads of known size, on a machine whose watts follow its real load."""

import json
import re
import subprocess

import pytest
from pytest import approx

from harness import ROOT, Boot, on

LOAD = ROOT / "build/lab/load"

# A busy CPU adds a quarter of its package's idle watts, whatever its clock. So that cycles are a
# true measure here, the CPUs of a package run alike, but for CPU 3, which has a test of its own.
CPU = {"mhz": [3000, 3000, 3000, 1000, 2000, 2000, 2000, 2000], "ipc": [1], "busy": [0]}
IDLE_W = [80, 140]
BUSY_CPU_W = [20, 35]

# on_cpu CPU ARGUMENT...: a load in the background, which leaves its CPU seconds in $OUT/NAME.
# in_unit does the same in NAME.service.
PRELUDE = f"""
on_cpu() {{ taskset -c $1 {LOAD} "${{@:2}}" >$OUT/$3 & }}
in_unit() {{
    mkdir -p /sys/fs/cgroup/system.slice/$3.service
    (echo $BASHPID >/sys/fs/cgroup/system.slice/$3.service/cgroup.procs
     exec taskset -c $1 {LOAD} "${{@:2}}" >$OUT/$3) &
}}
"""
MAIN_STEPS = {
    "loads": """
        pwrstat who -o $OUT/run.csv -o $OUT/run.pwr -o $OUT/table.txt &
        sleep 1
        on_cpu 1 duty alpha 6 20 100
        on_cpu 2 duty beta 2 20 100
        on_cpu 5 duty gamma 4 20 100
        wait
        pwrstat replay $OUT/run.pwr -o $OUT/again.csv
        pwrstat replay $OUT/run.pwr --show pkg_j -o $OUT/energy.csv""",
    "never idle": """
        on_cpu 1 duty alpha 5 25 90
        on_cpu 5 duty gamma 5 25 90
        sleep 0.1
        pwrstat who -i 0.25 -n 8 -o $OUT/total.json -o $OUT/run.csv &
        sleep 0.9
        on_cpu 2 duty beta 15 25 20
        on_cpu 6 duty delta 15 25 20
        wait""",
    "storm": """
        pwrstat who -i 1 -n 1 --csv &
        sleep 0.2
        on_cpu 0-7 storm brief 1 0 300
        wait""",
    "poller": """
        on_cpu 0-7 duty poller 0 5 1200
        pwrstat who --wakeups -i 2 -n 1 --csv
        pwrstat why -i 1 >$OUT/why
        wait""",
}
MORE_STEPS = {
    "asleep": "pwrstat why",
    "steady": """
        on_cpu 1 duty fast 2 20 115
        on_cpu 3 duty slow 2 20 115
        on_cpu 5 duty gamma 2 20 115
        sleep 0.1
        pwrstat who -i 1 -n 1 --idle-watts 80,140 --csv
        pwrstat who -i 1 -n 1 >$OUT/table
        wait""",
    "command": f"""
        on_cpu 1 duty other 2 20 120
        pwrstat who --idle-watts 80,140 -o $OUT/given.csv -- bash -c '
            taskset -c 2 {LOAD} storm brief 1 5 100 >$OUT/brief
            (taskset -c 6 {LOAD} duty orphan 4 20 25 >$OUT/orphan &)
            sleep 0.6'
        wait
        pwrstat who -o $OUT/learned.csv -- taskset -c 6 {LOAD} duty gamma 4 20 25 >$OUT/gamma""",
    "runaway": """
        on_cpu 2 duty runaway 700 0 1
        sleep 0.05
        pwrstat who -i 0.1 -n 2 --by process --csv
        echo $! >$OUT/pid
        pwrstat why -i 0.1 >$OUT/why
        wait""",
    "no controller": f"""
        group=/sys/fs/cgroup/plain.service
        mkdir $group
        (echo $BASHPID >$group/cgroup.procs; exec {LOAD} duty plain 2 20 50 >/dev/null) &
        sleep 0.1
        pwrstat who --by unit --trace -i 0.5 -n 1 --csv
        wait""",
    "brief unit": f"""
        echo +pids >/sys/fs/cgroup/cgroup.subtree_control
        group=/sys/fs/cgroup/system.slice/once.service
        for by in unit user; do pwrstat who --by $by -i 1 -n 1 -o $OUT/$by.csv & done
        pwrstat who --by unit --trace -i 1 -n 1 -o $OUT/traced.csv &
        sleep 0.3
        mkdir -p $group
        (echo $BASHPID >$group/cgroup.procs; exec {LOAD} duty once 50 0 1)
        rmdir $group
        as_nobody {LOAD} storm brief 1 10 50 >$OUT/brief
        wait""",
    "units": """
        export AFTER_START=1
        in_unit 1 duty alpha 1 20 60
        in_unit 5 storm gamma 2 20 60
        sleep 0.1
        pwrstat who --by unit -i 1 -n 1 --idle-watts 80,140 --csv &
        as_nobody pwrstat who --by unit -i 1 -n 1 -o $OUT/nobody.csv
        wait""",
    # Beside one that may run anywhere, and whose time would so blur any that is not placed.
    "moves": f"""
        units=/sys/fs/cgroup/system.slice
        echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
        echo +cpuset >$units/cgroup.subtree_control
        mkdir $units/mover.service
        echo 1 >$units/mover.service/cpuset.cpus
        (echo $BASHPID >$units/mover.service/cgroup.procs
         exec {LOAD} duty mover 2 20 110 >$OUT/mover) &
        in_unit 2 duty roamer 4 20 110
        roamer=$!
        sleep 0.1
        pwrstat who --by unit -i 2 -n 1 --idle-watts 80,140 -o $OUT/run.csv &
        sleep 0.2
        in_unit 7 duty ender 200 0 1
        wait $!
        rmdir $units/ender.service
        sleep 0.1
        echo 5 >$units/mover.service/cpuset.cpus
        read -r _ used_us <$units/mover.service/cpu.stat
        echo $used_us >$OUT/before
        taskset -pc 2,6 $roamer >/dev/null
        wait""",
    "swings": """
        in_unit 1 duty alpha 20 200 14
        in_unit 5 duty gamma 15 150 18
        sleep 0.1
        pwrstat who --by unit -i 2.4 -n 1 --csv &
        pwrstat who -i 2.4 -n 1 -o $OUT/names.csv
        wait""",
    "second tracer": """
        on_cpu 1 duty alpha 2 20 70
        sleep 0.1
        pwrstat who -i 1 -n 1 --csv &
        pwrstat who --by unit --trace -i 1 -n 1 -o $OUT/units.csv &
        sleep 0.1
        unshare --pid --fork pwrstat who --by unit --trace -n 1 >/dev/null
        wait""",
    "chatter": f"""
        export AFTER_START=1 # what comes before its exec is under another name
        pwrstat who --idle-watts 80,140 --split -o $OUT/run.csv -- bash -c '
            taskset -c 2 {LOAD} echo chatter 0 0 15000 >$OUT/chatter
            taskset -c 6 {LOAD} duty after 50 0 1 >$OUT/after'
        """,
    "one cpu": """
        on_cpu 3 duty poller 0 10 130
        on_cpu 2 duty elsewhere 0 5 260
        sleep 0.1
        pwrstat who --wakeups -c 3 -i 1 -n 1 -o $OUT/run.csv -o $OUT/table.txt
        wait""",
    "all wakeups": f"""
        pwrstat who --wakeups -o $OUT/run.csv -- bash -c '
            probe 0x1ac000
            {LOAD} duty poller 0 1 1000 >/dev/null
            exec 9>/dev/ttyS0 # its interrupt wakes only a CPU that the writer is not on
            taskset -pc $((($(</proc/irq/4/effective_affinity_list) + 2) % 8)) $$ >/dev/null
            for line in 1 2 3 4 5 6; do echo; sleep 0.1; done >&9
            echo 1 >/proc/sys/vm/stat_refresh
            probe 0x1ac000'""",
    "hidden symbols": """
        echo 2 >/proc/sys/kernel/kptr_restrict
        pwrstat who --wakeups -n 1 --csv
        echo 0 >/proc/sys/kernel/kptr_restrict""",
    "held up": """
        pwrstat who -i 1 -n 2 --idle-watts 80,140 --csv &
        who=$!
        sleep 0.2
        kill -STOP $who
        on_cpu 2 echo chatter 0 0 6000
        wait $!
        on_cpu 2 duty unheard 100 0 1
        wait $!
        kill -CONT $who
        sleep 0.9
        on_cpu 2 duty later 50 0 1
        wait""",
    "hotplug": """
        pwrstat who -i 1 -n 3 --idle-watts 80,140 --csv &
        sleep 0.3
        set_online 0 6
        set_online 1 6
        sleep 1.7
        on_cpu 6 duty later 50 0 1
        wait""",
    "suspend": """
        in_unit 1 duty alpha 1 20 160
        sleep 0.1
        for by in unit name; do
            pwrstat who --by $by --idle-watts 80,140 -i 1 -n 3 -o $OUT/$by.json &
        done
        sleep 1.2
        rtcwake -m mem -s 3 >/dev/null
        wait""",
    "package offline": """
        pwrstat who --by unit -i 0.5 -n 7 --csv &
        sleep 0.6
        set_online 0 4 5 6 7
        sleep 1.1
        set_online 1 4 5 6 7
        in_unit 5 duty gamma 2 20 80
        wait""",
    "nobody": """
        on_cpu 1 duty alpha 1 5 500
        as_nobody pwrstat who -n 1 --csv
        as_nobody pwrstat who --wakeups -n 1 -o $OUT/sleeps.csv
        wait""",
    "perfmon": """
        echo 2 >/proc/sys/kernel/perf_event_paranoid
        on_cpu 1 duty poller 0 5 300
        as_nobody --inh-caps +perfmon --ambient-caps +perfmon pwrstat who --wakeups -n 1 --csv
        wait""",
    "namespace": """
        on_cpu 1 duty outsider 2 20 70
        unshare --pid --fork pwrstat who -n 1 --idle-watts 80,140 --csv
        wait""",
    # As systemd runs a service with a dynamic user and a folder for its state.
    "memory": """
        mkdir -p /var/lib && mkdir -m 700 /var/lib/private && mkdir /var/lib/private/pwrstat
        chown 61234 /var/lib/private/pwrstat
        mkdir /var/lib/pwrstat
        mount --bind /var/lib/private/pwrstat /var/lib/pwrstat
        setpriv --reuid 61234 --regid 61234 --clear-groups --inh-caps +sys_admin \\
            --ambient-caps +sys_admin pwrstat who -i 15 -n 21 -o $OUT/service.prom
        umount /var/lib/pwrstat && rmdir /var/lib/pwrstat && ln -s private/pwrstat /var/lib/pwrstat
        in_unit 1 duty alpha 2 10 130
        in_unit 5 duty gamma 0.88 22 60
        sleep 0.1
        pwrstat who --by unit -i 1 -n 1 -o $OUT/units.csv &
        pwrstat who -i 1 -n 1 -o $OUT/names.csv -o $OUT/table.txt
        wait""",
}


def boot(kernel, steps, slow):
    return Boot(f"who-{kernel}", {name: PRELUDE + step for name, step in steps.items()},
                kernel=kernel, live=True, spec={"cpu": CPU}, slow=slow,
                in_memory=[str(LOAD), "taskset", "setpriv", "unshare", "mkdir", "rmdir", "dd",
                           "od", "tr", "chown", "ln", "mount", "umount", "rtcwake"])


STABLE = boot("6.12", MAIN_STEPS | MORE_STEPS, slow=False)
KERNELS = STABLE, *(boot(kernel, MAIN_STEPS | MORE_STEPS, slow=True) for kernel in ("6.1", "new"))
pytestmark = on(*KERNELS)


@pytest.fixture(autouse=True, scope="module")
def load_is_built():
    subprocess.run(["make", "-s", "build/lab/load"], cwd=ROOT, check=True)


def by_name(rows):
    return {row["name"]: row for row in rows}


def cpu_s(row):
    return row["cpu_pct"] / 100 * row["interval_s"]


def test_each_load_gets_what_it_adds(guest):
    step = guest["loads"]
    rows = by_name(step.rows("run.csv"))
    print(step.files["table.txt"])
    for name, package, duty_s in ("alpha", 0, 0.6), ("beta", 0, 0.2), ("gamma", 1, 0.4):
        busy_s = float(step.files[name])  # with the few milliseconds of starting it
        assert busy_s == approx(duty_s, abs=0.02)
        assert rows[name]["est_j"] == approx(BUSY_CPU_W[package] * busy_s, rel=0.05)
        assert rows[name]["wakeups_per_s"] == approx(100 / 5, rel=0.1)
    assert rows["(idle machine)"]["est_w"] == approx(sum(IDLE_W), rel=0.005)
    assert rows["(idle machine)"]["idle_power"] == "measured"


def test_rows_add_up_to_the_packages_energy(guest):
    step = guest["loads"]
    [measured] = step.rows("energy.csv")
    assert measured["pkg_j"] == approx(5 * sum(IDLE_W) + 20 * 0.8 + 35 * 0.4, rel=0.005)
    assert sum(row["est_j"] for row in step.rows("run.csv")) == approx(measured["pkg_j"], abs=2e-6)


def test_a_recording_replays(guest):
    files = guest["loads"].files
    assert "alpha" in files["run.csv"] and files["again.csv"] == files["run.csv"]


def test_idle_power_is_learned_from_a_load_that_varies_but_never_rests(guest):
    step = guest["never idle"]
    rows = by_name(json.loads(step.files["total.json"]))
    assert step.rows("run.csv")[0]["idle_power"] == "unknown" and "not known yet" in step.stderr
    assert rows["(idle machine)"]["est_w"] == approx(sum(IDLE_W), rel=0.005)
    assert rows["(idle machine)"]["idle_power"] == "fitted"
    for name, package in ("alpha", 0), ("gamma", 1):
        assert rows[name]["est_w"] == approx(BUSY_CPU_W[package] * 0.2, rel=0.05)
    for name, package in ("beta", 0), ("delta", 1):
        assert rows[name]["est_j"] == approx(BUSY_CPU_W[package] * float(step.files[name]),
                                             rel=0.05)


def test_a_steady_load_needs_the_idle_power_and_says_so(guest):
    step = guest["steady"]
    assert "The idle power is not known yet" in step.files["table"]
    assert re.search(r"^ +- +- .* gamma$", step.files["table"], re.MULTILINE)
    assert by_name(step.rows())["gamma"]["est_w"] == approx(35 * 0.1, rel=0.05)


def test_shares_follow_cycles_and_not_time(guest):
    rows = by_name(guest["steady"].rows())
    assert rows["fast"]["cpu_pct"] == approx(rows["slow"]["cpu_pct"], rel=0.05)
    assert rows["fast"]["est_w"] == approx(3 * rows["slow"]["est_w"], rel=0.05)


def test_a_storm_of_brief_processes_is_counted(guest):
    step = guest["storm"]
    row = by_name(step.rows())["brief"]
    assert cpu_s(row) == approx(float(step.files["brief"]), rel=0.05)
    assert row["processes"] == 301


def test_a_poller_is_first_and_each_of_its_wakeups_counts_once(guest):
    first = guest["poller"].rows()[0]
    assert (first["name"], first["kind"]) == ("poller", "process")
    assert first["wakeups_per_s"] == approx(200, rel=0.1)


def test_why_names_a_poller_and_a_runaway_loop(guest):
    report = guest["poller"].files["why"]
    print(report)
    assert int(re.findall(r"wake-ups: poller (\d+)/s", report)[0]) == approx(200, rel=0.1)
    assert "CPU time: runaway " in guest["runaway"].files["why"]
    assert "Kept awake" not in guest["asleep"].stdout and guest["asleep"].status == 0


def test_the_wakeups_are_those_of_the_silicon(guest):
    step = guest["all wakeups"]
    before, after = map(int, step.stdout.split())
    rows = step.rows("run.csv")
    print(step.files["run.csv"])
    assert sum(row["wakeups_per_s"] * row["interval_s"] for row in rows) == approx(
        after - before, rel=0.1)
    assert {("ttyS0", "interrupt"), ("refresh_vm_stats", "work")} <= {
        (row["name"], row["kind"]) for row in rows}
    assert any(row["kind"] == "timer" and row["name"].startswith("tick_") for row in rows)


def test_no_address_is_shown_where_the_kernel_hides_them(guest):
    step = guest["hidden symbols"]
    assert {row["name"] for row in step.rows() if row["kind"] in ("timer", "work")} == {
        "(unnamed function)"}
    assert "kptr_restrict" in step.stderr


def test_a_command_gets_its_descendants_and_nothing_else(guest):
    step = guest["command"]
    rows = by_name(step.rows("given.csv"))
    true_j = 20 * float(step.files["brief"]) + 35 * float(step.files["orphan"])
    assert rows["(command)"]["est_j"] == approx(true_j, rel=0.1)
    assert rows["other"]["est_w"] == approx(20 * 0.1, rel=0.05)
    assert not {"brief", "orphan"} & rows.keys()


def test_the_idle_power_is_learned_before_a_steady_command(guest):
    step = guest["command"]
    assert by_name(step.rows("learned.csv"))["(command)"]["est_j"] == approx(
        35 * float(step.files["gamma"]), rel=0.05)


def test_a_loop_that_began_earlier_and_never_yields_is_named(guest):
    step = guest["runaway"]
    rows = [row for row in step.rows() if row["name"] == "runaway"]
    assert [row["pid"] for row in rows] == [int(step.files["pid"])] * 2
    assert [row["cpu_pct"] for row in rows] == approx([100, 100], rel=0.05)


def test_a_unit_and_a_user_are_known_after_their_processes_have_gone(guest):
    step = guest["brief unit"]
    for log in "unit.csv", "traced.csv":
        assert cpu_s(by_name(step.rows(log))["once.service"]) == approx(float(step.stdout),
                                                                        rel=0.05)
    assert 0.05 < cpu_s(by_name(step.rows("user.csv"))["nobody"]) < float(step.files["brief"])


def watts_of(step, name, package, seconds):
    """What a load that lasted that long adds, by the CPU time that the kernel counted for it."""
    return BUSY_CPU_W[package] * float(step.files[name]) / seconds


def test_units_get_their_own_packages_watts_without_tracing_and_their_time_without_root(guest):
    step = guest["units"]
    rows, nobodys = by_name(step.rows()), by_name(step.rows("nobody.csv"))
    for name, package in ("alpha", 0), ("gamma", 1):
        watts = watts_of(step, name, package, 1.2)
        assert rows[f"{name}.service"]["est_w"] == approx(watts, rel=0.05)
        assert rows[f"{name}.service"]["wakeups_per_s"] is None
        assert nobodys[f"{name}.service"]["cpu_pct"] == approx(
            100 * watts / BUSY_CPU_W[package], rel=0.05)


def test_a_unit_that_ends_or_is_moved_pays_the_price_of_where_it_ran(guest):
    step = guest["moves"]
    rows = by_name(step.rows("run.csv"))
    assert rows["ender.service"]["est_j"] == approx(watts_of(step, "ender", 1, 1), rel=0.05)
    first_s = int(step.files["before"]) / 1e6 - 0.01  # it began 0.1 s before the run
    assert rows["mover.service"]["est_j"] == approx(
        BUSY_CPU_W[0] * first_s + BUSY_CPU_W[1] * (0.2 - first_s), rel=0.05)


def test_the_short_swings_of_a_steady_load_tell_the_idle_power(guest):
    step = guest["swings"]
    for rows, suffix in (step.rows(), ".service"), (step.rows("names.csv"), ""):
        for name, package in ("alpha", 0), ("gamma", 1):
            assert by_name(rows)[name + suffix]["est_w"] == approx(0.1 * BUSY_CPU_W[package],
                                                                   rel=0.05)


def test_what_the_service_has_learned_gives_a_steady_load_its_watts_at_once(guest):
    step = guest["memory"]
    assert "remembered" in step.files["table.txt"]
    for log, suffix in ("units.csv", ".service"), ("names.csv", ""):
        print(step.files[log])
        for name, package, duty in ("alpha", 0, 0.2), ("gamma", 1, 0.04):
            assert by_name(step.rows(log))[name + suffix]["est_w"] == approx(
                BUSY_CPU_W[package] * duty, rel=0.05)


def test_a_second_tracer_in_another_namespace_takes_no_time_from_a_process(guest):
    step = guest["second tracer"]
    assert by_name(step.rows())["alpha"]["cpu_pct"] == approx(10, rel=0.05)
    assert by_name(step.rows("units.csv"))["(no unit)"]["cpu_pct"] > 10


def test_a_cpu_that_switches_fast_is_sampled_and_a_command_is_split(guest):
    step = guest["chatter"]
    rows = by_name(step.rows("run.csv"))
    assert "estimated from samples" in step.stderr and "(lost)" not in rows
    for name, package in ("chatter", 0), ("after", 1):
        assert rows[name]["kind"] == "command"
        assert cpu_s(rows[name]) == approx(float(step.files[name]), rel=0.05)
        assert rows[name]["est_j"] == approx(watts_of(step, name, package, 1), rel=0.1)


def test_the_wakeups_of_one_cpu(guest):
    step = guest["one cpu"]
    rows = step.rows("run.csv")
    assert (rows[0]["name"], rows[0]["wakeups_per_s"]) == ("poller", approx(100, rel=0.05))
    assert "elsewhere" not in by_name(rows) and "Wake-ups of CPU 3 " in step.files["table.txt"]


def test_a_unit_is_known_where_perf_has_no_cgroups_yet(guest):
    assert by_name(guest["no controller"].rows())["plain.service"]["cpu_pct"] == approx(10, rel=0.1)


def test_lost_records_are_a_row_of_their_own(guest):
    step = guest["held up"]
    rows = step.rows()
    [lost] = [row for row in rows if row["kind"] == "lost"]
    chatter_s = float(step.files["chatter"])
    assert 0.1 < cpu_s(lost) < 0.11 + 1.5 * chatter_s
    assert lost["est_j"] == approx(20 * cpu_s(lost), rel=0.1)
    assert by_name(rows)["later"]["est_j"] == approx(20 * float(step.files["later"]), rel=0.1)
    assert "records were lost" in step.stderr


def test_a_cpu_that_went_offline_is_traced_again(guest):
    step = guest["hotplug"]
    rows = step.rows()
    assert [round(row["elapsed_s"]) for row in rows if row["kind"] == "lost"] == [1]
    assert cpu_s(by_name(rows)["later"]) == approx(float(step.files["later"]), rel=0.1)


@pytest.mark.parametrize("by, name", [("unit", "alpha.service"), ("name", "alpha")])
def test_a_suspend_takes_nothing_from_the_rest_of_the_run(guest, by, name):
    rows = by_name(json.loads(guest["suspend"].files[f"{by}.json"]))
    assert rows[name]["est_w"] == approx(BUSY_CPU_W[0] / 20, rel=0.15)


def test_an_offline_package_is_not_learned_to_idle_at_nothing(guest):
    row = by_name(guest["package offline"].rows())["gamma.service"]
    assert row["est_w"] == approx(BUSY_CPU_W[1] * row["cpu_pct"] / 100, rel=0.1)


def test_nobody_gets_cpu_time_and_the_causes_of_the_rest(guest):
    step = guest["nobody"]
    row = by_name(step.rows())["alpha"]
    assert row["cpu_pct"] == approx(20, abs=3)
    assert row["est_w"] is None and row["wakeups_per_s"] is None
    assert "there are no watts" in step.stderr and "sudo" in step.stderr
    first = step.rows("sleeps.csv")[0]
    assert (first["name"], first["wakeups_per_s"]) == ("alpha", None)
    assert first["sleeps_per_s"] == approx(200, rel=0.1)


def test_cap_perfmon_alone_gives_the_wakeups_of_processes(guest):
    step = guest["perfmon"]
    assert by_name(step.rows())["poller"]["wakeups_per_s"] == approx(200, rel=0.1)
    assert "interrupts and timers are missing" in step.stderr


def test_processes_outside_a_container_are_not_taken_for_interrupts(guest):
    step = guest["namespace"]
    rows = by_name(step.rows())
    assert rows["(outside)"]["est_w"] == approx(20 * 0.1, rel=0.15)
    assert "(interrupts)" not in rows and "PID namespace" in step.stderr
