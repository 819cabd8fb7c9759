#!/usr/bin/python3 -IS
"""The one builder of made-up machines, for --sysroot.

Each part of a machine is a function that returns its files, and `write` puts them under a root. A
shell test calls one by name: trees.py ROOT zone 0:0 dram.
"""

import os
import sys

CPUS = "sys/devices/system/cpu"
HWMON = "sys/class/hwmon"
SUPPLIES = "sys/class/power_supply"
PCI = "sys/bus/pci/devices"
ENERGY_RANGE_UJ = 262143328850
XEON = "Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz"
BIG_PACKAGE_CPUS = 128
Files = dict[str, object]


class Link(str):
    """In place of a file's contents: the target of a symbolic link."""


def overwrite(path: str, contents: bytes) -> None:
    """In place, since pwrstat may have the file open.

    As in sysfs, a reader never finds it empty or cut short; at worst, blanks follow its end.
    """
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb", buffering=0) as file:
        old_size = file.seek(0, os.SEEK_END)
        if 0 < old_size < len(contents):
            file.write(b" " * (len(contents) - old_size))
        file.seek(0)
        file.write(contents.ljust(old_size))
        if old_size > len(contents):
            file.truncate(len(contents))


def write(root: "str | os.PathLike[str]", files: Files) -> None:
    for name, contents in files.items():
        path = os.path.join(root, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if not isinstance(contents, Link):
            overwrite(path, os.fsencode(f"{contents}\n"))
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


def battery(watts: str, left_wh: str = "30", full_wh: str = "50", new_wh: str = "52") -> Files:
    """With 0 watts, its charger is plugged in."""
    power, now, full, design = (round(1e6 * float(it)) for it in (watts, left_wh, full_wh, new_wh))
    return (folder(f"{SUPPLIES}/AC", type="Mains", online=int(not power))
            | folder(f"{SUPPLIES}/BAT0", type="Battery", power_now=power, energy_now=now,
                     status="Discharging" if power else "Charging", energy_full=full,
                     energy_full_design=design))


def backlight(pct: str, name: str = "intel_backlight") -> Files:
    return folder(f"sys/class/backlight/{name}", brightness=192 * int(pct), max_brightness=19200,
                  bl_power=0)


def pci(address: str, code: str, driver: str, control: str = "auto") -> Files:
    return folder(f"{PCI}/{address}", **{"class": code, "power/control": control},
                  driver=Link(f"../../drivers/{driver}"))


def second_gpu(status: str, control: str = "auto") -> Files:
    """An NVIDIA card with that runtime_status, and nothing on its HDMI port."""
    return pci("0000:01:00.0", "0x030000", "nouveau", control) | folder(
        f"{PCI}/0000:01:00.0", vendor="0x10de", boot_vga=0, **{
            "power/runtime_status": status, "drm/renderD129/dev": "226:129",
            "drm/card1/card1-HDMI-A-1/enabled": "disabled"})


def suspends(worked: str, failed: str, hardware_s: str, last_hardware_s: str) -> Files:
    """Suspends to idle. The keyboard ended the last one, and a failure was the Wi-Fi card's."""
    return folder("sys/power/suspend_stats", success=worked, fail=failed,
                  total_hw_sleep=int(hardware_s) * 10**6, max_hw_sleep=2**64 - 1,
                  last_hw_sleep=int(last_hardware_s) * 10**6,
                  last_failed_dev="0000:00:14.3" if int(failed) else "",
                  last_failed_step="suspend" if int(failed) else "") | {
        "sys/power/mem_sleep": "[s2idle] deep", "sys/power/pm_wakeup_irq": 1,
        "sys/kernel/irq/1/actions": "i8042"}


def laptop() -> Files:
    """A healthy one of two CPUs, which draws 5 W from its battery. Its counters stand still."""
    return (topology(1, 2, 1) | times(2, 0, 0) | idle_states("0 1", "POLL", "C1", "C6")
            | cpuinfo("GenuineIntel", 6, 0x8C, "msr aperfmperf dtherm pts ida",
                      "11th Gen Intel(R) Core(TM) i7-1165G7 @ 2.80GHz")
            | zone("0", "package-0", limit_w=28)
            | {"sys/class/powercap/intel-rapl:0/constraint_0_max_power_uw": 28 * 10**6}
            | hwmon(0, "coretemp", "coretemp.0", "1:Package id 0:42000")
            | battery("5") | backlight("40") | suspends("12", "0", "3500", "600")
            | pci("0000:00:02.0", "0x030000", "i915") | pci("0000:00:14.3", "0x028000", "iwlwifi")
            | folder(f"{PCI}/0000:00:02.0", boot_vga=1, **{
                "power/runtime_status": "active", "drm/card0/card0-eDP-1/enabled": "enabled"})
            | {"proc/cmdline": "quiet", "proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.stat": ""})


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
