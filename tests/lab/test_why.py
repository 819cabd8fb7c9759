"""`pwrstat why` names each fault on a real kernel, and the cure that it prints clears it."""

import json

import pytest

from harness import Boot, on

# Asks as root, with CAP_PERFMON and with nothing, all at once, so that they see the same machine.
# Debian's kernels heed that capability only up to perf_event_paranoid 2.
ASK_THREE_WAYS = """
echo 2 >/proc/sys/kernel/perf_event_paranoid
cp $PWRSTAT /tmp/perfmon && setcap cap_perfmon=ep /tmp/perfmon
as_nobody /tmp/perfmon why -i 0.5 $ARGS --json >$OUT/perfmon.json &
first=$!
as_nobody pwrstat why -i 0.5 $ARGS --json >$OUT/nobody.json &
pwrstat why -i 0.5 $ARGS --json >$OUT/root.json
wait $first $!
echo 3 >/proc/sys/kernel/perf_event_paranoid
"""

# The cure is taken from the report for people: its commands are the lines indented by four.
TRY_CURE = ASK_THREE_WAYS + """
pwrstat why -i 0.5 $ARGS --check >$OUT/report
echo $? >$OUT/status
grep '^    ' $OUT/report | bash >/dev/null
pwrstat why -i 0.5 $ARGS --json >$OUT/after.json
"""
LIMIT = "/sys/class/powercap/intel-rapl:0/constraint_0_power_limit_uw"
TOOLS = ["setpriv", "cp", "setcap"]

STEPS = {
    "idle": "pwrstat why --check --json",
    "idle text": "pwrstat why",
    "nobody": "as_nobody pwrstat why --check --json",
    "nobody text": "as_nobody pwrstat why -i 0.5",
    "nobody line": "as_nobody pwrstat why -i 0.5 --check -q",
    "healthy": ASK_THREE_WAYS,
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
        {TRY_CURE}""",
    "latency equal": """
        exec 9<>/dev/cpu_dma_latency
        printf 0x%08x 170 >&9
        pwrstat why -i 0.5 --json""",
    "latency of one": f"echo 100 >$CPUS/cpu2/power/pm_qos_resume_latency_us\n{TRY_CURE}",
    "power_cap": f"""
        echo 14000000 >{LIMIT}
        taskset -c 2 bash -c 'while :; do :; done' &
        busy=$!
        {TRY_CURE}
        kill $busy
        cat {LIMIT}""",
    "cgroup_quota": f"""
        cd /sys/fs/cgroup
        echo +cpu >cgroup.subtree_control
        mkdir -p q/inner
        echo 5000 100000 >q/cpu.max
        bash -c 'echo $$ >q/inner/cgroup.procs; while :; do :; done' &
        busy=$!
        ARGS="--pid $busy"
        sleep 0.1
        {TRY_CURE}
        kill $busy""",
    "namesake": """
        bash -c 'printf pwrstat-gpu0 >/proc/self/comm; while :; do :; done' &
        pwrstat why -i 0.2 --json >$OUT/root.json
        as_nobody pwrstat why -i 0.2 --json >$OUT/nobody.json
        kill $!""",
    "starved service": f"""
        cd /sys/fs/cgroup
        mkdir web.service
        echo 5000 100000 >web.service/cpu.max
        bash -c 'echo $$ >web.service/cgroup.procs; while :; do :; done' &
        busy=$!
        sleep 0.1
        pwrstat why -i 0.5 --check -q
        {TRY_CURE}
        kill $busy""",
}

# x86 ignores nohlt, which must therefore not be blamed.
LAPTOP = Boot("why", STEPS, machine="laptop", live=True, cmdline="nohlt",
              in_memory=["taskset", "setpriv", "grep", "tee", "mkdir", "cp", "setcap"])
NO_CPUIDLE = Boot("why-cpuidle-off", machine="laptop", live=True, cmdline="cpuidle.off=1",
                  in_memory=TOOLS,
                  steps={"why": "pwrstat why --check --json", "fault": ASK_THREE_WAYS})
POLLING = Boot("why-idle-poll", machine="laptop", live=True, real_time=True, smp="1x1x1x2",
               spec={"offline": []}, cmdline="idle=poll", slow=True,
               steps={"why": "pwrstat why -i 1 --check --json",
                      # In real time, the others' starts are a load over half a second.
                      "fault": "ARGS='-i 5'" + ASK_THREE_WAYS})

VALID = 1 << 31 | 30 << 16  # a thermal status with a temperature

# Package 1 is held back a quarter of the time. The firmware allows no more than PC2, which only
# package 1 obeys; it interrupts five times a second, and another chip pulls PROCHOT.
SERVER = Boot("why-server", machine="xeon", live=True, in_memory=TOOLS,
              spec={"pkg_cstate_limit": 1, "smi_per_second": 5, "msrs": {"0x1B1": VALID | 4}},
              steps={"fault": ASK_THREE_WAYS,
                     "capped": f"echo 70000000 >{LIMIT}\n{ASK_THREE_WAYS}\npwrstat why -i 0.5"})
HOT = Boot("why-hot", machine="laptop", live=True, in_memory=TOOLS, slow=True,
           spec={"msrs": {"0x1B1": VALID | 1, "0x19A": 0x18}}, steps={"fault": ASK_THREE_WAYS})
ASLEEP = {"c6": [0], "c7": [98], "temp": [40]}
DIE = {"pkg_watts": [1], "temp": [40], "pkg_throttled": [0]}

# A healthy Skylake laptop, for which perf offers no state beyond PC7.
SKYLAKE = Boot("why-skylake", machine="laptop", live=True, in_memory=TOOLS, slow=True,
               spec={"model": 0x4E, "offline": [], "pkg_cstate_limit": 8, "core": ASLEEP,
                     "die": DIE | {"pc2": [5], "pc6": [1], "pc8": [85]}},
               steps={"fault": ASK_THREE_WAYS})
BLOCKED = Boot("why-blocked", machine="laptop", live=True, in_memory=TOOLS, slow=True,
               spec={"pkg_cstate_limit": 8, "core": ASLEEP | {"kind": ["P"]},
                     "die": DIE | {"pc2": [90]}}, steps={"fault": ASK_THREE_WAYS})
DEMOTED = Boot("why-demoted", machine="laptop", live=True, in_memory=TOOLS, slow=True,
               spec={"msrs": {"0xE2": 1 << 26 | 8}, "core": ASLEEP | {"c7": [5], "kind": ["P"]}},
               steps={"fault": ASK_THREE_WAYS})

# No CPU is offline, since the emulator would leave it spinning after a suspend. An alarm that rings
# after wakeup_count was written makes the kernel give a suspend up.
SUSPEND_STEPS = {
    "why": "pwrstat why --check -o $OUT/why.json -o $OUT/why.txt -- rtcwake -m mem -s 2",
    "who": "pwrstat who --wakeups -o $OUT/who.csv -- rtcwake -m mem -s 2",
    "failed": """
        read -r count </sys/power/wakeup_count && echo $count >/sys/power/wakeup_count
        echo +1 >/sys/class/rtc/rtc0/wakealarm
        while [[ $(cat /sys/power/wakeup_count) == $count ]]; do sleep 0.1; done
        pwrstat why --check -o $OUT/why.json -- bash -c '! echo mem >/sys/power/state'""",
    "since boot": "pwrstat why -i 0.1 --json",
}
SUSPENDS = Boot("why-suspends", SUSPEND_STEPS, machine="laptop", spec={"offline": []},
                in_memory=["rtcwake"])


def findings(document):
    return {finding["id"]: finding for finding in json.loads(document)["findings"]}


def faults(document):
    return [name for name, finding in findings(document).items()
            if finding["verdict"] == "cause" and not finding["harmless"]]


@on(LAPTOP)
def test_an_idle_laptop_that_is_hot_and_mostly_awake_has_a_suspect_but_no_cause(guest):
    step = guest["idle"]
    assert step.status == 0
    assert {name: f["verdict"] for name, f in findings(step.stdout).items()
            if f["verdict"] not in ("ok", "unknown")} == {"idle_power": "suspect"}
    assert "No fault found" not in guest["idle text"].stdout
    assert "No fault found" not in guest["nobody text"].stdout
    assert "12.5 W (platform 21.0 W)" in guest["idle text"].stdout


@on(LAPTOP)
@pytest.mark.parametrize("user", ["root", "nobody"])
def test_no_process_is_hidden_for_having_a_name_like_a_helpers(guest, user):
    first = json.loads(guest["namesake"].files[f"{user}.json"])["top_processes"][0]
    assert first["name"] == "pwrstat-gpu0" and first["cpu_pct"] > 80


@on(LAPTOP)
def test_a_monitor_gets_one_line(guest):
    assert guest["starved service"].stdout == (
        "CAUSE: a CPU quota stalls /web.service (cgroup_quota); also idle_power\n")
    assert guest["nobody line"].stdout.startswith("UNKNOWN: ") and guest["nobody line"].status == 4


@on(LAPTOP)
def test_the_state_is_the_machines(guest):
    document = json.loads(guest["idle"].stdout)
    assert document["interval_s"] == pytest.approx(3, rel=0.05)
    assert document["state"]["pkg_w"] == pytest.approx(guest.truth["die"][0]["pkg_watts"], rel=0.02)
    assert document["state"]["cpu_state_reached"] == "C3"
    assert document["state"]["pkg_state_reached"] == "PC10"


@on(LAPTOP)
def test_the_share_of_each_depth_of_sleep_is_the_machines(guest):
    [package] = json.loads(guest["idle"].stdout)["state"]["sleep"]["packages"]
    true = {name.upper(): pct for name, pct in guest.truth["die"][0].items() if name[:2] == "pc"}
    true["awake"] = 100 - sum(true.values())
    assert {share["state"]: share["pct"] for share in package["shares"]} \
        == pytest.approx(true, abs=0.5)
    assert "awake 76%, PC2 9%, PC3 4%, PC6 3%, PC8 6%, PC10 2%" in guest["idle text"].stdout
    assert findings(guest["idle"].stdout)["package_blocked"]["verdict"] == "unknown"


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
    ("starved service", "cgroup_quota", "group /web.service may use 0.05 of 6 CPUs"),
])
def test_the_cause_is_named_and_its_cure_clears_it(guest, name, rule, culprit):
    files = guest[name].files
    print(files["report"])
    assert faults(files["root.json"]) == [rule]
    assert culprit in findings(files["root.json"])[rule]["evidence"]
    assert int(files["status"]) == 3
    assert findings(files["after.json"])[rule]["verdict"] == "ok"


@on(LAPTOP)
def test_the_holder_is_named(guest):
    files = guest["latency_limit"].files
    assert f"held by sleep (pid {int(files['pid'])})." in " ".join(files["report"].split())


@on(LAPTOP)
def test_nobody_gets_a_lead_to_a_latency_request(guest):
    found = findings(guest["latency_limit"].files["nobody.json"])
    assert found["latency_limit"]["verdict"] == "unknown"
    assert "no CPU entered C3" in found["latency_limit"]["evidence"]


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


def verdicts(document):
    document = json.loads(document)
    return {(finding["id"], finding.get("package")): finding["verdict"]
            for finding in document["findings"] + document.get("package_findings", [])}


ROOT_FINDS = {
    "why-cpuidle-off": {"no_idle_driver": "cause"},
    "why-idle-poll": {"idle_poll": "cause"},
    "why-server": {"power_cap": "cause", "firmware_limit": "cause", "prochot": "cause",
                   "smi": "suspect"},
    "why-hot": {"thermal_throttle": "cause", "frequency_cap": "cause"},
    "why-skylake": {"package_blocked": "ok", "idle_power": "ok"},
    "why-blocked": {"package_blocked": "suspect"},
    "why-demoted": {"demotion": "cause"},
}


@on(NO_CPUIDLE, POLLING, SERVER, HOT, SKYLAKE, BLOCKED, DEMOTED)
def test_root_finds_the_machines_faults(guest):
    found, expected = findings(guest["fault"].files["root.json"]), ROOT_FINDS[guest.boot.name]
    assert {rule: found[rule]["verdict"] for rule in expected} == expected


@on(LAPTOP, NO_CPUIDLE, POLLING, SERVER, HOT, SKYLAKE, BLOCKED, DEMOTED)
def test_less_privilege_turns_a_verdict_only_into_unknown(guest):
    steps = [name for name, script in guest.boot.steps.items() if ASK_THREE_WAYS in script]
    assert steps
    for step in steps:
        files = guest[step].files
        as_root = verdicts(files["root.json"])
        assert json.loads(files["perfmon.json"])["state"]["pkg_w"], "the capability had no effect"
        for user in "perfmon", "nobody":
            changed = {rule: (as_root[rule], verdict)
                       for rule, verdict in verdicts(files[f"{user}.json"]).items()
                       if verdict not in (as_root[rule], "unknown")}
            assert not changed, (step, user)


@on(SKYLAKE)
def test_no_device_is_blamed_for_time_in_a_state_that_perf_lacks(guest):
    assert findings(guest["fault"].files["perfmon.json"])["package_blocked"]["summary"] is None


@on(SERVER)
def test_each_package_is_judged_apart(guest):
    found = verdicts(guest["capped"].files["root.json"])
    assert [found["firmware_limit", package] for package in (0, 1)] == ["ok", "cause"]
    assert found["power_cap", None] == "suspect"
    assert "a power limit may hold package 0 back" in guest["capped"].stdout
    assert "held back 25% of the time" in " ".join(guest["capped"].stdout.split())


@on(SUSPENDS)
def test_a_suspend_under_tracing_comes_back_and_is_judged(guest):
    step = guest["why"]
    suspends = json.loads(step.files["why.json"])["suspends"]
    assert step.status == 0
    assert [suspends[key] for key in ("watched", "succeeded", "failed")] == [True, 1, 0]
    assert 1 < suspends["suspended_s"] < 30
    assert findings(step.files["why.json"])["suspend_failed"]["verdict"] == "ok"
    assert "Suspends while watched: 1 worked, 0 failed; suspended for" in step.files["why.txt"]
    assert "(command)" in {row["name"] for row in guest["who"].rows("who.csv")}


@on(SUSPENDS)
def test_a_suspend_that_the_kernel_gave_up_is_a_cause_and_later_a_suspect(guest):
    assert guest["failed"].status == 3
    assert faults(guest["failed"].files["why.json"]) == ["suspend_failed"]
    found = findings(guest["since boot"].stdout)["suspend_failed"]
    assert (found["verdict"], found["summary"]) == ("suspect", "1 of 3 suspends failed")
