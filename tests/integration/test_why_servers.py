"""`why --check` on real idle servers, rebuilt from their turbostat logs and run on the fake clock.

A log has no load, so Busy% stands in for it. It has no target residencies either, so those below
are typical ones.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
sys.path.append(str(PROJECT / "tests/compat"))
from machines import rising, trees  # noqa: E402

LOGS = PROJECT.parent / "shared/data/turbostat"
PROGRAM = os.environ.get("PWRSTAT", PROJECT / "build/pwrstat")
INTERVAL_S = 5
RESIDENCY_US = {"POLL": 0, "C1": 2, "C1E": 20, "C2": 1600, "C3": 100, "C6": 400, "C6S": 700,
                "C6SP": 900, "C7s": 800, "C8": 800, "C9": 5000, "C10": 5000}
CORE_MSRS = {"CPU%c3": 0x3FC, "CPU%c6": 0x3FD, "CPU%c7": 0x3FE}
PACKAGE_MSRS = {"Pkg%pc2": 0x60D, "Pkg%pc3": 0x3F8, "Pkg%pc6": 0x3F9, "Pkg%pc7": 0x3FA,
                "Pkg%pc8": 0x630, "Pkg%pc9": 0x631, "Pk%pc10": 0x632}

# The causes, labelled by a model from the logs. Sierra Forest's woken package is never asleep.
CAUSES = {"broadwell-ep-2022.10": [], "genoa-2024.12": [], "alderlake-2024.12": [],
          "coffeelake-2023.03": [], "snowridge-2024.12": ["no_idle_driver"],
          "sierraforest-2024.12": ["wakeups"]}


def read_log(name):
    """Its preamble, and each interval's CPUs. A CPU's row inherits its core's and package's."""
    if not LOGS.is_dir():
        pytest.skip("there are no logs in ../shared/data/turbostat")
    preamble, *tables = re.split(r"(?m)^(?=Time_Of_Day)", (LOGS / f"{name}.txt").read_text())
    intervals = []
    for header, _summary, *lines in map(str.splitlines, tables):
        rows = [{"Package": "0"}]
        for line in lines:
            rows.append(rows[-1] | dict(zip(header.split(), line.split())))
        intervals.append(rows[1:])
    return preamble, intervals


def states_of(row):
    return [name for name in row if f"{name}%" in row]


def cpu_files(row, siblings):
    cpu, tsc_hz, busy = row["CPU"], float(row["TSC_MHz"]) * 1e6, float(row["Busy%"]) / 100
    files = trees.places(f"{cpu} {row['Package']} {row['Core']} {siblings}")
    for index, name in enumerate(states_of(row)):
        files |= trees.folder(f"{trees.CPUS}/cpu{cpu}/cpuidle/state{index}", name=name, disable=0,
                              residency=RESIDENCY_US[name], latency=RESIDENCY_US[name] // 3,
                              usage=rising(int(row[name]) / INTERVAL_S),
                              time=rising(1e4 * float(row[f"{name}%"])))
    rates = {0x10: tsc_hz, 0xE7: busy * tsc_hz, 0xE8: 1e6 * float(row["Avg_MHz"])}
    rates |= {at: tsc_hz * float(row.get(key, 0)) / 100
              for key, at in (CORE_MSRS | PACKAGE_MSRS).items()}
    lines = (f"msr {at:#x} {rising(per_s)}" for at, per_s in rates.items())
    return files | {f"dev/cpu/{cpu}/msr": "\n".join(lines)}


def rebuild(preamble, rows):
    family, model = re.search(r"family:model:stepping \S+ \((\d+):(\d+)", preamble).groups()
    vendor = "GenuineIntel" if family == "6" else "AuthenticAMD"
    rated = re.search(r"PKG_POWER_INFO.*\((\d+) W TDP", preamble)
    rows = sorted(rows, key=lambda row: int(row["CPU"]))
    files = trees.cpuinfo(vendor, family, model, "msr aperfmperf", "Rebuilt")
    files |= trees.folder(trees.CPUS, **dict.fromkeys(("online", "possible", "present"),
                                                      f"0-{len(rows) - 1}"))
    files |= trees.stat(*(f"{row['CPU']} {rising(busy)} 0 0 {rising(100 - busy)} 0 0 0 0 0 0"
                          for row in rows for busy in [float(row["Busy%"])]))
    for row in rows:
        core = [it for it in rows if (it["Package"], it["Core"]) == (row["Package"], row["Core"])]
        files |= cpu_files(row, ",".join(it["CPU"] for it in core))
    for package, row in {row["Package"]: row for row in rows}.items():
        files |= trees.zone(package, f"package-{package}", rising(1e6 * float(row["PkgWatt"])))
        if rated:
            files |= trees.folder(f"sys/class/powercap/intel-rapl:{package}",
                                  constraint_0_name="long_term",
                                  constraint_0_power_limit_uw=f"{rated[1]}000000",
                                  constraint_0_max_power_uw=f"{rated[1]}000000")
            files |= trees.hwmon(package, "coretemp", f"coretemp.{package}",
                                 f"1:Package id {package}:{row['PkgTmp']}000")
    return files | {f"{trees.CPUS}/cpuidle/current_driver":
                    re.search(r"current_driver: (\w+)", preamble)[1], "proc/cmdline": "quiet"}


def check(folder, preamble, rows):
    """The status, and the report."""
    subprocess.run(["make", "-s", "build/fake_time.so"], cwd=PROJECT, check=True)
    trees.write(folder / "moving", rebuild(preamble, rows))
    done = subprocess.run(
        [PROGRAM, "why", "--sysroot", folder / "moving", f"-i{INTERVAL_S}", "--check", "--json"],
        env={"FAKE_TIME": folder / "clock", "LD_PRELOAD": PROJECT / "build/fake_time.so"},
        stdout=subprocess.PIPE, check=False, timeout=60)
    return done.returncode, json.loads(done.stdout)


def with_verdict(report, verdict):
    return [finding["id"] for finding in report["findings"] if finding["verdict"] == verdict]


def with_poller_spread(rows, n_cpus):
    """The most woken CPU's sleeps, as if the poller had moved over that many of its package."""
    states = states_of(rows[0])
    keys = ["Busy%", *states, *(f"{name}%" for name in states)]
    woken = max(rows, key=lambda row: sum(int(row[name]) for name in states))
    group = [woken] + [row for row in rows if row["Package"] == woken["Package"]
                       and int(row["CPU"]) > int(woken["CPU"])][:n_cpus - 1]
    means = {key: sum(float(row[key]) for row in group) / len(group) for key in keys}
    means |= {name: round(means[name]) for name in states}
    return [row | means if row in group else row for row in rows]


@pytest.mark.parametrize("name", CAUSES)
def test_the_status_is_the_same_in_each_interval_and_wherever_a_poller_runs(tmp_path, name):
    preamble, intervals = read_log(name)
    for rows in [*intervals, with_poller_spread(intervals[0], 2)]:
        status, report = check(tmp_path, preamble, rows)
        true_watts = sum({row["Package"]: float(row["PkgWatt"]) for row in rows}.values())
        assert report["state"]["pkg_w"] == pytest.approx(true_watts, abs=0.01)
        assert (status, with_verdict(report, "cause")) == (3 if CAUSES[name] else 0, CAUSES[name])
        assert "idle_power" not in with_verdict(report, "suspect")


@pytest.mark.parametrize("name", ["broadwell-ep-2022.10", "genoa-2024.12"])
def test_a_poller_that_costs_no_sleep_is_still_named(tmp_path, name):
    preamble, intervals = read_log(name)
    assert "wakeups" in with_verdict(check(tmp_path, preamble, intervals[0])[1], "suspect")
