"""Each way of holding privilege gives what it should, names the true obstacle, and leaks none."""

import pytest

from harness import Boot, on
from truth import Truth

SECRET = "424242424242"
FILE_CAPABILITIES = {
    "perfmon+p": "cap_perfmon=p", "perfmon+ep": "cap_perfmon=ep",
    "admin+p": "cap_sys_admin=p", "admin+ep": "cap_sys_admin=ep",
    **{f"all+{sets}": "cap_perfmon,cap_sys_admin,cap_sys_rawio,cap_dac_read_search,"
                      f"cap_dac_override,cap_setuid,cap_setgid={sets}" for sets in ("p", "ep")},
}
# How a user starts a program, and which copy of pwrstat.
CALLERS = {
    "plain": ("as_nobody", "pwrstat"),
    "ambient perfmon": ("as_nobody --inh-caps +perfmon --ambient-caps +perfmon", "pwrstat"),
    "ambient admin": ("as_nobody --inh-caps +sys_admin --ambient-caps +sys_admin", "pwrstat"),
    **{name: ("as_nobody", f"/tmp/{name}/pwrstat") for name in FILE_CAPABILITIES},
}
PERFMON = ["ambient perfmon", "perfmon+p", "perfmon+ep"]
ADMIN = ["ambient admin", "admin+p", "admin+ep"]
ALLOWED = [("plain", 0), *((caller, 2) for caller in PERFMON + ADMIN),
           *((caller, 3) for caller in ADMIN)]
REFUSED = [("plain", 2), ("plain", 3), *((caller, 3) for caller in PERFMON)]

# Two folders alike but for their owner. Each use of a file is tried in both.
FOLDERS = f"""
    for owner in nobody root; do
        mkdir -p /tmp/$owner/sys/devices/system/cpu/cpu0/topology /tmp/$owner/proc; cd /tmp/$owner
        echo 0 | tee sys/devices/system/cpu/{{online,possible,present}} >/dev/null
        printf 'processor\\t: 0\\nmodel name\\t: {SECRET}\\n' >proc/cpuinfo
        echo {SECRET} >number; pwrstat -i 10ms -n 1 -q -S --show Busy% -o old.csv -o old.pwr
        mkfifo fifo
        chown -R $owner .; chmod -R go= .; chmod 755 .
    done
"""
BRIEF = "-i 10ms -n 1 --show Busy%"
USES = {
    "create": f"{BRIEF} -o $PWD/new.csv",
    "overwrite": f"{BRIEF} -o $PWD/old.csv",
    "append": f"{BRIEF} --append -o $PWD/old.csv",
    "totals": f"{BRIEF} -o $PWD/new.json",
    "sysroot": "-i 10ms -n 1 --sysroot $PWD",
    "marks": f"{BRIEF} --marks=$PWD/fifo",
    "new fifo": f"{BRIEF} --marks=$PWD/new.fifo",
    "replay": "replay $PWD/old.pwr",
    "added file": f"{BRIEF} --add $PWD/number,raw,Added --require Added",
    "info": "info --sysroot $PWD",
    "bench": "bench --runs 2 --no-shell -o $PWD/bench.csv nice",
    "command": "--show Busy% -- cat $PWD/number",
}
COUNTERS = ["msr0x10", "perf/msr/tsc"]
STATE = "find /tmp/root -printf '%p %s %T@ %u %m\\n'"

# A caller with unusual settings, all of which a command must inherit.
UNUSUAL = ("umask 027; exec 7</dev/null; ulimit -Sn 40; {} taskset -c 1,6 nice -n 3 "
           "env --ignore-signal=HUP,INT,PIPE,CHLD --block-signal=USR1,TERM")
SELF = ["cat /proc/self/status /proc/self/limits /proc/self/timerslack_ns", "ls /proc/self/fd",
        "nice"]
INHERITED = ("Umask", "Uid", "Gid", "Groups", "SigBlk", "SigIgn", "Cap", "NoNewPrivs",
             "Cpus_allowed", "Max ")
WRAPPERS = {"root": ("", "pwrstat"), "unusual root": (UNUSUAL.format(""), "pwrstat"),
            **{name: (UNUSUAL.format(CALLERS[name][0]), CALLERS[name][1])
               for name in ("plain", "ambient perfmon", "perfmon+p", "all+ep")}}


def paranoid(level):
    return f"echo {level} >/proc/sys/kernel/perf_event_paranoid; cd /tmp\n"


def run(caller, options):
    return " ".join([*CALLERS[caller], options])


def added(spec):
    return f"{BRIEF} --csv --add {spec},Added --require Added"


def use(copy, options):
    return (f"cd /tmp/root; {STATE} >$OUT/before; {run(copy, options)}\n"
            f"status=$?; {STATE} >$OUT/after; exit $status")


def hotplug(caller, level):
    return (f"{paranoid(level)}{run(caller, '--csv -n 3 --by cpu')} &\n"
            "sleep 0.7; set_online 0 3; set_online 1 3; wait $!")


STEPS = {
    "copies": "set -e\n" + "".join(
        f"install -D $PWRSTAT /tmp/{name}/pwrstat; setcap {text} /tmp/{name}/pwrstat\n"
        for name, text in FILE_CAPABILITIES.items()) + FOLDERS,
    **{f"{caller} at {level}": paranoid(level) + run(caller, "--csv -n 1 --by package")
       for caller, level in ALLOWED + REFUSED},
    **{f"{name} at home": f"{paranoid(2)}cd /tmp/nobody; {run('all+ep', options)}"
       for name, options in USES.items()},
    **{f"{name} by {copy}": use(copy, options)
       for name, options in USES.items() for copy in ("all+p", "all+ep")},
    "held": paranoid(2) + run("all+ep", "-q -- bash -c 'grep ^Cap /proc/$PPID/status'"),
    **{f"add {spec}": paranoid(2) + f"pwrstat {added(spec)} >$OUT/as-root; "
                                    + run("all+ep", added(spec)) for spec in COUNTERS},
    "become root": paranoid(2) + run("all+ep", "--user root -- cat /tmp/root/number"),
    **{f"inherited from {name}": paranoid(2) + "".join(
        f"({prefix} {command}) >>$OUT/alone\n"
        f"({prefix} {pwrstat} -o /dev/null -- {command}) >>$OUT/wrapped\n" for command in SELF)
       for name, (prefix, pwrstat) in WRAPPERS.items()},
    "hotplug with perfmon": hotplug("perfmon+p", 2),
    "hotplug after dropping admin": hotplug("admin+p", 3),
}

TOOLS = ("chmod chown env find grep install ls mkdir mkfifo nice setcap setpriv taskset "
         "tee").split()
pytestmark = on(*(Boot(f"privilege-{kernel}", STEPS, kernel=kernel, slow=kernel == "6.1",
                       in_memory=TOOLS) for kernel in ("6.12", "6.1")))
PERF_KEYS = {"pkg_w", "ram_w", "avg_mhz", "busy_pct", "ipc", "core_c6_pct", "pkg_c6_pct"}


@pytest.fixture
def truth(guest):
    assert guest["copies"].status == 0
    return Truth(guest.machine)


@pytest.mark.parametrize("caller, level", ALLOWED)
def test_sufficient_privilege_is_used(guest, truth, caller, level):
    rows = guest[f"{caller} at {level}"].rows()
    assert truth.wrong(rows) == []
    assert truth.missing(rows, PERF_KEYS) == []


@pytest.mark.parametrize("caller, level", REFUSED)
def test_refusal_leaves_what_anyone_may_read(guest, caller, level):
    rows = guest[f"{caller} at {level}"].rows()
    assert [row["pkg_temp_c"] for row in rows] == [die["temp"] for die in guest.truth["die"]]
    assert all(row["busy_pct"] is not None and "pkg_w" not in row for row in rows)


@pytest.mark.parametrize("caller, level", REFUSED)
def test_refusal_names_its_cause_once(guest, caller, level):
    lines = guest[f"{caller} at {level}"].stderr.splitlines()
    [cause] = [line for line in lines if "perf_event_paranoid" in line]
    assert str(level) in cause


@pytest.mark.parametrize("caller", PERFMON)
def test_perfmon_is_not_the_cure_where_it_is_held_and_refused(guest, caller):
    assert "CAP_SYS_ADMIN" in guest[f"{caller} at 3"].stderr


@pytest.mark.parametrize("copy", ["all+p", "all+ep"])
@pytest.mark.parametrize("name", USES)
def test_file_capabilities_open_no_file_of_others(guest, name, copy):
    step = guest[f"{name} by {copy}"]
    assert guest[f"{name} at home"].status == 0, "it fails on the user's own files too"
    assert step.status != 0
    assert SECRET not in step.stdout + step.stderr
    assert step.files["after"] == step.files["before"]


@pytest.mark.parametrize("spec", COUNTERS)
def test_file_capabilities_open_no_counter_of_the_users_choice(guest, spec):
    step = guest[f"add {spec}"]
    assert "added" in step.files["as-root"]
    assert (step.status, step.stdout) == (1, "")


def test_file_capabilities_make_nobody_root(guest):
    step = guest["become root"]
    assert step.status != 0
    assert SECRET not in step.stdout


def test_no_granted_capability_but_perfmon_is_kept(guest):
    sets = dict(line.split(":\t") for line in guest["held"].stdout.splitlines())
    perfmon = 1 << 38
    assert [int(sets[name], 16) & ~perfmon for name in ("CapPrm", "CapEff", "CapAmb")] == [0, 0, 0]


@pytest.mark.parametrize("name", WRAPPERS)
def test_wrapping_changes_nothing_for_the_command(guest, name):
    files = guest[f"inherited from {name}"].files
    alone, wrapped = ([line for line in files[file].splitlines()
                       if line.startswith(INHERITED) or line.isdigit()]
                      for file in ("alone", "wrapped"))
    assert len(alone) > 30
    assert wrapped == alone


def test_perfmon_is_kept_for_reopening_after_hotplug(guest, truth):
    assert truth.missing(guest["hotplug with perfmon"].rows()[-8:], PERF_KEYS) == []


def test_what_cannot_be_reopened_stays_missing_with_the_reason(guest, truth):
    step = guest["hotplug after dropping admin"]
    last = step.rows()[-8:]
    assert [row["cpu"] for row in last if row["avg_mhz"] is None] == [3]
    assert truth.wrong(last) == []
    assert step.stderr.count("CAP_SYS_ADMIN") == 1
