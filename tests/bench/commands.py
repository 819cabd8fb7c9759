#!/usr/bin/python3 -B
"""Every live subcommand in every format that its help names, at the usual size and ten times it."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from figures import Reading, judge, print_table
from on_host import make_tree, write
from recordings import JobHost

PWRSTAT = Path("build/pwrstat").resolve()
METER = Path("build/bench/meter").resolve()
CPUS, PROCESSES, RUNS, HOSTS = 64, 300, 100, 16
SAMPLES = "--sysroot tree -q -i 20ms -n 50"


def formats(subcommand: str) -> list[str]:
    text = subprocess.check_output([PWRSTAT, *subcommand.split(), "--help"], text=True)
    return [name.strip() for name in re.findall(r"Formats: ([^.]+)", text)[0].split(",")]


def every_work() -> Iterator[str]:
    """top's formats are those of a run, and replay.py has the work on saved files."""
    for subcommand, rest in (("", SAMPLES), ("info", "--sysroot tree -v"),
                             ("why", "--sysroot tree -i 0.1"),
                             ("who", "--sysroot tree -q -i 0.2 -n 5 --idle-watts 0"),
                             ("bench", "--sysroot usual -q -N -r {runs} /bin/true")):
        yield from (f"{subcommand} -f {name} {rest}".strip() for name in formats(subcommand))
    yield from (f"-f {name} --by cpu {SAMPLES}" for name in ("csv", "jsonl", "prom"))
    yield f"--turbostat {SAMPLES.replace('20ms', '0.02')}"
    yield f"top {SAMPLES.replace('20ms -n 50', '0.1 -n 10')}"
    yield "--sysroot tree -q -- true"
    yield from (f"replay job/ -q -f {name}" for name in ("table", "csv", "json", "html"))


def lay_out(folder: Path, times: int) -> None:
    """A machine with processes, and a job of an hour. bench grows by its runs, not its machine."""
    make_tree(folder / "tree", times * CPUS)
    make_tree(folder / "usual", CPUS)
    for pid in range(2, 2 + times * PROCESSES):
        status = f"Name:\tp{pid}\nUid:\t0\t0\t0\t0\nvoluntary_ctxt_switches:\t1"
        for name, text in {"stat": f"{pid} (p{pid}) S 1{' 0' * 48}", "status": status,
                           f"task/{pid}/status": status, "cgroup": "0::/system.slice"}.items():
            write(folder / f"tree/proc/{pid}" / name, text)
    host = JobHost(128, 10)
    steps = [("", host.readings([0.5] * host.n_cpus))] * 360
    for index in range(times * HOSTS):
        write(folder / f"job/{index}.pwr",
              "".join(host.recording(index, times * HOSTS, steps)).strip())


def run(folder: Path, work: str) -> Reading:
    """The best of three, since other work on the machine can only add. Each has a terminal."""
    line = (f"stty rows 50 cols 200; TERM=xterm-256color LC_ALL=C.UTF-8 "
            f"{METER} sh -c 'exec {PWRSTAT} {work} >/dev/tty' >reading")
    runs = []
    for _ in range(3):
        subprocess.run(["script", "-qec", line, "/dev/null"], cwd=folder, check=True,
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        runs.append(Reading.parse((folder / "reading").read_text()))
    return min(runs, key=lambda reading: reading.cpu_s)


def main() -> bool:
    runs: dict[str, list[Reading]] = {work: [] for work in every_work()}
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            lay_out(Path(folder), times)
            for work, readings in runs.items():
                readings.append(run(Path(folder), work.format(runs=times * RUNS)))
    print(f"The usual size is {CPUS} CPUs, {PROCESSES} processes, {RUNS} runs or {HOSTS} hosts.")
    print_table([("pwrstat", "Usual", "Memory", "Ten times", "Memory")] + [
        (re.sub(r" ?(--sysroot \w+|-q)", "", work.format(runs="N")).strip(),
         *(cell for reading in readings
           for cell in (f"{1e3 * reading.cpu_s:.0f} ms", f"{reading.peak_kb / 1e3:.1f} MB")))
        for work, readings in runs.items()])
    return judge([
        *((f"time for ten times the size: {name}", max(
            large.cpu_s / usual.cpu_s for work, (usual, large) in runs.items()
            if work.startswith(("info", "why")) == (name == "info and why")), most)
          for name, most in (("info and why", 11), ("the rest", 15))),
        ("MB of memory", max(large.peak_kb for _, large in runs.values()) / 1e3, 50)])


if __name__ == "__main__":
    sys.exit(not main())
