"""What the programs that run turbostat assume of it, and perf events given to --add."""

import re

import pytest

from harness import Boot, on
from tables import read_tables

S0IX = ("CPU%c1,CPU%c6,CPU%c7,GFX%rc6,Pkg%pc2,Pkg%pc3,Pkg%pc6,Pkg%pc7,Pkg%pc8,Pkg%pc9,Pk%pc10,"
        "SYS%LPI")
# CPU 2 leads its core, and CPU 4 its package.
HOTPLUG = "sleep 1.5; set_online 0 2 4; sleep 2; set_online 1 2 4; sleep 3"
KILLS, NAPS = 500, 2000
WORK = (f"exec 3<>/dev/ptmx; for ((i = 0; i < {KILLS}; i++)); do kill -0 $$; done;"
        f"for ((i = 0; i < {NAPS}; i++)); do read -t 0.002 -u 3; done; true")

STEPS = {
    "link": "ln -s $PWRSTAT /tmp/bin/turbostat",
    "stats-collect": "turbostat --enable Time_Of_Day_Seconds --interval 1 >$OUT/log 2>&1 &"
                     f"{HOTPLUG}; kill $!; wait $!",
    "telegraf": "turbostat --quiet --interval 0.5 --show all -n 3",
    "perfspect": "turbostat -i 2 -n 2 2>/dev/null",
    "perfspect killed": "pwrstat --turbostat -i 2 2>/dev/null & sleep 5;"
                        "cat /proc/$!/cmdline >$OUT/cmdline; kill -9 $!",
    "lkp": "turbostat sleep 2 2>&1",
    "lkp unprivileged": "as_nobody turbostat sleep 2 2>&1",
    "s0ix": "echo 0 >/sys/module/suspend/parameters/pm_test_delay;"
            "echo devices >/sys/power/pm_test;"
            f"turbostat --quiet --show {S0IX} bash -c 'sleep 1; echo freeze; sleep 1' "
            ">/sys/power/state; status=$?; echo none >/sys/power/pm_test; exit $status",
    "exporter": "turbostat --quiet sleep 2 2>&1",
    "phoronix": "turbostat -o $OUT/log bash -c 'echo out; echo err >&2' -q",
    "sosreport": "turbostat --debug sleep 10",
    "ad hoc": "turbostat --quiet --show PkgWatt --num_iterations 1",

    "named events": "pwrstat --csv -i 2 -n 1 --by package --show PkgWatt -a perf/msr/tsc,package "
                    "-a perf/power/energy-pkg,Energy -a perf/msr/mperf,percent,Share "
                    "-a perf/cstate_core/c6-residency,core,percent,C6_Share",
    "terms": "pwrstat --csv -i 2 -n 1 --by cpu --show CPU -a perf/msr/event=1/,Aperf "
             "-a perf/cpu/event=0xc0,umask=0/,Added",
    # Only one counter of instructions is emulated, so this needs a run of its own.
    "generic": "pwrstat --csv -i 2 -n 1 --by cpu --show CPU -a perf/msr/aperf,Aperf "
               "-a perf/hardware/instructions,Added",
    "averaged": "turbostat -q -i 2 -n 1 --show CPU --add perf/msr/tsc,core,Ticks",
    "unknown": "pwrstat --csv -n 1 --show CPU,Busy% -a perf/msr/nonsense -a perf/nonsense/x "
               "-a perf/cpu/event=0xfffff/,Wide -a perf/software/nonsense,Soft",
    "beside perf": "mount -t tracefs tracefs /sys/kernel/tracing;"
                   "perf stat -a -x, -o $OUT/perf -e context-switches,syscalls:sys_enter_kill -- "
                   "pwrstat -o $OUT/ours.csv --show CPU -a perf/software/context-switches,Switches "
                   f"-a perf/tracepoint/syscalls:sys_enter_kill,Kills -- bash -c '{WORK}'",
}

pytestmark = on(Boot(name="consumers", machine="xeon", steps=STEPS,
                     in_memory=["ln", "setpriv", "mount", "perf"]))


def from_first_header(text):
    lines = text.splitlines()
    return lines[next(n for n, line in enumerate(lines) if "Busy%" in line):]


def true_watts(guest):
    return [die["pkg_watts"] for die in guest.truth["die"]]


@pytest.fixture
def collected(guest):
    return guest["stats-collect"].files["log"]


def test_stats_collect_finds_its_three_columns_side_by_side(collected):
    assert "Avg_MHz\tBusy%\tBzy_MHz" in from_first_header(collected)[0]


def test_stats_collect_gets_a_full_summary_and_then_numbered_rows(collected):
    header = from_first_header(collected)[0].split()
    tables = read_tables(collected)
    assert len(tables) == 6
    for summary, *rows in tables:
        assert list(summary) == header and summary["CPU"] == "-"
        assert all(row["Core"].isdecimal() and float(row[header[0]]) > 0 for row in rows)


def test_stats_collect_can_keep_the_types_of_the_first_summary(collected):
    tables = read_tables(collected)
    types = {key: int if cell.isdecimal() else float for key, cell in tables[0][0].items()}
    assert types["Bzy_MHz"] is int
    cells = [(key, cell) for table in tables for row in table for key, cell in row.items()]
    assert ("IRQ", "-") in cells, "hotplug should have cost a figure"
    for key, cell in cells:
        assert cell == "-" or types[key](cell) is not None


def test_stats_collect_meets_no_stray_line(collected):
    lines = from_first_header(collected)
    messages = [line for line in lines if line != lines[0] and not re.match(r"[\d.]+\t", line)]
    assert messages and all(line.startswith("turbostat: ") for line in messages)


def test_stats_collect_infers_scope_from_row_lengths_also_while_leaders_are_offline(collected):
    for _, *rows in read_tables(collected):
        cores, packages = set(), set()
        for row in rows:
            assert ("PkgWatt" in row) == (row["Package"] not in packages)
            assert ("CoreTmp" in row) == ((row["Package"], row["Core"]) not in cores)
            packages.add(row["Package"])
            cores.add((row["Package"], row["Core"]))
    assert [row["CPU"] for row in read_tables(collected)[2]] == list("-013567")


def test_stats_collect_reads_the_description(guest, collected):
    spec = guest.machine.spec
    assert re.match(r"turbostat version \S+ ", collected)
    assert re.search(r"^CPUID\(6\): APERF", collected, re.M)
    clocks = {label: float(mhz) for mhz, label in
              re.findall(r"^\d+ \* [\d.]+ = ([\d.]+) MHz (.*)$", collected, re.M)}
    assert clocks["base frequency"] == spec["tsc_mhz"]
    assert 0 < clocks["max efficiency frequency"] < spec["tsc_mhz"]
    tdps = re.findall(r"^cpu\d+: MSR_PKG_POWER_INFO: \S+ \((\d+) W TDP,", collected, re.M)
    assert tdps == [str(spec["tdp_watts"])] * 2


def test_telegraf_gets_no_error_lines_and_identical_headers(guest):
    step = guest["telegraf"]
    lines = step.stdout.splitlines()
    assert (step.status, step.stderr) == (0, "")
    assert [line for line in lines if "Busy%" in line] == [lines[0]] * 3


def test_telegraf_can_parse_every_cell_but_its_tags_as_a_float(guest):
    tags = {"Package", "Node", "Die", "L3", "Core", "CPU", "APIC", "X2APIC"}
    rows = [row for table in read_tables(guest["telegraf"].stdout) for row in table]
    assert len(rows) == 3 * 9
    for row in rows:
        assert float(row["Time_Of_Day_Seconds"]) > 1e9
        assert all(float(cell) is not None for key, cell in row.items() if key not in tags)


def test_perfspect_knows_the_header_and_the_summary(guest):
    ids = {"Package", "Die", "Node", "Core", "CPU"}
    tables = read_tables(guest["perfspect"].stdout)
    assert len(tables) == 2
    for summary, *_ in tables:
        assert next(iter(summary)) in ids
        assert all(summary[key] == "-" for key in ids & summary.keys())
        assert {"Bzy_MHz", "IPC", "PkgWatt", "PkgTmp", "POLL%", "C1%", "CPU%c6"} <= summary.keys()


def test_perfspect_finds_each_package_on_its_first_row_of_core_0(guest):
    rows = read_tables(guest["perfspect"].stdout)[0]
    firsts = [next(r for r in rows if (r["Package"], r["Core"]) == (p, "0")) for p in "01"]
    assert [float(row["PkgWatt"]) for row in firsts] == pytest.approx(true_watts(guest), rel=0.01)


def test_perfspect_can_kill_it_by_name_and_lose_no_table(guest):
    step = guest["perfspect killed"]
    assert "turbostat" in step.files["cmdline"]
    assert [len(table) for table in read_tables(step.stdout)] == [9, 9]


@pytest.mark.parametrize("step", ["lkp", "lkp unprivileged"])
def test_lkp_takes_the_first_line_with_busy_for_the_header(guest, step):
    header, summary = (line.split() for line in from_first_header(guest[step].stdout)[:2])
    assert header[0] == "Package" and len(header) == len(summary)
    assert 0 <= float(dict(zip(header[::-1], summary[::-1]))["Busy%"]) <= 100


def test_s0ix_gets_nothing_on_stdout_and_counts_across_the_sleep(guest):
    step = guest["s0ix"]
    elapsed, header, summary = step.stderr.splitlines()[:3]
    true_c6 = sum(core["c6"] for core in guest.truth["core"]) / len(guest.truth["core"])
    assert step.status == 0 and elapsed.endswith(" sec")
    assert header.split() == ["CPU%c1", "CPU%c6", "Pkg%pc2", "Pkg%pc6"]
    assert float(summary.split()[1]) == pytest.approx(true_c6, rel=0.01)


def test_the_exporter_gets_the_time_and_then_a_header(guest):
    step = guest["exporter"]
    assert step.status == 0
    assert re.match(r"2\.\d{6} sec\nPackage\t", step.stdout)


def test_phoronix_needs_no_dashes_and_its_test_keeps_its_streams(guest):
    step = guest["phoronix"]
    assert (step.status, step.stdout, step.stderr) == (0, "out\n", "err\n")
    assert step.files["log"].startswith("turbostat version") and "Busy%" in step.files["log"]


def test_sosreport_is_done_in_time(guest):
    assert 10 <= float(re.search(r"^(\S+) sec$", guest["sosreport"].stderr, re.M)[1]) < 11


def test_ad_hoc_scripts_get_the_sum_and_then_each_package(guest):
    header, *watts = guest["ad hoc"].stdout.splitlines()
    assert header == "PkgWatt"
    assert list(map(float, watts)) == pytest.approx([sum(true_watts(guest)), *true_watts(guest)],
                                                    rel=0.005)


def test_added_events_count_once_for_each_unit_that_has_them(guest):
    truth = guest.truth
    for row, die in zip(guest["named events"].rows(), truth["die"], strict=True):
        busy = [truth["cpu"][cpu]["busy"] for cpu in die["cpus"]]
        c6 = [core["c6"] for core in truth["core"] if core["cpus"][0] in die["cpus"]]
        true = {"perf_tsc": len(busy) * truth["tsc_mhz"] * 1e6 * row["interval_s"],
                "energy": die["pkg_watts"] * row["interval_s"],
                "share": sum(busy) / len(busy), "c6_share": sum(c6) / len(c6)}
        assert {key: row[key] for key in true} == pytest.approx(true, rel=0.005)


@pytest.mark.parametrize("step", ["terms", "generic"])
def test_format_terms_and_generic_events_reach_the_right_counter(guest, step):
    for row, cpu in zip(guest[step].rows(), guest.truth["cpu"], strict=True):
        cycles = cpu["mhz"] * 1e4 * cpu["busy"] * row["interval_s"]
        assert row["aperf"] == pytest.approx(cycles, rel=0.005)
        assert row["added"] == pytest.approx(cycles * cpu["ipc"], rel=0.005)


def test_turbostat_averages_the_rows_of_an_added_event(guest):
    [table] = read_tables(guest["averaged"].stdout)
    two_threads_for_two_seconds = 4e6 * guest.truth["tsc_mhz"]
    assert [float(row["Ticks"]) for row in table if "Ticks" in row] == pytest.approx(
        [two_threads_for_two_seconds] * 5, rel=0.005)


def test_an_unknown_event_stays_empty_and_is_named(guest):
    step = guest["unknown"]
    [row] = step.rows()
    assert [row[key] for key in ("perf_nonsense", "perf_x", "wide", "soft")] == [None] * 4
    for cause in ("no event 'nonsense'", "no nonsense PMU", "cannot hold 0xfffff",
                  "no software event 'nonsense'"):
        assert cause in step.stderr


def test_a_software_event_and_a_tracepoint_agree_with_perf_stat(guest):
    step = guest["beside perf"]
    [ours] = step.rows("ours.csv")
    perf = {name: int(count) for count, name in
            re.findall(r"^(\d+),,([^,]+),", step.files["perf"], re.M)}
    assert ours["kills"] == perf["syscalls:sys_enter_kill"] == KILLS
    # perf also counts pwrstat's start and end.
    assert NAPS <= ours["switches"] <= perf["context-switches"] <= 1.05 * ours["switches"]
