#!/usr/bin/python3 -B
"""What a reading of libpwrstat costs in the lab, beside a bare read of the same counters."""

import subprocess
import sys

from figures import judge, print_table

SHAPES = {"1 package": "1x1x2x2", "2 packages": "2x1x2x2"}


def measure(smp: str) -> list[int]:
    command = ["tests/lab/lab", "--smp", smp, "--", "cp build/bench/readings /tmp; /tmp/readings"]
    return [int(word) for word in subprocess.check_output(command, text=True).split()]


def main() -> bool:
    costs = {shape: measure(smp) for shape, smp in SHAPES.items()}
    print_table([("A reading of power", "Instructions", "Floor", "Allocations")] +
                [(shape, *map(str, cost)) for shape, cost in costs.items()])
    return judge([target for shape, (library, floor, allocations) in costs.items() for target in (
        (f"A reading on {shape}, in floors", library / floor, 1.5),
        (f"Its allocations on {shape}", allocations, 0))])


if __name__ == "__main__":
    sys.exit(not main())
