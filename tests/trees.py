#!/usr/bin/python3 -IS
"""The one builder of made-up machines, for --sysroot.

Each part of a machine is a function that returns its files, and `write` puts them under a root. A
shell test calls one by name: trees.py ROOT zone 0:0 dram.
"""

import os
import sys

CPUS = "sys/devices/system/cpu"
HWMON = "sys/class/hwmon"
ENERGY_RANGE_UJ = 262143328850
XEON = "Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz"
BIG_PACKAGE_CPUS = 128
Files = dict[str, object]


class Link(str):
    """In place of a file's contents: the target of a symbolic link."""


def write(root: "str | os.PathLike[str]", files: Files) -> None:
    """A file that exists is rewritten in place, since pwrstat may have it open."""
    for name, contents in files.items():
        path = os.path.join(root, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if not isinstance(contents, Link):
            with open(path, "w", errors="surrogateescape") as file:
                file.write(f"{contents}\n")
            continue
        os.makedirs(os.path.normpath(os.path.join(path, "..", contents)), exist_ok=True)
        if os.path.islink(path):
            os.unlink(path)
        os.symlink(contents, path)


def folder(path: str, **files: object) -> Files:
    return {f"{path}/{name}": value for name, value in files.items()}


def cpuinfo(vendor: str, family: object, model: object, flags: str, name: str) -> Files:
    return {"proc/cpuinfo": f"processor\t: 0\nvendor_id\t: {vendor}\n"
            f"cpu family\t: {int(str(family), 0)}\nmodel\t\t: {int(str(model), 0)}\n"
            f"model name\t: {name}\nstepping\t: 4\nflags\t\t: fpu tsc {flags}\n"}


def places(*rows: str) -> Files:
    """Each row is "CPU PACKAGE CORE SIBLINGS [DIE]"."""
    files: Files = {}
    for cpu, *ids in map(str.split, rows):
        names = ("physical_package_id", "core_id", "thread_siblings_list", "die_id")
        files |= folder(f"{CPUS}/cpu{cpu}/topology", **dict(zip(names, ids)))
    return files


def topology(packages: "int | str", cores_each: "int | str", threads_each: "int | str") -> Files:
    """Sibling CPUs have adjacent numbers, and all are online."""
    cores, threads = int(cores_each), int(threads_each)
    every = range(int(packages) * cores * threads)
    rows = (f"{cpu} {cpu // threads // cores} {cpu // threads % cores} "
            f"{cpu - cpu % threads}-{cpu - cpu % threads + threads - 1}" for cpu in every)
    lists = dict.fromkeys(("online", "possible", "present"), f"0-{every[-1]}")
    return places(*rows) | folder(CPUS, **lists)


def xeon(packages: str, cores_each: str, threads_each: str) -> Files:
    """It has nothing to measure yet."""
    return (topology(packages, cores_each, threads_each)
            | cpuinfo("GenuineIntel", 6, 0x55, "msr aperfmperf dtherm pts ida", XEON))


def stat(*rows: str) -> Files:
    """Each row is "CPU USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ STEAL GUEST GUEST_NICE"."""
    lines = "".join(f"cpu{row}\n" for row in rows)
    return {"proc/stat": f"cpu  0 0 0 0 0 0 0 0 0 0\n{lines}ctxt 1"}


def times(n_cpus: int, busy: int, idle: int) -> Files:
    return stat(*(f"{cpu} {busy} 0 0 {idle} 0 0 0 0 0 0" for cpu in range(n_cpus)))


def interrupts(cpus: str, *rows: str) -> Files:
    """The CPUs have spaces between them, and each row is "LABEL: COUNT COUNT... WORDS"."""
    heading = "".join(f"      CPU{cpu}" for cpu in cpus.split())
    return {"proc/interrupts": "\n ".join((heading, *rows))}


def zone(number: str, name: str, energy_uj: object = 1000000, range_uj: object = ENERGY_RANGE_UJ,
         limit_w: int = 0) -> Files:
    """The number is "0", "0:1" or "mmio:0"."""
    path = f"sys/class/powercap/intel-rapl{'-' if number.startswith('mmio') else ':'}{number}"
    limit = folder(path, constraint_0_name="long_term", constraint_0_power_limit_uw=limit_w * 10**6)
    return folder(path, name=name, enabled=1, energy_uj=energy_uj,
                  max_energy_range_uj=range_uj) | (limit if limit_w else {})


def hwmon(number: object, name: str, device: str, *sensors: str) -> Files:
    """Each sensor is "INDEX:LABEL:MILLIDEGREES"."""
    files = {"name": name, "device": Link(f"../../../devices/platform/{device}")}
    for index, label, value in (sensor.split(":") for sensor in sensors):
        files |= {f"temp{index}_label": label, f"temp{index}_input": value}
    return folder(f"{HWMON}/hwmon{number}", **files)


def idle_states(cpus: str, *names: str) -> Files:
    """For CPUs with spaces between them: state0 onwards, with all counts at 0."""
    files: Files = {}
    for cpu in cpus.split():
        for state, name in enumerate(names):
            files |= folder(f"{CPUS}/cpu{cpu}/cpuidle/state{state}", name=name, time=0, usage=0,
                            above=0, below=0, disable=0)
    return files


def big_machine(n_cpus: int) -> Files:
    """Its CPUs share the first one's cpufreq and cpuidle folders, which keeps the tree small."""
    n_packages = n_cpus // BIG_PACKAGE_CPUS
    files = (topology(n_packages, BIG_PACKAGE_CPUS // 2, 2) | times(n_cpus, 100, 100)
             | interrupts(" ".join(map(str, range(n_cpus))), f"LOC:{' 7' * n_cpus} timer")
             | idle_states("0", "C6") | {f"{CPUS}/cpu0/cpuidle/state0/latency": 170}
             | folder(f"{CPUS}/cpu0/cpufreq", scaling_driver="intel_pstate",
                      scaling_governor="powersave", scaling_cur_freq=2000000,
                      base_frequency=2400000, cpuinfo_max_freq=3700000))
    for cpu in range(1, n_cpus):
        files |= folder(f"{CPUS}/cpu{cpu}", cpufreq=Link("../cpu0/cpufreq"),
                        cpuidle=Link("../cpu0/cpuidle"))
    for package in range(n_packages):
        files |= zone(f"{package:x}", f"package-{package}", limit_w=100 + package)
    return files


if __name__ == "__main__":
    write(sys.argv[1], globals()[sys.argv[2]](*sys.argv[3:]))
