"""Writes made-up recordings from man/pwrstat.5 alone, for runs too long or too large to make."""

import itertools
import json
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

NS_PER_S = 10**9
EPOCH_NS = 1_900_000_000 * NS_PER_S
TSC_HZ = 2_400_000_000
STATES = ("POLL", "C1", "C1E", "C6")

# For each name, variant, kind, scope and scale, the values of one second.
Counts = dict[tuple[str, str, str, str, float], list[float]]


def line(record: dict[str, Any]) -> str:
    return json.dumps(record, separators=(",", ":")) + "\n"


def repeat(path: Path, n_intervals: int) -> Iterator[str]:
    """A real recording's intervals again and again, each a second long, with all its CPUs."""
    header, *records = map(json.loads, path.read_text().splitlines())
    first = max((at for at, record in enumerate(records) if record["type"] == "cpus"), default=0)
    rest = itertools.cycle(record for record in records[first:] if record["type"] != "end")
    second = 1
    yield line({key: value for key, value in header.items() if key != "check"})
    while second <= n_intervals:
        record = {key: value for key, value in next(rest).items() if key != "check"}
        if record["type"] != "cpus" or second == 1:
            yield line(record | {"end_ns": str(second * NS_PER_S), "length_ns": str(NS_PER_S)})
        second += record["type"] == "interval"


@dataclass
class Server:
    """Two packages, with two threads to a core. Its load is one share from 0 to 1 for each CPU."""

    n_cpus: int
    period_s: int = 1
    idle_states: Sequence[str] = STATES
    name: ClassVar[str] = "Made-up server"

    def counts(self, load: Sequence[float]) -> Counts:
        half = self.n_cpus // 2
        cores = [max(load[cpu:cpu + 2]) for cpu in range(0, self.n_cpus, 2)]
        packages = [sum(load[:half]) / half, sum(load[half:]) / half]
        counts = {
            ("tsc", "", "delta", "cpu", 1.0): [TSC_HZ * 1.0 for _ in load],
            ("reference_tsc", "", "delta", "system", 1.0): [TSC_HZ * 1.0],
            ("mperf", "", "delta", "cpu", 1.0): [TSC_HZ * busy for busy in load],
            ("aperf", "", "delta", "cpu", 1.0): [(3.7e9 - 8e8 * busy) * busy for busy in load],
            ("core_c6", "", "delta", "core", 1.0): [0.8 * TSC_HZ * (1 - busy) for busy in cores],
            ("core_temp", "", "peak", "core", 1.0): [38 + 45 * busy for busy in cores],
            ("pkg_temp", "", "peak", "package", 1.0): [44 + 45 * busy for busy in packages],
            ("pkg_energy", "", "delta", "package", 1e-6): [4e7 + 11e7 * busy for busy in packages],
            ("ram_energy", "", "delta", "package", 1e-6): [6e6 + 2e7 * busy for busy in packages],
            ("pkg_limit", "", "mean", "package", 1e-6): [15e7, 15e7],
        }
        for name, share in (("pkg_c2", 0.2), ("pkg_c6", 0.5)):
            counts[name, "", "delta", "package", 1.0] = [
                share * TSC_HZ * (1 - busy)**4 for busy in packages]
        for name, most in (("instructions", 5e9), ("pperf", 2e9), ("irq", 4e3), ("nmi", 1),
                           ("smi", 0), ("busy_time", 100)) if self.idle_states else ():
            counts[name, "", "delta", "cpu", 1.0] = [most * busy for busy in load]
        for state in self.idle_states:
            for name, most in (("time", 2e5), ("usage", 900), ("above", 90), ("below", 90)):
                counts[f"state_{name}", state, "delta", "cpu", 1e-6 if name == "time" else 1.0] = [
                    most * (1 - busy) for busy in load]
        return counts

    def units(self) -> dict[str, Any]:
        half = self.n_cpus // 2
        return {"cpus": [
            {"cpu": cpu, "kind": "plain", "base_khz": 0,
             "core": [cpu // 2, cpu % half // 2, cpu % half // 2], "module": [cpu // 2, 0, 0],
             "die": [cpu // half, 0, 0], "package": [cpu // half] * 3}
            for cpu in range(self.n_cpus)]}

    def header(self, phases: bool = False) -> str:
        processor = {"name": self.name, "vendor": "", "maker": "other", "family": 0,
                     "model": 0, "stepping": 0, "base_mhz": 0, "max_mhz": 0, "features": []}
        counters = [{"name": name, "variant": variant, "recorded": True, "kind": kind,
                     "scope": scope, "scale": scale, "source": "made up"}
                    for name, variant, kind, scope, scale in self.counts([0] * self.n_cpus)]
        return line({"type": "header", "format": "pwrstat", "version": 1, "phases": phases,
                     "period_ns": str(self.period_s * NS_PER_S), "start_ns": "0",
                     "machine": {"processor": processor, "possible_cpus": self.n_cpus,
                                 **self.units()}, "counters": counters})

    def readings(self, load: Sequence[float], skew_ns: int = 0) -> str:
        """The end of an interval's line. Each reading's time is off by up to skew_ns."""
        jitter = random.Random(1)
        values = [[round(value * (self.period_s if kind == "delta" else 1)) for value in row]
                  for (_, _, kind, _, _), row in self.counts(load).items()]
        skews = [[jitter.randint(-skew_ns, skew_ns) for _ in row] if skew_ns else 0
                 for row in values]
        return line({"values": values, "skews_ns": skews})[1:]

    def interval(self, index: int, readings: str, phase: str = "") -> str:
        end_ns = (index + 1) * self.period_s * NS_PER_S
        return line({"type": "interval", "epoch_ns": str(EPOCH_NS + end_ns), "end_ns": str(end_ns),
                     "length_ns": str(self.period_s * NS_PER_S), "phase": phase}
                    )[:-2] + "," + readings

    def restless(self, n_intervals: int, hold: int, skew_ns: int = 0) -> Iterator[str]:
        """A run whose load jumps at random every `hold` intervals: the hardest to chart."""
        dice = random.Random(0)
        pool = [self.readings([dice.random() for _ in range(self.n_cpus)], skew_ns)
                for _ in range(37)]
        yield self.header()
        for index in range(n_intervals):
            yield self.interval(index, pool[index // hold % len(pool)])


class GpuServer(Server):
    """Each of eight GPUs draws 100 W, plus 600 W times the load of the CPU of its number."""

    def counts(self, load: Sequence[float]) -> Counts:
        return super().counts(load) | {
            (f"device_{name}", "", kind, "device", scale): [
                (idle + rise * busy) / scale for busy in load[:8]]
            for name, kind, scale, idle, rise in (
                ("energy", "delta", 1e-3, 100, 600), ("limit", "mean", 1.0, 700, 0),
                ("busy", "mean", 0.01, 0, 1), ("frequency", "mean", 1e6, 12e8, 7e8),
                ("temp", "peak", 1.0, 35, 45))}

    def units(self) -> dict[str, Any]:
        return super().units() | {"devices": [
            {"kind": "gpu", "name": "Made-up accelerator 80GB", "bus": f"0000:{gpu + 1}b:00.0",
             "source": "made up", "in_dgpu": True, "in_meter": False, "in_total": True,
             "covers_cpus": False, "watched": True, "integrated": False, "step_ns": "0"}
            for gpu in range(8)]}


@dataclass
class JobHost(GpuServer):
    """What -o DIR/ records of such a server: its energy alone. It has four of the job's ranks."""

    def counts(self, load: Sequence[float]) -> Counts:
        return {key: row for key, row in super().counts(load).items() if "energy" in key[0]}

    def recording(self, index: int, n_hosts: int, steps: Iterable[tuple[str, str]],
                  late_s: float = 0, ends: bool = True, **launch: Any) -> Iterator[str]:
        """The host nodeINDEX. Each step is a phase and the result of readings()."""
        epoch_ns, end_ns = EPOCH_NS + round(late_s * NS_PER_S), 0
        yield line(json.loads(self.header(phases=True)) | {
            "host": f"node{index:04}", "boot_id": f"boot-{index}", "command": ["./train"],
            "job": {"launcher": "Slurm", "allocation": "7", "restarts": 0, "step": "0",
                    "ranks": 4 * n_hosts, "local_ranks": 4,
                    "nodes": f"node[0000-{n_hosts - 1:04}]"} | launch})
        for phase, readings in steps:
            end_ns += self.period_s * NS_PER_S
            yield (f'{{"type":"interval","epoch_ns":"{epoch_ns + end_ns}","end_ns":"{end_ns}",'
                   f'"length_ns":"{self.period_s * NS_PER_S}","phase":"{phase}",{readings}')
        if ends:
            yield line({"type": "end", "epoch_ns": str(epoch_ns + end_ns), "end_ns": str(end_ns),
                        "own_cpu_ns": "0", "exit_status": 0})
