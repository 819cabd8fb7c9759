#!/usr/bin/python3 -B
"""What libpwrstat costs: a reading in the lab, beside a bare read of the same counters, and a
region from C and from Python on made-up machines. With the word `host`, only the second."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from figures import judge, print_table

SHAPES = {"1 package": "1x1x2x2", "2 packages": "2x1x2x2"}
TREE_BUILDER = Path(__file__).parents[1] / "trees.py"

# Packages, and regions that are kept.
SIZES = {"usual": (2, 10_000), "ten times the regions": (2, 100_000),
         "ten times the packages": (20, 10_000)}

REGIONS = """if True:
    import resource, sys, time, pwrstat
    with pwrstat.measure() as outer:
        kept, count = [], int(sys.argv[1])
        before_kb, start = resource.getrusage(0).ru_maxrss, time.process_time()
        for _ in range(count):
            with pwrstat.measure() as m:
                pass
            kept.append(m)
        middle = time.process_time()
        for m in kept:
            m["interval_s"]
    print(1e6 * (middle - start) / count, 1e6 * (time.process_time() - middle) / count,
          (resource.getrusage(0).ru_maxrss - before_kb) / count)"""


def measure(smp: str) -> list[int]:
    command = ["tests/lab/lab", "--smp", smp, "--", "cp build/bench/readings /tmp; /tmp/readings"]
    return [int(word) for word in subprocess.check_output(command, text=True).split()]


def judge_readings() -> bool:
    costs = {shape: measure(smp) for shape, smp in SHAPES.items()}
    print_table([("A reading of power", "Instructions", "Floor", "Allocations")] +
                [(shape, *map(str, cost)) for shape, cost in costs.items()])
    return judge([target for shape, (library, floor, allocations) in costs.items() for target in (
        (f"A reading on {shape}, in floors", library / floor, 1.5, 2.2),
        (f"Its allocations on {shape}", allocations, 0, 0))])


def time_regions(wheel: str, n_packages: int, count: int) -> list[float]:
    """Each package has 32 CPUs, and a zone for itself and its memory."""
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(wheel).extractall(folder)
        zones = [f"zone {n}{name}" for n in range(n_packages)
                 for name in (f" package-{n}", ":0 dram")]
        for part in [f"xeon {n_packages} 16 2", *zones]:
            subprocess.run([TREE_BUILDER, folder, *part.split()], check=True)
        environment = {"PWRSTAT_SYSROOT": folder, "PYTHONPATH": folder}
        programs = ["build/bench/regions"], [sys.executable, "-c", REGIONS]
        return [float(word) for program in programs
                for word in subprocess.check_output([*program, f"{count}"],
                                                    env=environment).split()]


def judge_regions() -> bool:
    wheel = subprocess.check_output(["make", "-s", "wheel"], text=True).split()[-1]
    costs = {name: time_regions(wheel, *size) for name, size in SIZES.items()}
    print_table([("An empty region", "C, us", "Python, us", "Its first figure, us", "Kept, kB")] +
                [(name, *(f"{value:.1f}" for value in cost)) for name, cost in costs.items()])
    return judge([(f"Python's empty region, {name}, in us", costs[name][1], 50 * n_packages / 2)
                  for name, (n_packages, _) in SIZES.items()])


if __name__ == "__main__":
    sys.exit(not all([sys.argv[1:] == ["host"] or judge_readings(), judge_regions()]))
