"""pwrstat reads no more than it must, leaves isolated CPUs asleep, and keeps its deadlines."""

import pytest

from harness import Boot, on
from truth import Truth, samples

CORE_COLUMNS = "CPU,Avg_MHz,Busy%,Bzy_MHz,TSC_MHz,CPU%c1,CPU%c6,Pkg%pc2,Pkg%pc6,PkgWatt,RAMWatt"
WAKEUPS = "for n in {0..7}; do probe $((0x1ab000 + n)); done | xargs"
SAMPLES_WATCHED = 100
TOOLS = ["dd", "echo", "od", "tr", "xargs", "strace"]


def traced(count):
    return (f"strace -f -y -o $OUT/trace pwrstat -i 0.1 -n {count} "
            "--show Avg_MHz,Busy%,CPU%c6,Pkg%pc6,PkgWatt")


def watched(options):
    """Each CPU's wake-ups before and after 10 s in the middle of a run."""
    return (f"pwrstat -i 0.1 {options} -o $OUT/log.csv & sleep 2\n"
            f"{WAKEUPS}; sleep 10; {WAKEUPS}; kill $!; wait $!")


QUIET = {"settle": "sleep 30",
         "idle": f"{WAKEUPS}; sleep 10; {WAKEUPS}"}
XEON = Boot("disturbance", QUIET | {
    "housekeeping": watched("--by cpu --cpu 0,1,4,5"),
    "power": watched("--show PkgWatt,RAMWatt"),
    "2 samples": traced(2),
    "12 samples": traced(12),
    "10 ms": "pwrstat -i 10ms -n 1000 --csv",
}, cmdline="isolcpus=2,3,6,7", in_memory=TOOLS)

# Only recent kernels let a package's energy be read from a CPU of the caller's choice.
READER_ISOLATED = Boot("reader-isolated",
                       QUIET | {"housekeeping": watched("--by cpu --cpu 0-3,6,7")},
                       kernel="new", cmdline="isolcpus=4,5", in_memory=TOOLS)
SERVER = Boot("64-cpus", {
    "settle": "sleep 30",
    "10 ms": f"pwrstat -i 10ms -n 300 --by cpu --show {CORE_COLUMNS} -o $OUT/log.csv",
    "1 ms": "pwrstat -i 1ms -n 3000 --show PkgWatt,RAMWatt -o $OUT/log.csv",
}, smp="2x1x16x2", slow=True, timeout_s=1800, in_memory=[])


def wakeups(step):
    assert step.status == 0
    before, after = ([int(n) for n in line.split()] for line in step.stdout.splitlines())
    return [b - a for a, b in zip(before, after, strict=True)]


def woken_cpus(guest, name):
    """Those with more wake-ups than on the idle machine, by a tenth of the samples or more."""
    extra = [busy - idle for busy, idle in zip(wakeups(guest[name]), wakeups(guest["idle"]))]
    return {cpu for cpu, count in enumerate(extra) if count >= SAMPLES_WATCHED / 10}


def calls(step):
    assert step.status == 0
    return step.files["trace"].splitlines()


def perf_reads(step):
    return sum(" read(" in call and "[perf_event]" in call for call in calls(step))


@on(XEON)
def test_sample_costs_one_read_a_cpu_and_two_a_package(guest):
    each = (perf_reads(guest["12 samples"]) - perf_reads(guest["2 samples"])) / 10
    assert 8 <= each <= 8 + 2 * 2


@on(XEON)
def test_reader_never_migrates(guest):
    assert [call for call in calls(guest["12 samples"]) if "sched_setaffinity" in call] == []


@on(XEON)
def test_short_intervals_do_not_drift(guest):
    rows = guest["10 ms"].rows()
    assert len(rows) == 1000
    assert rows[-1]["elapsed_s"] == pytest.approx(10, abs=0.01)
    seconds_by_energy = sum(row["pkg_j"] for row in rows) / Truth(guest.machine).system()["pkg_w"]
    assert seconds_by_energy == pytest.approx(10, abs=0.01)


@on(XEON, READER_ISOLATED)
def test_isolated_cpus_left_out_are_not_woken(guest):
    isolated = {int(n) for n in guest.boot.cmdline.removeprefix("isolcpus=").split(",")}
    assert woken_cpus(guest, "housekeeping") == set(range(8)) - isolated
    first = samples(guest["housekeeping"].rows("log.csv"))[0]
    assert sum(row["pkg_w"] or 0 for row in first) == pytest.approx(
        Truth(guest.machine).system()["pkg_w"], rel=0.005)


@on(XEON)
def test_power_alone_leaves_the_other_cores_asleep(guest):
    assert woken_cpus(guest, "power") <= {0, 1, 4, 5}


@on(SERVER)
@pytest.mark.parametrize("name, interval_s, count", [("10 ms", 0.01, 300), ("1 ms", 0.001, 3000)])
def test_no_deadline_is_missed(guest, name, interval_s, count):
    ends = sorted({row["elapsed_s"] for row in guest[name].rows("log.csv")})
    deadlines = [n * interval_s for n in range(1, count + 1)]
    assert ends == pytest.approx(deadlines, abs=interval_s * 0.9)
