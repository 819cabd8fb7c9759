#!/usr/bin/python3
"""Time and memory of adding up 1,000 hosts of 8 hours each, with 1,024 open files at most."""

import json
import os
import pty
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from figures import Reading, judge, print_table
from recordings import JobHost

N_HOSTS, N_SAMPLES, N_LOADS = 1000, 8 * 360, 40


def make_job(folder: Path) -> float:
    """Returns its joules. A host draws 892 W, and 5060 W more at full load."""
    host, dice, joules = JobHost(128, 10), random.Random(0), 0.0
    pool = [host.readings([load / N_LOADS] * host.n_cpus, 50000) for load in range(N_LOADS + 1)]
    for index in range(N_HOSTS):
        loads = dice.choices(range(N_LOADS + 1), k=N_SAMPLES)
        joules += host.period_s * sum(892 + 5060 * load / N_LOADS for load in loads)
        steps = (("" if index else f"epoch {at // 90}", pool[load])
                 for at, load in enumerate(loads))
        with open(folder / f"{index}.pwr", "w") as out:
            out.writelines(host.recording(index, N_HOSTS, steps, dice.random()))
    return joules


def add_up(folder: Path, *options: str) -> tuple[Reading, int]:
    """Also returns how often the terminal was shown the progress."""
    terminal, its_end = pty.openpty()
    script = f'ulimit -n 1024 && exec build/pwrstat replay "$@" 2>&{its_end}'
    with subprocess.Popen(["build/bench/meter", "bash", "-c", script, "-", folder, *options],
                          pass_fds=[its_end], stdout=subprocess.PIPE, text=True) as meter:
        os.close(its_end)
        shown = b""
        try:
            while more := os.read(terminal, 4096):
                shown += more
        except OSError:
            os.close(terminal)
        return Reading.parse(meter.communicate()[0]), shown.count(b" of 1000")


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        joules = make_job(folder)
        size_mb = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
        runs = {kind: add_up(folder, "-o", f"{folder}/sum.{kind}")
                for kind in ("json", "csv", "html")}
        found = json.loads((folder / "sum.json").read_text())["totals"]["total_j"]
        heads = (f"Sum of {size_mb:.0f} MB", "Seconds", "CPU seconds", "Peak MB", "MB made")
        print_table([heads] + [
            (kind, f"{run.seconds:.1f}", f"{run.cpu_s:.1f}", f"{run.peak_kb / 1e3:.0f}",
             f"{(folder / f'sum.{kind}').stat().st_size / 1e6:.1f}")
            for kind, (run, _) in runs.items()])
    return not judge([
        ("Seconds to add up 1,000 hosts", max(run.seconds for run, _ in runs.values()), 60),
        ("MB of memory", max(run.peak_kb for run, _ in runs.values()) / 1e3, 200),
        ("Parts in a billion by which the sum is off", 1e9 * abs(found / joules - 1), 1),
        ("Seconds between two signs of progress",
         max(run.seconds / (1 + n_shown) for run, n_shown in runs.values()), 1)])


if __name__ == "__main__":
    sys.exit(main())
