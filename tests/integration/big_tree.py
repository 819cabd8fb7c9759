"""Builds the tree of a very large machine, for --sysroot."""

from pathlib import Path

CORES_EACH = 64
THREADS_EACH = 2
PACKAGE_CPUS = CORES_EACH * THREADS_EACH


def write(folder: Path, **files: object) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (folder / name).write_text(f"{value}\n")


def stat(cpus: int, busy: int, idle: int) -> str:
    rows = "".join(f"cpu{cpu} {busy} 0 0 {idle} 0 0 0 0 0 0\n" for cpu in range(cpus))
    return f"cpu  0 0 0 0 0 0 0 0 0 0\n{rows}"


def build(root: Path, cpus: int) -> None:
    """CPUs share their cpufreq and cpuidle folders through links, which keeps the tree small."""
    top = root / "sys/devices/system/cpu"
    write(top, online=f"0-{cpus - 1}", possible=f"0-{cpus - 1}")
    write(top / "policy", scaling_driver="intel_pstate", scaling_governor="powersave",
          scaling_cur_freq=2000000, base_frequency=2400000, cpuinfo_max_freq=3700000)
    write(top / "states/state0", name="C6", time=0, usage=0, disable=0, latency=170)
    for cpu in range(cpus):
        first = cpu - cpu % THREADS_EACH
        write(top / f"cpu{cpu}/topology", physical_package_id=cpu // PACKAGE_CPUS,
              core_id=cpu % PACKAGE_CPUS // THREADS_EACH,
              thread_siblings_list=f"{first}-{first + THREADS_EACH - 1}")
        (top / f"cpu{cpu}/cpufreq").symlink_to("../policy")
        (top / f"cpu{cpu}/cpuidle").symlink_to("../states")
    for package in range(cpus // PACKAGE_CPUS):
        write(root / f"sys/class/powercap/intel-rapl:{package:x}", name=f"package-{package}",
              energy_uj=1000000, max_energy_range_uj=262143328850, constraint_0_name="long_term",
              constraint_0_power_limit_uw=(100 + package) * 1000000)
    header = "".join(f" CPU{cpu}" for cpu in range(cpus))
    write(root / "proc", stat=stat(cpus, 100, 100), interrupts=f"{header}\nLOC:{' 7' * cpus} timer")
