#!/usr/bin/python3
"""What a sample costs pwrstat, turbostat, perf and a floor, side by side in one lab boot.

usage: beside_peers.py [WORD]   to measure only the work whose name has that word
"""

import contextlib
import io
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lab"))

from figures import Reading, judge, print_table  # noqa: E402
from harness import Boot, Guest, start  # noqa: E402

CPUS = range(64)
PACKAGE_CPUS = (0, 32)
FEW = 2
CORE = "CPU,Avg_MHz,Busy%,Bzy_MHz,TSC_MHz,CPU%c1,CPU%c6,Pkg%pc2,Pkg%pc6,PkgWatt,RAMWatt"
POWER = "-S --show PkgWatt,RAMWatt"
PMU_TYPES = """for pmu in power cstate_pkg cstate_core msr; do
    declare "$pmu=$(</sys/bus/event_source/devices/$pmu/type)"; done"""


def groups(cpus: range | tuple[int, ...], events: str) -> list[str]:
    return [f"{cpu}:{events}" for cpu in cpus]


def cpu_groups(msr_events: str) -> list[str]:
    return groups(CPUS[::2], f"$cstate_core/2,{msr_events}") + groups(CPUS[1::2], msr_events)


POWER_READS = groups(PACKAGE_CPUS, "$power/2,$power/3")
PACKAGE_READS = POWER_READS + groups(PACKAGE_CPUS, "$cstate_pkg/0,$cstate_pkg/2")
CORE_READS = PACKAGE_READS + cpu_groups("$msr/0,$msr/1,$msr/2")
DEFAULT_READS = [
    *PACKAGE_READS, *cpu_groups("$msr/0,$msr/1,$msr/2,$msr/4"), *groups(CPUS, "0/1,0/2,0/3"),
    *(f"/dev/cpu/{cpu}/msr@0x19c" for cpu in CPUS[::2]),
    *(f"/dev/cpu/{cpu}/msr@{msr}" for cpu in PACKAGE_CPUS for msr in (0x1B1, 0x613, 0x61B)),
    "/proc/interrupts", "$CPUS/cpu*/cpuidle/state*/time",
    "$CPUS/cpu*[02468]/thermal_throttle/core_throttle_count"]


@dataclass(frozen=True)
class Job:
    """A command that takes @ samples. Light ones need many, to stand out from an idle kernel."""

    work: str
    tool: str
    command: str
    many: int = 42
    repeats: int = 3

    @property
    def name(self) -> str:
        return f"{self.work}: {self.tool}"

    def script(self) -> str:
        few, many = (self.command.replace(" @ ", f" {n} ") for n in (FEW, self.many))
        twelve = self.command.replace(" @ ", f" {FEW + 10} ")
        return "\n".join([
            PMU_TYPES, *[f"meter --lab {few}; meter --lab {many}"] * self.repeats,
            *(f"strace -o /tmp/calls {run} &>/dev/null </dev/null; wc -l </tmp/calls"
              for run in (few, twelve))])


JOBS = [
    Job("core columns", "turbostat", f"turbostat -n @ -q -i 0.1 --show {CORE}", repeats=1),
    Job("core columns", "floor", f"floor @ {' '.join(CORE_READS)}", 102),
    Job("core columns", "pwrstat", f"pwrstat -n @ -q -i 0.1 --show {CORE}", 102),
    Job("core columns", "pwrstat --csv", f"pwrstat -n @ -q -i 0.1 --csv --by cpu -s {CORE}", 102),
    Job("default columns", "turbostat", "turbostat -n @ -q -i 0.1", 22, 1),
    Job("default columns", "floor", f"floor @ {' '.join(DEFAULT_READS)}", repeats=1),
    Job("default columns", "pwrstat", "pwrstat --turbostat -n @ -q -i 0.1", repeats=1),
    Job("power alone", "turbostat", f"turbostat -n @ -q -i 0.1 {POWER}", repeats=1),
    Job("power alone", "perf", "perf stat --interval-count @ -a -I 100 "
        "-e power/energy-pkg/,power/energy-ram/", 202),
    Job("power alone", "floor", f"floor @ {' '.join(POWER_READS)}", 202),
    Job("power alone", "pwrstat", f"pwrstat -n @ -q -i 0.1 {POWER}", 202),
]


@dataclass(frozen=True)
class Cost:
    instructions: float
    wakeups: float
    calls: float
    startup: float
    peak_kb: float


def cost_of(job: Job, guest: Guest, idle: Reading) -> Cost:
    """The difference between many samples and few, less what an idle machine does meanwhile."""
    step = guest[job.name]
    if step.stderr:
        sys.exit(f"{job.name}: {step.stderr}")
    *lines, few_calls, more_calls = step.stdout.splitlines()
    runs = list(map(Reading.parse, lines))

    def own(run: Reading, field: str) -> float:
        return float(getattr(run, field) - getattr(idle, field) * run.seconds / idle.seconds)

    def each(field: str) -> float:
        return statistics.median((own(many, field) - own(few, field)) / (job.many - FEW)
                                 for few, many in zip(runs[::2], runs[1::2]))

    startup = statistics.median(own(few, "instructions") for few in runs[::2])
    return Cost(each("instructions"), each("wakeups"), (int(more_calls) - int(few_calls)) / 10,
                startup - FEW * each("instructions"), max(run.peak_kb for run in runs))


def measure(jobs: list[Job]) -> dict[str, Cost]:
    settle = "install build/bench/* /tmp/bin; warm turbostat perf strace meter; sleep 30"
    steps = {"settle": settle, **{job.name: job.script() for job in jobs},
             "idle": "meter --lab sleep 60"}
    guest = start(Boot("cost", steps, smp="2x1x16x2", turbostat=True, timeout_s=3600))
    if isinstance(guest, str):
        sys.exit(guest)
    with contextlib.redirect_stdout(io.StringIO()):  # a guest shows each step that is asked for
        idle = Reading.parse(guest["idle"].stdout)
        return {job.name: cost_of(job, guest, idle) for job in jobs}


def targets(costs: dict[str, Cost]) -> list[tuple[str, float, float]]:
    shares = [("core columns", "pwrstat", "turbostat", 1 / 7),
              ("core columns", "pwrstat", "floor", 2),
              ("core columns", "pwrstat --csv", "turbostat", 1 / 7),
              ("default columns", "pwrstat", "turbostat", 1 / 3.5),
              ("power alone", "pwrstat", "turbostat", 1 / 50),
              ("power alone", "pwrstat", "perf", 1 / 3)]
    found = [(f"{work}: {ours} / {peer}",
              costs[f"{work}: {ours}"].instructions / costs[f"{work}: {peer}"].instructions, most)
             for work, ours, peer, most in shares if f"{work}: {peer}" in costs]
    if "core columns: pwrstat" in costs:
        found.append(("start-up, core columns: pwrstat / turbostat",
                      costs["core columns: pwrstat"].startup
                      / costs["core columns: turbostat"].startup, 1 / 2))
    peak_kb = max(cost.peak_kb for name, cost in costs.items() if "pwrstat" in name)
    return [*found, ("pwrstat's peak memory, MB", peak_kb / 1024, 4)]


def main() -> int:
    costs = measure([job for job in JOBS if " ".join(sys.argv[1:]) in job.work])
    print("For each sample on 64 emulated CPUs, the whole machine, kernel included:")
    print_table([("", "Instructions", "Wake-ups", "System calls", "Start-up", "Peak memory")] + [
        (name, f"{cost.instructions / 1e6:.3f} M", f"{cost.wakeups:.1f}", f"{cost.calls:.0f}",
         f"{cost.startup / 1e6:.1f} M", f"{cost.peak_kb / 1024:.1f} MB")
        for name, cost in costs.items()])
    return 0 if judge(targets(costs)) else 1


if __name__ == "__main__":
    sys.exit(main())
