"""`pwrstat why` names each fault on a real kernel, and the cure that it prints clears it."""

import json

import pytest

from harness import Boot, on

# The cure is taken from the report for people: its commands are the lines indented by four.
TRY_CURE = """
pwrstat why -i 0.5 $ARGS --json >$OUT/before.json
pwrstat why -i 0.5 $ARGS --check >$OUT/report
echo $? >$OUT/status
grep '^    ' $OUT/report | bash >/dev/null
pwrstat why -i 0.5 $ARGS --json >$OUT/after.json
"""
LIMIT = "/sys/class/powercap/intel-rapl:0/constraint_0_power_limit_uw"

STEPS = {
    "idle": "pwrstat why --check --json",
    "idle text": "pwrstat why",
    "nobody": "as_nobody pwrstat why --check --json",
    "lent": """
        cp $PWRSTAT /tmp/lent
        setcap cap_sys_admin,cap_sys_rawio,cap_dac_read_search=p /tmp/lent
        as_nobody /tmp/lent why -i 0.5 --json""",
    "state_disabled": f"echo 1 >$CPUS/cpu2/cpuidle/state3/disable\n{TRY_CURE}",
    "latency_limit": f"""
        exec 9<>/dev/cpu_dma_latency
        printf 0x%08x 100 >&9
        sleep 1000 &
        echo $! >$OUT/pid
        exec 9>&-
        as_nobody pwrstat why -i 0.5 --json >$OUT/nobody.json
        {TRY_CURE}""",
    "latency equal": """
        exec 9<>/dev/cpu_dma_latency
        printf 0x%08x 170 >&9
        pwrstat why -i 0.5 --json""",
    "latency of one": f"echo 100 >$CPUS/cpu2/power/pm_qos_resume_latency_us\n{TRY_CURE}",
    "power_cap": f"""
        echo 14000000 >{LIMIT}
        taskset -c 2 bash -c 'while :; do :; done' &
        {TRY_CURE}
        kill $!
        cat {LIMIT}""",
    "cgroup_quota": f"""
        cd /sys/fs/cgroup
        echo +cpu >cgroup.subtree_control
        mkdir -p q/inner
        echo 5000 100000 >q/cpu.max
        bash -c 'echo $$ >q/inner/cgroup.procs; while :; do :; done' &
        ARGS="--pid $!"
        sleep 0.1
        {TRY_CURE}
        kill $!""",
}

# x86 ignores nohlt, which must therefore not be blamed.
LAPTOP = Boot("why", STEPS, machine="laptop", live=True, cmdline="nohlt",
              in_memory=["taskset", "setpriv", "grep", "tee", "mkdir", "cp", "setcap"])
NO_CPUIDLE = Boot("why-cpuidle-off", machine="laptop", live=True, cmdline="cpuidle.off=1",
                  steps={"why": "pwrstat why --check --json"})
POLLING = Boot("why-idle-poll", machine="laptop", live=True, real_time=True, smp="1x1x1x2",
               spec={"offline": []}, cmdline="idle=poll", slow=True,
               steps={"why": "pwrstat why -i 1 --check --json"})


def findings(document):
    return {finding["id"]: finding for finding in json.loads(document)["findings"]}


def faults(document):
    return [name for name, finding in findings(document).items()
            if finding["verdict"] == "cause" and not finding["harmless"]]


@on(LAPTOP)
def test_an_idle_laptop_has_no_cause(guest):
    step = guest["idle"]
    assert step.status == 0
    assert {f["verdict"] for f in findings(step.stdout).values()} <= {"ok", "unknown"}
    assert "No fault found" in guest["idle text"].stdout


@on(LAPTOP)
def test_the_state_is_the_machines(guest):
    document = json.loads(guest["idle"].stdout)
    assert document["interval_s"] == pytest.approx(3, rel=0.05)
    assert document["state"]["pkg_w"] == pytest.approx(guest.truth["die"][0]["pkg_watts"], rel=0.02)
    assert document["state"]["cpu_state_reached"] == "C3"
    assert document["state"]["pkg_state_reached"] == "PC10"


@on(LAPTOP)
def test_what_nobody_may_not_read_is_unknown(guest):
    step = guest["nobody"]
    found = findings(step.stdout)
    assert step.status == 4
    for name in ["latency_limit", "demotion", "firmware_limit", "power_cap", "prochot", "smi"]:
        assert found[name]["verdict"] == "unknown" and "sudo" in found[name]["cure"], name
    assert found["state_disabled"]["verdict"] == found["wakeups"]["verdict"] == "ok"


@on(LAPTOP)
def test_file_capabilities_open_the_counters_and_nothing_else(guest):
    found = findings(guest["lent"].stdout)
    assert found["power_cap"]["verdict"] == found["demotion"]["verdict"] == "ok"
    assert found["latency_limit"]["needs_privilege"] and found["firmware_limit"]["needs_privilege"]


@on(LAPTOP)
@pytest.mark.parametrize("name, rule, culprit", [
    ("state_disabled", "state_disabled", "C3 is disabled on CPU 2"),
    ("latency_limit", "latency_limit", "allows 100 us to wake; C3 needs 170 us"),
    ("latency of one", "latency_limit", "CPU 2 must wake within 100 us"),
    ("power_cap", "power_cap", "14 W (intel-rapl:0)"),
    ("cgroup_quota", "cgroup_quota", "group /q may use 0.05 of 6 CPUs"),
])
def test_the_cause_is_named_and_its_cure_clears_it(guest, name, rule, culprit):
    files = guest[name].files
    print(files["report"])
    assert faults(files["before.json"]) == [rule]
    assert culprit in findings(files["before.json"])[rule]["evidence"]
    assert int(files["status"]) == 3
    assert findings(files["after.json"])[rule]["verdict"] == "ok"


@on(LAPTOP)
def test_the_holder_is_named(guest):
    files = guest["latency_limit"].files
    assert f"held by sleep (pid {int(files['pid'])})." in " ".join(files["report"].split())


@on(LAPTOP)
def test_nobody_suspects_a_latency_request(guest):
    found = findings(guest["latency_limit"].files["nobody.json"])
    assert found["latency_limit"]["verdict"] == "suspect"


@on(LAPTOP)
def test_a_limit_equal_to_the_latency_is_allowed(guest):
    assert faults(guest["latency equal"].stdout) == []


@on(LAPTOP)
def test_the_power_limit_goes_back_to_the_rated_one(guest):
    assert int(guest["power_cap"].stdout) == guest.machine.spec["tdp_watts"] * 10**6


@on(NO_CPUIDLE, POLLING)
def test_a_boot_parameter_is_named(guest):
    step = guest["why"]
    rule = "idle_poll" if guest.boot is POLLING else "no_idle_driver"
    assert step.status == 3
    assert faults(step.stdout) == [rule]
    assert guest.boot.cmdline in findings(step.stdout)[rule]["evidence"]
