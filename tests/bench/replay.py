#!/usr/bin/python3
"""Speed and memory of pwrstat replay, and the size of a day's report, on this machine."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from figures import Reading, judge, print_table
from recordings import Server

DAY_S = 86400
RUNS = ((600, "--csv"), (6000, "--csv"), (600, "--csv --by cpu"), (600, "-f table"),
        (1500, "-f html"))


def replay(lines: Iterable[str], *options: str) -> Reading:
    """The recording comes through a pipe, so that it takes no room on a disk."""
    reading, writing = os.pipe()
    command = ["build/bench/meter", "build/pwrstat", "replay", "-q", f"/dev/fd/{reading}"]
    with subprocess.Popen([*command, *options], pass_fds=[reading], stdout=subprocess.PIPE,
                          text=True) as meter:
        os.close(reading)
        with open(writing, "w") as pipe:
            pipe.writelines(lines)
        return Reading.parse(meter.communicate()[0])


def main() -> int:
    runs = {(length_s, options): replay(Server(64).restless(length_s, 1, skew_ns=50000),
                                        *options.split()) for length_s, options in RUNS}
    print_table([("Replay of 64 CPUs at 1 s", "Times real time, by CPU time", "Peak MB")] + [
        (f"{length_s} s, {options}", f"{length_s / run.cpu_s:.0f}", f"{run.peak_kb / 1e3:.1f}")
        for (length_s, options), run in runs.items()])
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "day.html")
        day = replay(Server(256, idle_states=()).restless(DAY_S, 256), "-o", str(report))
        return not judge([
            ("CPU ms for each second replayed",
             max(1e3 * run.cpu_s / length_s for (length_s, _), run in runs.items()), 2),
            ("MB of memory", max(run.peak_kb for run in runs.values()) / 1e3, 50),
            ("MB of a report of a day on 256 CPUs", report.stat().st_size / 1e6, 3),
            ("MB of memory to make it", day.peak_kb / 1e3, 50)])


if __name__ == "__main__":
    sys.exit(main())
