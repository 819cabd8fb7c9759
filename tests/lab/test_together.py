"""CPUs that are slow to wake do so once a sample and together, whatever stands in the way."""

import pytest

from harness import Boot, on
from truth import Truth, samples

N_CPUS = 16
QUIET = (14, 15)
CORE_COLUMNS = "--show Avg_MHz,Busy%,Bzy_MHz,TSC_MHz,CPU%c1,CPU%c6,Pkg%pc2,Pkg%pc6,PkgWatt,RAMWatt"
SOURCES = {"core columns": CORE_COLUMNS, "default": "", "raw MSRs": "--no-perf --no-powercap",
           "coretemp": "--no-msr"}
KEYS = {"avg_mhz", "busy_pct", "core_c6_pct", "pkg_c6_pct", "pkg_w"}
JOULES = ("pkg_j", "ram_j")
LOG = "pwrstat --csv --by cpu -i 0.1 -n 12"
THREADS = "grep -h ^Cpus_allowed_list /proc/$!/task/*/status >$OUT/threads"
CGROUP = ("cd /sys/fs/cgroup; echo +cpuset +pids >cgroup.subtree_control; mkdir -p $$; "
          "echo {1} >$$/{0}; echo $$ >$$/cgroup.procs; cd /tmp; ")

# The probes as they stood at a sample, then each CPU's wake-ups.
PROBES = "for at in {}; do probe $at; done | xargs".format(
    " ".join(map(str, [0x1AC100, 0x1AC104, 0x1AC105, *(0x1AB000 + cpu for cpu in QUIET)])))
SHELL_APART = "taskset -cp 0 $$ >/dev/null"


def watched(command):
    return (f"{command} -o $OUT/log.csv & {SHELL_APART}; sleep 0.63; {PROBES}; sleep 3; {PROBES}\n"
            "sleep 0.01; kill $!; wait $!")


def during(event, command=LOG):
    return f"{command} & sleep 0.45; {THREADS}; {event}; wait $!"


HINDERED = {
    "cpuset": CGROUP.format("cpuset.cpus", "1-10") + during(":"),
    "cpuset shrinks": CGROUP.format("cpuset.cpus", "0-13") + during(
        "echo 0-1 >/sys/fs/cgroup/$$/cpuset.cpus"),
    "few threads": CGROUP.format("pids.max", 6) + during(":", f"taskset -c 0-13 {LOG}"),
    "real-time task": during(
        "(chrt -f 60 timeout 0.22 chrt -f 50 taskset -c 4 bash -c 'while :; do :; done')",
        f"{LOG} -n 7"),
}
OFF_THE_DEADLINES = {
    "stop": during("kill -STOP $!; sleep 2.03; kill -CONT $!"),
    "samples on demand": during("for n in 1 2 3; do kill -USR1 $!; sleep 0.13; done"),
}
STEPS = {
    "settle": "sleep 30",
    **{name: watched(f"pwrstat -i 0.1 --by cpu --cpu 0-13 {options}")
       for name, options in SOURCES.items()},
    "sweep": watched(f"taskset -c 0 pwrstat -i 0.1 --by cpu --cpu 0-13 {CORE_COLUMNS}"),
    "all cpus": during(":"),
    "power": during(":", f"{LOG} --show PkgWatt,RAMWatt"),
    **HINDERED,
    **OFF_THE_DEADLINES,
    "no more samples": f"{LOG} -n 6 -- sleep 40 & sleep 39; {THREADS}; wait $!",
    "as a user": "strace -f -e trace=none -o $OUT/signals "
                 "pwrstat -i 0.1 -n 6 --user nobody -o $OUT/metrics.prom",
    "lent": "install $PWRSTAT /tmp/lent; setcap cap_perfmon,cap_sys_admin=ep /tmp/lent; cd /tmp\n"
            "setpriv --reuid 65534 --regid 65534 --clear-groups /tmp/lent -i 0.1 -n 6 >/tmp/x &\n"
            "sleep 0.45; grep -h ^CapPrm /proc/$!/task/*/status; wait $!",
    "multiplexed": "pwrstat --csv --by cpu -i 0.2 -n 5 --show Busy% " + " ".join(
        f"--add perf/cpu/event={0x10 + n},e{n}" for n in range(6)),
    "hotplug": during(f"set_online 0 2; sleep 0.3; set_online 1 2; sleep 1; {THREADS}",
                      f"{LOG} -n 24"),
}
TOOLS = "chrt dd echo grep install mkdir od setcap setpriv strace taskset timeout tr xargs".split()


def boot(name, steps, cmdline, **options):
    return Boot(name, steps, smp="2x1x4x2", exit_us=100, spec={"general_counters": True},
                in_memory=TOOLS, cmdline=f"{cmdline}=14,15", **options)


# Under nohz_full another CPU keeps its tick, which would drown the count of wake-ups.
BOOTS = [boot(f"together-{kernel}", STEPS, "isolcpus", kernel=kernel, slow=kernel != "6.12")
         for kernel in ("6.12", "6.1", "new")]
TICKLESS = boot("tickless", {"all cpus": during(":")}, "nohz_full", slow=True)


def rise(step):
    """A sample's wake-ups and its time from first reading to last; all wake-ups of quiet CPUs."""
    assert step.status == 0
    before, after = ([int(n) for n in line.split()] for line in step.stdout.splitlines())
    wakeups, spread_ns, n_samples, *quiet = (b - a for a, b in zip(before, after, strict=True))
    return wakeups / n_samples, spread_ns / n_samples, quiet


def pinned_cpus(step):
    lists = [line.split()[1] for line in step.files["threads"].splitlines()]
    return sorted(int(cpus) for cpus in lists if cpus.isdigit())


def wrong(truth, rows, excused=(), slack=1):
    """Throttled time moves in steps of a millisecond, too coarse for these short intervals."""
    return [str(cell) for cell in truth.cells(rows)
            if not cell.is_right(slack) and cell.key not in ("pkg_throttled_pct", *excused)]


def faults(guest, rows, excused=(), slack=1):
    truth = Truth(guest.machine)
    return wrong(truth, rows, excused, slack) + truth.missing(rows, KEYS)


@on(*BOOTS)
@pytest.mark.parametrize("sources", SOURCES)
def test_each_cpu_wakes_once_whatever_the_sources(guest, sources):
    """The main thread, the probes and the kernel add four to six. A second round would add 14."""
    wakeups, _, _ = rise(guest[sources])
    assert wakeups <= 14 + 6


@on(*BOOTS)
def test_reading_takes_a_third_of_the_time_of_a_sweep(guest):
    assert rise(guest["core columns"])[1] < rise(guest["sweep"])[1] / 3


@on(*BOOTS)
@pytest.mark.parametrize("sources", SOURCES)
def test_figures_read_by_threads_are_true(guest, sources):
    rows = [row for sample in samples(guest[sources].rows("log.csv"))[:-1] for row in sample]
    truth = Truth(guest.machine, offline=QUIET)
    assert truth.missing(rows, KEYS) == []
    # A register is read at its CPU's turn, so its joules may be those of a slightly other time.
    assert wrong(truth, rows, JOULES if sources == "raw MSRs" else ()) == []


@on(*BOOTS)
@pytest.mark.parametrize("sources", SOURCES)
def test_quiet_cpus_that_are_left_out_are_not_woken(guest, sources):
    assert max(rise(guest[sources])[2]) < 8


@on(*BOOTS)
def test_quiet_cpus_are_read_without_a_thread(guest):
    assert pinned_cpus(guest["all cpus"]) == list(range(14))
    assert faults(guest, guest["all cpus"].rows()) == []


@on(TICKLESS)
def test_no_thread_starts_where_the_reader_could_be_moved_to_a_quiet_cpu(guest):
    assert len(guest["all cpus"].files["threads"].splitlines()) == 1
    assert faults(guest, guest["all cpus"].rows()) == []


@on(*BOOTS)
def test_power_alone_starts_no_thread(guest):
    assert len(guest["power"].files["threads"].splitlines()) == 1


@on(*BOOTS)
def test_threads_keep_to_the_cpuset(guest):
    assert pinned_cpus(guest["cpuset"]) == list(range(1, 11))


@on(*BOOTS)
def test_threads_leave_a_low_limit_to_other_work(guest):
    assert len(guest["few threads"].files["threads"].splitlines()) == 1


@on(*BOOTS)
@pytest.mark.parametrize("name", HINDERED)
def test_hindrance_delays_no_sample_and_loses_no_figure(guest, name):
    rows = guest[name].rows()
    ends = [sample[0]["elapsed_s"] for sample in samples(rows)]
    assert ends == pytest.approx([0.1 * n for n in range(1, len(ends) + 1)], abs=0.005)
    assert faults(guest, rows) == []


@on(*BOOTS)
@pytest.mark.parametrize("name", OFF_THE_DEADLINES)
def test_sample_off_the_deadlines_gets_no_stale_count(guest, name):
    """A CPU's counts can be 50 us apart, which shows in a row that a signal cuts to under 25 ms."""
    rows = guest[name].rows()
    for sample in samples(rows):
        slack = min(max(0.025 / sample[0]["interval_s"], 1), 5) if "demand" in name else 1
        assert faults(guest, sample, JOULES, slack) == []  # in a short row, one wake-up shows
    joules, seconds = sum(row["pkg_j"] or 0 for row in rows), rows[-1]["elapsed_s"]
    assert joules == pytest.approx(Truth(guest.machine).system(seconds)["pkg_j"], rel=0.005)


@on(*BOOTS)
def test_writing_as_another_user_signals_no_thread(guest):
    step = guest["as a user"]
    assert step.status == 0
    assert step.files["signals"].count("exited") > 8
    assert "SIG" not in step.files["signals"]


@on(*BOOTS)
def test_threads_hold_no_capability(guest):
    permitted = [int(line.split()[1], 16) for line in guest["lent"].stdout.splitlines()]
    assert sorted(permitted) == [0] * 14 + [1 << 38]


@on(*BOOTS)
def test_six_events_on_four_counters_are_scaled_to_the_truth(guest):
    """Each of the lab's general counters counts instructions."""
    rows = guest["multiplexed"].rows()
    assert len(rows) == 5 * N_CPUS
    for row in rows:
        cpu = guest.truth["cpu"][int(row["cpu"])]
        true = cpu["busy"] / 100 * cpu["mhz"] * 1e6 * cpu["ipc"] * row["interval_s"]
        assert [row[f"e{n}"] for n in range(6)] == pytest.approx([true] * 6, rel=0.02)


@on(*BOOTS)
def test_waking_ends_with_the_last_sample_though_the_command_goes_on(guest):
    """The thread that writes to a file may stay, but it is not pinned, and only waits for work."""
    assert pinned_cpus(guest["no more samples"]) == []
    assert len(guest["no more samples"].files["threads"].splitlines()) <= 2


@on(*BOOTS)
def test_threads_come_back_after_hotplug(guest):
    step = guest["hotplug"]
    assert pinned_cpus(step) == list(range(14))
    assert faults(guest, samples(step.rows())[-1]) == []
