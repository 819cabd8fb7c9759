"""Made-up machines whose counters move with the fake clock. fake_time.c explains the braces."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
import trees  # noqa: E402
from trees import CPUS, ENERGY_RANGE_UJ, Files, cpuinfo, folder  # noqa: E402

TSC_HZ = 2.4e9


def rising(per_s: float, start: int = 1000, wraps_at: int = 0) -> str:
    return f"{{{start}+{per_s:f}{f'%{wraps_at}' if wraps_at else ''}}}"


def busy_share(cpu: int) -> float:
    return 0.05 + 0.11 * cpu


def cpus(packages: int, cores_each: int, threads_each: int) -> Files:
    """What every kernel has: a topology, /proc/stat and /proc/interrupts."""
    every = range(packages * cores_each * threads_each)
    times = (f"{cpu} {rising(busy)} 0 0 {rising(99 - busy)} 0 0 0 {rising(1)} 0 0"
             for cpu in every for busy in [100 * busy_share(cpu)])
    interrupts = (
        f"{row}: {' '.join(rising(per_s * (cpu + 1)) for cpu in every)} {words}"
        for row, per_s, words in (("9", 3, "IO-APIC acpi"), ("NMI", 1, "Non-maskable interrupts"),
                                  ("LOC", 100, "Local timer interrupts")))
    return (trees.topology(packages, cores_each, threads_each) | trees.stat(*times)
            | trees.interrupts(" ".join(map(str, every)), *interrupts)
            | {"proc/cmdline": "quiet", "proc/self/cgroup": "0::/"})


def drivers(n_cpus: int, governor: str) -> Files:
    files = folder(f"{CPUS}/cpuidle", current_driver="intel_idle", current_governor_ro="menu")
    for cpu in range(n_cpus):
        files |= folder(f"{CPUS}/cpu{cpu}/cpufreq", scaling_driver="intel_pstate",
                        scaling_governor=governor, base_frequency=2400000,
                        cpuinfo_min_freq=800000, cpuinfo_max_freq=3700000,
                        scaling_min_freq=800000, scaling_max_freq=3700000,
                        scaling_cur_freq=2000000 + 100000 * cpu)
        for state, (name, share) in enumerate({"POLL": 0.01, "C1": 0.29, "C6": 0.7}.items()):
            files |= folder(f"{CPUS}/cpu{cpu}/cpuidle/state{state}", name=name, disable=0,
                            latency=state * 80, residency=state * 300, usage=rising(100 * share),
                            time=rising(1e6 * share * (1 - busy_share(cpu))), above=rising(2),
                            below=rising(3))
    return files


def registers(n_cpus: int, others: Mapping[int, object]) -> Files:
    files: Files = {}
    for cpu in range(n_cpus):
        mperf_hz = TSC_HZ * busy_share(cpu)
        msrs: dict[int, object] = {0x10: rising(TSC_HZ), 0xE7: rising(mperf_hz),
                                   0xE8: rising(mperf_hz * 1.25), **others}
        files[f"dev/cpu/{cpu}/msr"] = "\n".join(f"msr {at:#x} {msrs[at]}" for at in msrs)
    return files


def zone(number: str, name: str, watts: float, limit_w: int = 0) -> Files:
    """Its count wraps after about 300 J."""
    energy_uj = rising(watts * 1e6, ENERGY_RANGE_UJ - 300_000_000, ENERGY_RANGE_UJ)
    return trees.zone(number, name, energy_uj, limit_w=limit_w)


def coretemp(package: int, cores: int) -> Files:
    labels = [f"Package id {package}"] + [f"Core {core}" for core in range(cores)]
    sensors = (f"{index}:{label}:{70000 - 2000 * index}" for index, label in enumerate(labels, 1))
    return trees.hwmon(package, "coretemp", f"coretemp.{package}", *sensors)


def process(pid: int, name: str, unit: str, cpu_pct: float) -> Files:
    stat = f"{pid} ({name}) S 1{' 0' * 9} {rising(cpu_pct)}{' 0' * 38}"
    status = f"Name:\t{name}\nUid:\t0\t0\t0\t0\nvoluntary_ctxt_switches:\t{rising(pid)}"
    return folder(f"proc/{pid}", stat=stat, status=status, cgroup=f"0::/system.slice/{unit}") | {
        f"proc/{pid}/task/{pid}/status": status}


INTEL_MSRS = {0x34: rising(1), 0x3FC: rising(0), 0x3FD: rising(0.1 * TSC_HZ), 0x3FE: rising(0),
              0x60D: rising(0.04 * TSC_HZ), 0x3F8: rising(0), 0x3F9: rising(0.02 * TSC_HZ),
              0x3FA: rising(0), 0x606: 0xA0E03, 0x613: rising(256), 0x61B: rising(0),
              0x1A2: 100 << 16, 0x19C: 1 << 31 | 32 << 16, 0x1B1: 30 << 16, 0xE2: 0x8403}


def xeon() -> Files:
    return (cpuinfo("GenuineIntel", 6, 0x55, "msr aperfmperf dtherm pts ida",
                    "Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz")
            | cpus(2, 2, 2) | drivers(8, "performance") | registers(8, INTEL_MSRS)
            | zone("0", "package-0", 80, 150) | zone("0:0", "dram", 11) | coretemp(0, 2)
            | zone("1", "package-1", 140, 150) | zone("1:0", "dram", 23) | coretemp(1, 2)
            | process(10, "cc1", "build.service", 100) | process(11, "cc1", "build.service", 50)
            | process(12, 'a, "b"', "db.service", 25)
            | {"sys/kernel/counter": rising(5000)})


def laptop() -> Files:
    """As a user without privilege may see it: there are no MSRs."""
    return (cpuinfo("GenuineIntel", 6, 0x8C, "msr aperfmperf dtherm pts ida",
                    "Intel(R) Core(TM) i7-1165G7 @ 2.80GHz")
            | cpus(1, 2, 2) | drivers(4, "powersave") | coretemp(0, 2)
            | zone("0", "package-0", 12.5, 28) | zone("0:0", "core", 7) | zone("0:1", "uncore", 1)
            | zone("1", "psys", 17)
            | folder("sys/class/power_supply/BAT0", type="Battery", status="Discharging",
                     power_now=18500000))


def epyc() -> Files:
    msrs = {0xC0010299: 0xA1003, 0xC001029A: rising(3 * 65536), 0xC001029B: rising(95 * 65536)}
    return (cpuinfo("AuthenticAMD", 0x19, 1, "msr aperfmperf rapl",
                    "AMD EPYC 7313 16-Core Processor") | cpus(1, 3, 2) | registers(6, msrs))


def guest() -> Files:
    return cpuinfo("GenuineIntel", 6, 0x55, "hypervisor", "Intel Xeon Processor") | cpus(1, 2, 1)


MACHINES: dict[str, Callable[[], Files]] = {
    "xeon": xeon, "laptop": laptop, "epyc": epyc, "guest": guest}


def make_trees(into: Path) -> None:
    for name, describe in MACHINES.items():
        trees.write(into / name, describe())
