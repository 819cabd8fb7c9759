#!/usr/bin/python3
"""Real CPU time and memory on this machine, for the work that needs no special hardware."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from figures import Reading, judge, print_table

PWRSTAT = "build/pwrstat"
SAMPLES = 500


def meter(*command: str) -> Reading:
    """The best of three, since other work on the machine can only add."""
    runs = (Reading.parse(subprocess.check_output(["build/bench/meter", *command], text=True))
            for _ in range(3))
    return min(runs, key=lambda run: run.cpu_s)


def write(path: Path, text: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


def make_tree(root: Path, n_cpus: int) -> None:
    """Packages of 64 CPUs, with two threads to a core, two idle states and energy."""
    cpus = root / "sys/devices/system/cpu"
    write(cpus / "online", f"0-{n_cpus - 1}")
    for cpu in range(n_cpus):
        for name, text in {"topology/physical_package_id": cpu // 64,
                           "topology/core_id": cpu % 64 // 2,
                           "topology/thread_siblings_list": f"{cpu & ~1}-{cpu | 1}",
                           "cpuidle/state0/name": "POLL", "cpuidle/state0/time": 1,
                           "cpuidle/state1/name": "C1", "cpuidle/state1/time": 1}.items():
            write(cpus / f"cpu{cpu}" / name, text)
    for package in range(n_cpus // 64):
        zone = root / f"sys/class/powercap/intel-rapl:{package:x}"
        write(zone / "name", f"package-{package}")
        write(zone / "energy_uj", 1)
    write(root / "proc/stat", "\n".join(f"cpu{cpu} 1 2 3 4 5 6 7 8" for cpu in range(n_cpus)))
    write(root / "proc/interrupts", "\n".join([
        "".join(f" CPU{cpu}" for cpu in range(n_cpus)),
        *(f"{irq}:{'         17' * n_cpus} device" for irq in range(30))]))


def sample_cost_us(command: str) -> float:
    few, many = (meter(*command.format(n=n).split()) for n in (1, SAMPLES + 1))
    return (many.cpu_s - few.cpu_s) / SAMPLES * 1e6


def resident_kb(pid: int) -> int:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def growth_kb(root: Path) -> int:
    """From the thousandth sample to the millionth. Each mark takes one, as fast as it can."""
    batch = 200
    with subprocess.Popen([PWRSTAT, "-q", "--csv", "--marks", "--sysroot", str(root), "--show",
                           "Busy%,PkgWatt"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdin and run.stdout
        run.stdout.readline()
        for taken in range(batch, 1_000_000 + 1, batch):
            run.stdin.write(b"a\nb\n" * (batch // 2))
            run.stdin.flush()
            for _ in range(batch):
                run.stdout.readline()
            if taken == 1000:
                early_kb = resident_kb(run.pid)
        late_kb = resident_kb(run.pid)
        run.communicate()
    return late_kb - early_kb


def main() -> int:
    commands = {"pwrstat, default table": f"{PWRSTAT} -q -i 5ms -n {{n}}",
                "pwrstat, TSC_MHz": f"{PWRSTAT} -q -i 5ms -n {{n}} --show TSC_MHz",
                "perf stat, msr/tsc": "perf stat -a -A -I 5 --interval-count {n} -e msr/tsc/"}
    rows = [("On this machine", "CPU time for each sample")]
    for name, command in commands.items():
        try:
            rows.append((name, f"{sample_cost_us(command):.0f} us"))
        except subprocess.CalledProcessError:
            rows.append((name, "cannot run here"))
    print_table(rows)

    with tempfile.TemporaryDirectory() as folder:
        trees = {n_cpus: Path(folder) / str(n_cpus) for n_cpus in (64, 512, 5120)}
        for n_cpus, root in trees.items():
            make_tree(root, n_cpus)
        runs = {n_cpus: meter(PWRSTAT, "--sysroot", str(root), "--csv", "--by", "cpu", "-i", "1ms",
                              "-n", "100") for n_cpus, root in trees.items()}
        print_table([("100 samples of a tree", "CPU time", "Peak memory")] + [
            (f"{n_cpus} CPUs", f"{run.cpu_s:.3f} s", f"{run.peak_kb / 1024:.1f} MB")
            for n_cpus, run in runs.items()])
        return 0 if judge([
            # The kernel's reads of a tree get slower as it grows.
            ("time, 5120 CPUs / 512", runs[5120].cpu_s / runs[512].cpu_s, 17),
            ("memory, 5120 CPUs / 512", runs[5120].peak_kb / runs[512].peak_kb, 11),
            ("growth over a million samples, kB", growth_kb(trees[64]), 0)]) else 1


if __name__ == "__main__":
    sys.exit(main())
