#!/usr/bin/python3
"""What a sample costs pwrstat, turbostat and perf, side by side in one lab boot.

usage: beside_peers.py [WORD]   to measure only the work whose name has that word, or "scaling"
"""

import contextlib
import io
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lab"))

from figures import Reading, judge, print_table  # noqa: E402
from harness import Boot, Guest, start  # noqa: E402

EXIT_US = 100
MSR_EXIT_NS = 0x1AC200
CORE = "--show CPU,Avg_MHz,Busy%,Bzy_MHz,TSC_MHz,CPU%c1,CPU%c6,Pkg%pc2,Pkg%pc6,PkgWatt,RAMWatt"
POWER = "-S --show PkgWatt,RAMWatt"
PERF = "perf stat -a -I 100 -e power/energy-pkg/,power/energy-ram/"
Target = tuple[str, float, float]


@dataclass(frozen=True)
class Job:
    """A monitor, watched for some seconds. With none, it is a short run that is counted whole."""

    work: str
    tool: str
    command: str
    seconds: int = 0
    exit_us: int = EXIT_US

    @property
    def name(self) -> str:
        return f"{self.work}: {self.tool}"

    def script(self) -> str:
        exit_ns = "".join(f"\\x{byte:02x}" for byte in struct.pack("<Q", self.exit_us * 1000))
        how = f"--samples {self.seconds}" if self.seconds else "--lab"
        return (f"printf '{exit_ns}' | dd of=/dev/cpu/0/msr oflag=seek_bytes seek={MSR_EXIT_NS} "
                f"status=none; sleep 3; meter {how} {self.command}")


CORE_JOB = Job("core columns", "pwrstat", f"pwrstat -q -i 0.1 {CORE}", 10)
JOBS = [
    Job("core columns", "turbostat", f"turbostat -q -i 0.1 {CORE}", 3),
    CORE_JOB,
    Job("core columns", "pwrstat --csv", f"pwrstat -q -i 0.1 --csv --by cpu {CORE}", 10),
    Job("default columns", "turbostat", "turbostat -q -i 0.1", 2),
    Job("default columns", "pwrstat", "pwrstat --turbostat -q -i 0.1", 5),
    Job("power alone", "turbostat", f"turbostat -q -i 0.1 {POWER}", 2),
    Job("power alone", "perf", PERF, 30),
    Job("power alone", "pwrstat", f"pwrstat -q -i 0.1 {POWER}", 30),
    Job("power, waking free", "turbostat", f"turbostat -q -i 0.1 {POWER}", 2, 0),
    Job("power, waking free", "perf", PERF, 30, 0),
    Job("power, waking free", "pwrstat", f"pwrstat -q -i 0.1 {POWER}", 30, 0),
    Job("start-up, waking free", "turbostat", f"turbostat -n 1 -q -i 0.1 {CORE}", 0, 0),
    Job("start-up, waking free", "pwrstat", f"pwrstat -n 1 -q -i 0.1 {CORE}", 0, 0),
]

# The work, pwrstat's tool, its peer, the figure, and the greatest share of the peer's.
SHARES = [
    *(("core columns", tool, "turbostat", figure, 1 / 5)
      for tool in ("pwrstat", "pwrstat --csv") for figure in ("awake_ns", "instructions")),
    ("default columns", "pwrstat", "turbostat", "awake_ns", 1 / 3.5),
    ("default columns", "pwrstat", "turbostat", "instructions", 1 / 3),
    ("power, waking free", "pwrstat", "turbostat", "instructions", 1 / 50),
    ("power, waking free", "pwrstat", "perf", "instructions", 1 / 3),
    ("start-up, waking free", "pwrstat", "turbostat", "instructions", 1 / 2),
]


def reading_of(job: Job, guest: Guest) -> Reading:
    with contextlib.redirect_stdout(io.StringIO()):  # a guest shows each step that is asked for
        step = guest[job.name]
    if step.status:
        sys.exit(f"{job.name}: {step.stderr}")
    return Reading.parse(step.stdout)


def less_idle(run: Reading, idle: Reading) -> Reading:
    share = run.seconds / idle.seconds
    return Reading(run.seconds, run.cpu_s, run.peak_kb, run.wakeups - share * idle.wakeups,
                   run.instructions - share * idle.instructions,
                   run.awake_ns - share * idle.awake_ns, run.waking_ns - share * idle.waking_ns,
                   run.spread_ns)


def measure(jobs: list[Job], n_cpus: int) -> dict[str, Reading]:
    peers = sorted({job.tool for job in jobs} & {"turbostat", "perf"})
    idle = {exit_us: Job("idle", str(exit_us), "sleep 120", 0, exit_us)
            for exit_us in {job.exit_us for job in jobs}}
    steps = {"settle": f"install build/bench/meter /tmp/bin; warm meter dd {' '.join(peers)}\n"
                       + "".join(f"{peer} --version &>/dev/null\n" for peer in peers) + "sleep 30",
             **{job.name: job.script() for job in [*jobs, *idle.values()]}}
    guest = start(Boot("cost", steps, smp=f"2x1x{n_cpus // 4}x2", turbostat="turbostat" in peers,
                       timeout_s=3600))
    if isinstance(guest, str):
        sys.exit(guest)
    costs = {job.name: less_idle(reading_of(job, guest), reading_of(idle[job.exit_us], guest))
             for job in jobs}
    print(f"For each sample on {n_cpus} emulated CPUs that take {EXIT_US} us to wake:")
    print_table([("", "Wake-ups", "Any awake", "Any waking", "First to last", "Instructions",
                  "Peak memory")] + [
        (name, f"{cost.wakeups:.1f}",
         *(f"{ns / 1e6:.2f} ms" for ns in (cost.awake_ns, cost.waking_ns, cost.spread_ns)),
         f"{cost.instructions / 1e6:.3f} M", f"{cost.peak_kb / 1024:.1f} MB")
        for name, cost in costs.items()])
    return costs


def beside_peers(jobs: list[Job]) -> list[Target]:
    costs = measure(jobs, 64)
    ours = {name: cost for name, cost in costs.items() if "pwrstat" in name}
    return [
        *((f"{name}, wakeups", ours[name].wakeups, 70) for name in ours if "columns" in name),
        *((f"{work}: {tool} / {peer}, {figure}", getattr(costs[f"{work}: {tool}"], figure)
           / getattr(costs[f"{work}: {peer}"], figure), most)
          for work, tool, peer, figure, most in SHARES if f"{work}: {peer}" in costs),
        ("pwrstat's peak memory, MB", max(cost.peak_kb for cost in ours.values()) / 1024, 4)]


def scaling() -> list[Target]:
    few, many = (measure([CORE_JOB], n_cpus)[CORE_JOB.name] for n_cpus in (16, 128))
    return [("time with any CPU waking: 128 CPUs / 16", many.waking_ns / few.waking_ns, 2)]


def main() -> int:
    word = " ".join(sys.argv[1:])
    jobs = [job for job in JOBS if word in job.work]
    targets = beside_peers(jobs) if jobs else []
    if word in "scaling":
        targets += scaling()
    return 0 if targets and judge(targets) else 1


if __name__ == "__main__":
    sys.exit(main())
