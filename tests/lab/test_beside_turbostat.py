"""The same command lines through the real turbostat and through pwrstat, in one boot."""

import re

import pytest

from harness import Boot, on
from tables import read_tables

S0IX = ("CPU%c1,CPU%c6,CPU%c7,GFX%rc6,Pkg%pc2,Pkg%pc3,Pkg%pc6,Pkg%pc7,Pkg%pc8,Pkg%pc9,Pk%pc10,"
        "SYS%LPI")
# turbostat's first sweep is skewed by up to 35 ms, which is over 1% of a shorter interval.
TABLES = {
    "stats-collect": "--enable Time_Of_Day_Seconds --interval 10 -n 2 -q",
    "telegraf": "--quiet --interval 10.5 --show all -n 2",
    "perfspect": "-i 10 -n 2",
    "lkp": "-q sleep 10",
    "s0ix": f"--quiet --show {S0IX},CPU sleep 30",
    "dashes": "--quiet -- sleep 10",
    "phoronix": "-q -o $OUT/log sleep 10; cat $OUT/log",
    "ad hoc": "--quiet --show PkgWatt --num_iterations 1",
    "summary": "-qS -i10 -n 5 -N 2",
    "joules": "-q -Joules -int 10 -num 1 --hide idle,other",
    "cores": "-q -c core -i 10 -n 1 --show topology,frequency,CPU%c6,PkgWatt",
    "packages": "-q --cpu=package -i 10 -n 1 -s power -s CPU",
    "list of CPUs": "-q -c 1,3..4 -i 10 -n 1 --hide cache,sysfs --enable Busy%",
    "no perf": "-q --no-perf -i 10 -n 1",
    "no MSRs": "--no-msr -q -i 10 -n 1",
    "TCC": "-q -T 90 -i 10 -n 1 --show CPU,CoreTmp,PkgTmp",
    "idle states": "-q -i 10 -n 1 --show CPU,C1,C1%,C2+,APIC",
    "added": "-q -i 10 -n 1 --show CPU,Busy% --add msr0xe7,percent --add msr0xe8,Aperf "
             "--add msr0x10,package,Tsc --add perf/msr/mperf --add msr0x10,core,u32,delta "
             "--add /sys/devices/system/cpu/kernel_max,average,Max",
}
STATUSES = {
    "help": "--help", "version": "-v", "ambiguous": "-he", "interval": "-i 0", "count": "-n 0",
    "column": "--show Nonsense", "CPU list": "-c 1-x", "no such CPU": "-c 99", "add": "--add cpu",
    "no file": "-q --add /nonsense -n 1 -i 1", "exit": "-q bash -c 'exit 7'",
    "killed": "-q bash -c 'sleep 1; kill -9 $$'", "not found": "-q nonsense",
    "denied": "-q /etc/passwd", "list and level": "-c 1 -c core",
}
DESCRIPTIONS = {"list": "--list", "dump": "-i 1 -n 1 --show CPU"}
INSTRUCTIONS = {event: f"pwrstat --csv -i 2 -n 1 --by cpu --show CPU -a perf/{event},Added"
                for event in ("cpu/instructions", "hardware/instructions", "cpu_atom/event=0xc0/")}


def beside(machine, lines, own_steps=()):
    steps = {f"{program} {name}": f"{program} {line}" for name, line in lines.items()
             for program in ("turbostat", "pwrstat --turbostat")}
    return Boot(name=f"beside-{machine}", machine=machine, turbostat=True,
                steps=steps | dict(own_steps), in_memory=["turbostat"])


LAPTOP = beside("laptop", TABLES | STATUSES | DESCRIPTIONS, INSTRUCTIONS)
on_all = on(LAPTOP, beside("xeon", TABLES | DESCRIPTIONS), beside("epyc", TABLES | DESCRIPTIONS))

# Each of these is a row of the table of differences in pwrstat-turbostat(7).
LEFT_OUT = {"Module", "L2MRPS", "L2%hit", "headless"}
NEVER_COUNTS = {"epyc": {"SMI"}, "laptop": {"RAMWatt", "RAM_J"}, "xeon": set()}
GAINED = {
    ("xeon", "no MSRs"): {"CoreTmp", "PkgTmp"},
    ("laptop", "no MSRs"): {"CoreTmp", "PkgTmp"},
    ("laptop", "no perf"): {"Pk%pc10"},
    ("epyc", "no MSRs"): {"Avg_MHz", "Busy%", "Bzy_MHz", "PkgWatt"},
    ("epyc", "joules"): {"Pkg_J"},
}
OTHER_SUMMARY = {"SMI", "PKG_%"}
UNSTEADY = re.compile(r"usec|Time_Of_Day_Seconds|IRQ|NMI|(POLL|C\d)[-+%]?")


def both(guest, name):
    return guest[f"turbostat {name}"], guest[f"pwrstat --turbostat {name}"]


def comparable(guest, name, real, ours):
    """Drops the listed differences from each side's columns."""
    dropped = LEFT_OUT | NEVER_COUNTS[guest.boot.machine]
    gained = GAINED.get((guest.boot.machine, name), set())
    return ([key for key in real if key not in dropped],
            [key for key in ours if key not in gained | LEFT_OUT])


def number(text):
    return int(text, 16) if text.startswith("0x") else float(text)


def paired_rows(guest, name):
    real, ours = both(guest, name)
    assert (real.status, ours.status) == (0, 0)
    assert bool(real.stdout) == bool(ours.stdout)
    # On AMD, turbostat's -J leaves the package's watts in the rows, under no name.
    real_text = (real.stdout or real.stderr).replace("Cor_J\n", "Cor_J\theadless\n")
    tables = [read_tables(real_text), read_tables(ours.stdout or ours.stderr)]
    assert tables[0] and [len(t) for t in tables[0]] == [len(t) for t in tables[1]]
    return [(index, *rows) for pair in zip(*tables) for index, rows in enumerate(zip(*pair))]


@on_all
@pytest.mark.parametrize("name", TABLES)
def test_header_and_rows_have_the_same_shape(guest, name):
    for _, real, ours in paired_rows(guest, name):
        expected, found = comparable(guest, name, real, ours)
        assert found == expected


@on_all
@pytest.mark.parametrize("name", TABLES)
def test_steady_values_agree_within_one_percent(guest, name):
    wrong = []
    for index, real, ours in paired_rows(guest, name):
        is_summary = index == 0 or name == "summary"
        for key in real.keys() & ours.keys():
            if UNSTEADY.fullmatch(key) or real[key] == ours[key] or (
                    is_summary and key in OTHER_SUMMARY):
                continue
            # One step of the last digit: the epyc's CPU 6 has a true Avg_MHz of exactly 7.5.
            step = 1 if key == "Avg_MHz" else 0.011
            if number(ours[key]) != pytest.approx(number(real[key]), rel=0.01, abs=step):
                wrong.append((index, key, real[key], ours[key]))
    assert not wrong


@on(LAPTOP)
@pytest.mark.parametrize("name", STATUSES)
def test_exit_statuses_are_the_same(guest, name):
    real, ours = both(guest, name)
    assert (ours.status, ours.stdout) == (real.status, real.stdout)


@on_all
def test_list_names_the_same_columns(guest):
    real, ours = (step.stdout.strip().split(",") for step in both(guest, "list"))
    expected, found = comparable(guest, "list", real, ours)
    assert found == expected


@on_all
def test_the_lines_of_the_dump_that_programs_read_are_the_same(guest):
    # The lab's xeon has no turbo groups, for which turbostat prints "max turbo 0 active cores".
    read = re.compile(r".*(MHz (base|max(?! turbo 0))|MSR_PKG_POWER_INFO).*")
    real, ours = ([line for line in step.stderr.splitlines() if read.fullmatch(line)]
                  for step in both(guest, "dump"))
    assert ours == real and (ours or guest.boot.machine == "epyc")


@on(LAPTOP)
@pytest.mark.parametrize("event", INSTRUCTIONS)
def test_added_events_reach_each_kind_of_core_that_their_pmu_covers(guest, event):
    for row in guest[event].rows():
        cpu = guest.truth["cpu"][int(row["cpu"])]
        true = pytest.approx(cpu["mhz"] * 1e4 * cpu["busy"] * cpu["ipc"] * row["interval_s"], 0.005)
        is_atom = guest.truth["core"][int(row["core"])]["kind"] == "E"
        assert row["added"] == (true if is_atom or "atom" not in event else None)
