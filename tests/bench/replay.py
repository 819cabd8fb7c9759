#!/usr/bin/python3 -B
"""The work on saved files, on this machine: beside Python's json.loads, and at two sizes."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from commands import formats
from figures import Reading, Target, judge, print_table
from recordings import GpuServer, Server, repeat

PWRSTAT = Path("build/pwrstat").resolve()
METER = Path("build/bench/meter").resolve()
HOUR_S, DAY_S = 3600, 86400

# Each is given a recording, or the logs that were made of it. top plays a file no faster than the
# eye can follow, but shows a pipe as fast as it can, and reads its way to --from.
CSV, REPORT, COMPARE = "replay {pwr} --csv", "replay {pwr} -f html", "compare {pwr} {pwr}"
TOP_FROM, TOP_PIPE = "top {pwr} --from {last} -n 1", "top - -n {count} <{pwr}"
EVERY_WORK = [
    *(f"replay {{pwr}} -f {name}" for name in formats("replay")),
    *(f"replay {{pwr}} -f {name} --by cpu" for name in ("csv", "jsonl", "prom")),
    "replay {pwr} -o copy.pwr.zst", TOP_FROM, TOP_PIPE,
    *(f"{COMPARE} -f {name}" for name in formats("compare")),
    *(f"compare {log} {log}" for log in ("all.csv", "all.jsonl", "cpus.csv", "cpus.jsonl"))]


def run(folder: Path, work: str, count: int, recording: str = "run.pwr") -> Reading:
    """The best of three, since other work on the machine can only add."""
    words, _, piped = work.format(pwr=recording, count=count, last=count - 1).partition("<")
    line = f"{METER} {PWRSTAT} {words} -q"
    if words.startswith("top"):
        # The meter discards the output, so a shell gives the pipe and the terminal back.
        line = (f"stty rows 50 cols 200; cat {piped or '/dev/null'} | TERM=xterm-256color "
                f"LC_ALL=C.UTF-8 {METER} sh -c 'exec {PWRSTAT} {words} -q <&3 >/dev/tty' 3<&0")
    runs = []
    for _ in range(3):
        subprocess.run(["script", "-qec", f"{line} >reading", "/dev/null"], cwd=folder, check=True,
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        runs.append(Reading.parse((folder / "reading").read_text()))
    return min(runs, key=lambda reading: reading.cpu_s)


def record(folder: Path, lines: Iterable[str], *options: str) -> None:
    """pwrstat writes them anew, so that they have its checksums and its compression."""
    with subprocess.Popen([PWRSTAT, "replay", "-q", "-", *options], cwd=folder, text=True,
                          stdin=subprocess.PIPE) as replay:
        assert replay.stdin
        replay.stdin.writelines(lines)


def python_s(path: Path) -> float:
    lines, times = path.read_text().splitlines(), []
    for _ in range(3):
        start = time.process_time()
        for line in lines:
            json.loads(line)
        times.append(time.process_time() - start)
    return min(times)


def beside_python(folder: Path) -> list[Target]:
    """The target is a half. Shorter lines do not reach it, and are held at today's figures."""
    works = {"--csv": CSV, "report": REPORT, "compare": COMPARE, "top --from": TOP_FROM,
             "top -": TOP_PIPE}
    samples = Path("tests/cli")
    recordings = [
        ("128 CPUs", HOUR_S, Server(128).restless(HOUR_S, 1, skew_ns=50000), 0.5),
        ("16 CPUs and 8 GPUs", 3 * HOUR_S, GpuServer(16).restless(3 * HOUR_S, 1, 50000), 0.65),
        ("the lab's 8 CPUs", 5 * HOUR_S, repeat(samples / "version1.pwr", 5 * HOUR_S), 0.8),
        ("who", DAY_S, repeat(samples / "who.pwr", DAY_S), 1.0)]
    rows = [("CPU time, against json.loads", "Python", *works)]
    targets: list[Target] = []
    for name, count, lines, held_at in recordings:
        record(folder, lines, "-o", "run.pwr", "-o", "run.pwr.zst")
        for file, kind in (("run.pwr", "plain"), ("run.pwr.zst", "compressed")):
            peer_s = python_s(folder / "run.pwr")
            parts = [run(folder, work + " -s PkgWatt" * (name == "who" and work == REPORT), count,
                         file).cpu_s / peer_s / work.count("{pwr}")
                     for work in works.values()]
            rows.append((f"{count // HOUR_S} h of {name}, {kind}", f"{peer_s:.2f} s",
                         *(f"{part:.2f}" for part in parts)))
            targets.append((f"{name}, {kind}: the slowest, against json.loads", max(parts), 0.5,
                            held_at))
    print_table(rows)
    return targets


def at_two_sizes(folder: Path) -> list[Target]:
    runs: dict[str, list[Reading]] = {work: [] for work in EVERY_WORK}
    for count in (600, 6000):
        record(folder, Server(64).restless(count, 1, skew_ns=50000), "-o", "run.pwr")
        for logs in ("-o all.csv -o all.jsonl", "-o cpus.csv -o cpus.jsonl --by cpu"):
            subprocess.run([PWRSTAT, "replay", "-q", "run.pwr", *logs.split()], cwd=folder,
                           check=True)
        for work, readings in runs.items():
            readings.append(run(folder, work, count))
    print_table([("64 CPUs", "600 s", "Memory", "6000 s", "Memory")] + [
        (work.format(pwr="run.pwr", count="N", last="LAST"),
         *(cell for reading in readings
           for cell in (f"{1e3 * reading.cpu_s:.0f} ms", f"{reading.peak_kb / 1e3:.1f} MB")))
        for work, readings in runs.items()])
    return [("time for ten times the intervals",
             max(long.cpu_s / short.cpu_s for short, long in runs.values()), 13),
            ("MB of memory", max(long.peak_kb for _, long in runs.values()) / 1e3, 50)]


def report_of_a_day(folder: Path) -> list[Target]:
    record(folder, Server(256, idle_states=()).restless(DAY_S, 256), "-o", "run.pwr.zst")
    day = run(folder, "replay {pwr} -o day.html", DAY_S, "run.pwr.zst")
    return [("MB of a report of a day on 256 CPUs", (folder / "day.html").stat().st_size / 1e6, 3),
            ("MB of memory to make it", day.peak_kb / 1e3, 50)]


def main() -> bool:
    targets = []
    for part in (beside_python, at_two_sizes, report_of_a_day):
        with tempfile.TemporaryDirectory() as folder:
            targets += part(Path(folder))
    return judge(targets)


if __name__ == "__main__":
    sys.exit(not main())
