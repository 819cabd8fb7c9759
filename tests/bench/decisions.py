#!/usr/bin/python3
"""The time of pwrstat bench beside hyperfine's, and the memory of compare at its stated limits."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from figures import Reading, judge, print_table
from on_host import make_tree

PWRSTAT = "build/pwrstat"
TRUE = ("-N", "-r", "500", "/bin/true")
DOMAINS = ("total", "pkg", "cores", "ram")
KEYS = [f"{domain}_{unit}" for domain in DOMAINS for unit in "wj"]


def meter(*command: str | Path) -> Reading:
    return Reading.parse(subprocess.check_output(["build/bench/meter", *command], text=True))


def beside_hyperfine(folder: Path) -> list[tuple[str, float, float]]:
    """The median of ratios taken side by side, so that other work on the machine cancels out."""
    make_tree(folder / "tree", 64)
    places = {"this machine": ["-q"], "a tree of 64 CPUs": ["-q", f"--sysroot={folder}/tree"]}
    return [(f"bench {' '.join(TRUE)} / hyperfine, {place}", statistics.median(
        meter(PWRSTAT, "bench", *options, *TRUE).seconds / meter("hyperfine", *TRUE).seconds
        for _ in range(15)), 1.1) for place, options in places.items()]


def log(n_rows: int, n_phases: int) -> Iterator[str]:
    yield f"elapsed_s,interval_s,phase,{','.join(KEYS)},exit_status,instructions,cpu_s\n"
    for row in range(n_rows):
        figures = f"{50 + row % 7}.250000," * len(KEYS)
        ending = ",," if row + 1 < n_rows else "0,,1.5"
        yield f"{row + 1}.000000,1.000000,phase {row * n_phases // n_rows},{figures}{ending}\n"


def benchmark(n_runs: int, n_figures: int) -> Iterator[str]:
    keys = ["elapsed_s", *KEYS, "cpu_s", "instructions", "work"][:n_figures]
    runs = [{key: 1 + run % 7 / 3 for key in keys} for run in range(n_runs)]
    yield json.dumps({"results": [{"name": "job", "runs": runs}]}, indent=2)


def compare(folder: Path, lines: Iterable[str], n_files: int, *options: str) -> tuple[str, Reading]:
    with open(folder / "saved", "w") as file:
        file.writelines(lines)
    size = f"{n_files} of {(folder / 'saved').stat().st_size / 2**20:.1f} MB"
    return size, meter(PWRSTAT, "compare", "-q", *options, *[folder / "saved"] * n_files)


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        targets = beside_hyperfine(folder)
        runs = {"logs of 1000 phases": compare(folder, log(3000, 1000), 256, "--json"),
                "the same as a page": compare(folder, log(3000, 1000), 256, "-f", "html"),
                "long logs": compare(folder, log(9_000_000, 1000), 2, "--json"),
                "long documents": compare(folder, benchmark(155_000, 12), 2, "--json"),
                "many documents": compare(folder, benchmark(1000, 12), 256, "--json")}
    print_table([("compare", "Files", "CPU s", "Peak MB")] + [
        (work, size, f"{run.cpu_s:.1f}", f"{run.peak_kb / 1e3:.1f}")
        for work, (size, run) in runs.items()])
    return not judge([*targets, ("MB of memory for compare",
                                 max(run.peak_kb for _, run in runs.values()) / 1e3, 100)])


if __name__ == "__main__":
    sys.exit(main())
