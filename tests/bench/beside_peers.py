#!/usr/bin/python3
"""What a sample costs pwrstat, turbostat and perf, side by side in the lab.

The time awake and the wake-ups have targets. The other limits guard today's figures.

usage: beside_peers.py [second | tenth | power | scaling]...   to measure only those parts
"""

import contextlib
import io
import re
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lab"))

from figures import Reading, Target, judge, print_table  # noqa: E402
from harness import ROOT, Boot, Guest, start  # noqa: E402

EXIT_US = 100
MSR_EXIT_NS = 0x1AC200
CORE = "--show CPU,Avg_MHz,Busy%,Bzy_MHz,TSC_MHz,CPU%c1,CPU%c6,Pkg%pc2,Pkg%pc6,PkgWatt,RAMWatt"
POWER = "-S --show PkgWatt,RAMWatt"
PERF = "perf stat -a -I 100 -e power/energy-pkg/,power/energy-ram/"
UNIT = ROOT / "scripts/fleet/pwrstat.service"
MOST_WAKEUPS = 72

# A sample that meets the kernel's tick costs more. With this added to the period, every 20 samples
# go once through the tick's 4 ms, so a figure does not depend on when its run began.
DRIFT_S = 0.0002


@dataclass(frozen=True)
class Job:
    """A monitor, watched from its tenth sample on. With no samples, a run that is counted whole."""

    name: str
    command: str
    samples: int = 0
    period_s: float = 0.1
    exit_us: int = EXIT_US

    def script(self) -> str:
        exit_ns = "".join(f"\\x{byte:02x}" for byte in struct.pack("<Q", self.exit_us * 1000))
        watch = f"--samples {10 * self.period_s + 1:.0f} {self.samples * self.period_s:.0f}"
        return (f"printf '{exit_ns}' | dd of=/dev/cpu/0/msr oflag=seek_bytes seek={MSR_EXIT_NS} "
                f"status=none; sleep 3; meter {watch if self.samples else '--lab'} "
                + self.command.replace("@", f"-i {self.period_s + DRIFT_S:g}"))


def service() -> str:
    """The unit's command, as an ordinary user who has the unit's capabilities."""
    unit: dict[str, str] = dict(re.findall(r"^(\w+)=(.*)", UNIT.read_text(), re.M))
    capabilities = unit["AmbientCapabilities"].lower().replace("cap_", "+").replace(" ", ",")
    return (f"setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps {capabilities} "
            f"--ambient-caps {capabilities} "
            + unit["ExecStart"].removeprefix("/usr/bin/").replace("$OPTIONS", "@"))


# Each command, turbostat's for the same work, and the greatest share of its time awake.
COMMANDS = {
    "pwrstat": ("pwrstat @", "turbostat", 1 / 10),
    "pwrstat --csv": ("pwrstat @ --csv", "turbostat", 1 / 7),
    "the service": (service(), "turbostat", 1 / 7),
    "pwrstat --turbostat": ("pwrstat --turbostat @", "turbostat", 1 / 5),
    "core columns": (f"pwrstat @ {CORE}", "turbostat, core columns", 1 / 6),
    "core columns as CSV": (f"pwrstat @ --csv --by cpu {CORE}", "turbostat, core columns", 1 / 5),
}

# What the kernel takes for the same wake-ups and files, with no counter read and nothing shown.
IDLE_FILES = "$CPUS/cpu*/cpuidle/state*/time"
FLOORS = {"floor: threads that only wake": "floor @",
          "floor: with the idle states' files": f"floor @ {IDLE_FILES}",
          "floor: and /proc/interrupts": f"floor @ {IDLE_FILES} /proc/interrupts"}

# By command and period: the share of turbostat's time, and the wake-ups, at which a target that is
# missed is held. They are a tenth above what is usual. pwrstat-cost(7) says why each is missed.
HELD: dict[str, dict[float, tuple[float, float]]] = {
    "pwrstat": {1: (0.134, 140), 0.1: (0.152, 0)},
    "pwrstat --csv": {1: (0.21, 140), 0.1: (0.265, 0)},
    "the service": {1: (0.228, 154), 0.1: (0.265, 83)},
    "pwrstat --turbostat": {1: (0.218, 140), 0.1: (0.285, 0)},
    "core columns": {1: (0, 114), 0.1: (0.185, 0)},
    "core columns as CSV": {1: (0, 114), 0.1: (0, 0)},
}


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


def measure(jobs: list[Job], n_cpus: int = 64) -> dict[str, Reading]:
    programs = sorted({job.command.split()[0] for job in jobs})
    idle = {exit_us: Job(f"idle {exit_us}", "sleep 120", exit_us=exit_us)
            for exit_us in {job.exit_us for job in jobs}}
    steps = {"settle": "install build/bench/{meter,floor} /tmp/bin\n"
                       "install -do 65534 /run/pwrstat\n"
                       f"files_of meter dd sleep {' '.join(programs)} | xargs cat >/dev/null\n"
                       + "".join(f"{name} --version &>/dev/null\n" for name in programs)
                       + "sleep 30",
             **{job.name: job.script() for job in [*jobs, *idle.values()]}}
    guest = start(Boot("cost", steps, smp=f"2x1x{n_cpus // 4}x2",
                       turbostat="turbostat" in programs, timeout_s=3600))
    if isinstance(guest, str):
        sys.exit(guest)
    costs = {job.name: less_idle(reading_of(job, guest), reading_of(idle[job.exit_us], guest))
             for job in jobs}
    print(f"For each sample, {jobs[0].period_s} s apart, on {n_cpus} emulated CPUs that take "
          f"{EXIT_US} us to wake:")
    print_table([("", "Wake-ups", "Any awake", "Any waking", "First to last", "Instructions",
                  "Peak memory")] + [
        (name, f"{cost.wakeups:.1f}",
         *(f"{ns / 1e6:.2f} ms" for ns in (cost.awake_ns, cost.waking_ns, cost.spread_ns)),
         f"{cost.instructions / 1e6:.3f} M", f"{cost.peak_kb / 1024:.1f} MB")
        for name, cost in costs.items()])
    return costs


def commands(period_s: float) -> Iterator[Target]:
    costs = measure([Job("turbostat", "turbostat -q @", 10, period_s),
                     Job("turbostat, core columns", f"turbostat -q @ {CORE}", 10, period_s),
                     *(Job(name, command, 40, period_s)
                       for name, (command, _, _) in COMMANDS.items()),
                     *(Job(name, command, 20, period_s) for name, command in FLOORS.items())])
    for name, (_, peer, most) in COMMANDS.items():
        held_share, held_wakeups = HELD[name][period_s]
        yield (f"{name}, {period_s} s: awake / turbostat's",
               costs[name].awake_ns / costs[peer].awake_ns, most, held_share)
        yield f"{name}, {period_s} s: wake-ups", costs[name].wakeups, MOST_WAKEUPS, held_wakeups
    for name, most in (("core columns", 0.44), ("pwrstat --turbostat", 0.39)):
        yield (f"{name}, {period_s} s: instructions / turbostat's",
               costs[name].instructions / costs[COMMANDS[name][1]].instructions, most)
    yield (f"MB of memory, {period_s} s", max(costs[name].peak_kb for name in COMMANDS) / 1024, 5.2)


def power() -> Iterator[Target]:
    """A slow wake-up is spent spinning, so instructions are compared where waking is free."""
    tools = {"turbostat": (f"turbostat -q @ {POWER}", 20), "perf": (PERF, 300),
             "pwrstat": (f"pwrstat -q @ {POWER}", 300)}
    costs = measure([
        *(Job(f"power alone: {tool}", *how) for tool, how in tools.items()),
        *(Job(f"power, waking free: {tool}", *how, exit_us=0) for tool, how in tools.items()),
        *(Job(f"start-up, waking free: {tool}", f"{tool} -n 1 -q @ {CORE}", exit_us=0)
          for tool in ("turbostat", "pwrstat"))])
    for work, peer, most in (("power", "turbostat", 1 / 50), ("power", "perf", 0.51),
                             ("start-up", "turbostat", 1 / 2)):
        ours, theirs = (costs[f"{work}, waking free: {tool}"] for tool in ("pwrstat", peer))
        yield f"{work}: instructions / {peer}'s", ours.instructions / theirs.instructions, most


def scaling() -> Iterator[Target]:
    job = Job("core columns", COMMANDS["core columns"][0], 40)
    few, many = (measure([job], n_cpus)[job.name] for n_cpus in (16, 128))
    yield "time with any CPU waking: 128 CPUs / 16", many.waking_ns / few.waking_ns, 4.2


def main() -> bool:
    parts = {"second": commands(1), "tenth": commands(0.1), "power": power(), "scaling": scaling()}
    return judge([target for name in sys.argv[1:] or parts for target in parts[name]])


if __name__ == "__main__":
    sys.exit(not main())
