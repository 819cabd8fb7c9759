"""What pwrstat's log must hold on a lab machine, worked out from the machine's description."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from statistics import fmean
from typing import Any

from harness import Row
from machine import Machine

TOLERANCE = 0.005
TOLERANCE_POINTS = 0.2
DOMAINS = ("pkg", "cores", "gpu", "ram", "psys")
DEEP_CORE_STATES = ("c3", "c6", "c7")
PACKAGE_STATES = (2, 3, 6, 7, 8, 9, 10)
IDS = ("package", "core", "cpu")

Unit = dict[str, Any]
Figures = dict[str, float]


@dataclass(frozen=True)
class Cell:
    """A value in the log, beside the true one."""

    key: str
    where: str
    shown: float
    true: float

    def error(self) -> float:
        """In points for a percentage, else as a fraction of the truth."""
        off = abs(self.shown - self.true)
        return off if self.key.endswith("_pct") or not self.true else off / self.true

    def is_right(self, slack: float = 1) -> bool:
        if self.key == "smi":
            return abs(self.shown - self.true) <= 1
        tolerance = TOLERANCE_POINTS if self.key.endswith("_pct") else TOLERANCE
        return self.error() <= slack * tolerance

    def __str__(self) -> str:
        return f"{self.where}: {self.key} is {self.shown:g}, not {self.true:g}"


def samples(rows: Sequence[Row]) -> list[list[Row]]:
    return [list(group) for _, group in itertools.groupby(rows, itemgetter("elapsed_s"))]


def place(row: Row) -> str:
    return " ".join(f"{key} {row[key]:g}" for key in ("elapsed_s", *IDS) if key in row)


def busy_mhz(cpu: Unit) -> float:
    return float(cpu["mhz"] * cpu["busy"] / 100)


class Truth:
    """Judges rows at any --by level. Columns that follow the guest's real load are not judged."""

    def __init__(self, machine: Machine, offline: Collection[int] | None = None) -> None:
        self.machine = machine
        self.units = machine.truth()
        gone = self.units["offline"] if offline is None else offline
        self.online = [n for n in range(machine.n_cpus) if n not in gone]

    def ids(self, cpu: int) -> dict[str, int]:
        package, within = divmod(cpu, self.machine.cpus_per_die * self.machine.dies)
        return {"package": package, "core": within // self.machine.threads, "cpu": cpu}

    def members(self, row: Row, ids: Sequence[str] = IDS) -> list[int]:
        """The online CPUs that share these ids with the row."""
        return [n for n in self.online
                if all(self.ids(n)[key] == row[key] for key in ids if key in row)]

    def _holding(self, scope: str, cpus: Collection[int]) -> list[Unit]:
        return [unit for unit in self.units[scope] if set(unit["cpus"]) & set(cpus)]

    def _c1(self, cpu: Unit) -> float:
        [core] = self._holding("core", cpu["cpus"])
        deeper = sum(core.get(state, 0) for state in DEEP_CORE_STATES)
        return float(core.get("c1", max(0, 100 - cpu["busy"] - deeper)))

    def _cpu_figures(self, members: Collection[int], seconds: float) -> Figures:
        cpus = self._holding("cpu", members)
        cycles, busy = sum(map(busy_mhz, cpus)), sum(cpu["busy"] / 100 for cpu in cpus)
        base = self.units["tsc_mhz"]
        figures = {"avg_mhz": cycles / len(cpus), "busy_pct": 100 * busy / len(cpus),
                   "bzy_mhz": cycles / busy, "tsc_mhz": base, "turbo_ratio": cycles / busy / base,
                   "core_c1_pct": fmean(map(self._c1, cpus))}
        if self.machine.intel:
            figures["smi"] = self.machine.spec.get("smi_per_second", 0) * seconds
            figures["ipc"] = sum(busy_mhz(cpu) * cpu["ipc"] for cpu in cpus) / cycles
            figures["scalability_pct"] = sum(
                busy_mhz(cpu) * cpu.get("scalability", 100) for cpu in cpus) / cycles
        return figures

    def _core_figures(self, members: Collection[int], seconds: float) -> Figures:
        cores = self._holding("core", members)
        if not self.machine.intel:
            watts = sum(core["watts"] for core in cores)
            return {"cores_w": watts, "cores_j": watts * seconds}
        figures = {f"core_{state}_pct": fmean(core.get(state, 0) for core in cores)
                   for state in DEEP_CORE_STATES}
        return figures | {"core_temp_c": max(core["temp"] for core in cores)}

    def _package_figures(self, members: Collection[int], seconds: float) -> Figures:
        dies = self._holding("die", members)
        figures: Figures = {}
        for domain in DOMAINS if self.machine.intel else ["pkg"]:
            watts = sum(die.get(f"{domain}_watts", 0) for die in dies)
            figures |= {f"{domain}_w": watts, f"{domain}_j": watts * seconds}
        if not self.machine.intel:
            return figures
        for n in PACKAGE_STATES:
            figures[f"pkg_c{n}_pct"] = fmean(die.get(f"pc{n}", 0) for die in dies)
        for name in ("pkg_throttled", "ram_throttled"):
            figures[f"{name}_pct"] = fmean(die.get(name, 0) for die in dies)
        mips = sum(busy_mhz(cpu) * cpu["ipc"] for cpu in self._holding("cpu", members))
        limit_watts = self.machine.spec["pl1_watts"] * len(dies)
        return figures | {"pkg_temp_c": max(die["temp"] for die in dies),
                          "pkg_limit_pct": 100 * figures["pkg_w"] / limit_watts,
                          "nj_per_instruction": 1000 * figures["pkg_w"] / mips}

    def _scopes(self, row: Row) -> Iterator[tuple[list[int], Figures]]:
        """The row's figures at each scope, with the CPUs that they cover."""
        for ids, figures in ((IDS, self._cpu_figures), (IDS[:2], self._core_figures),
                             (IDS[:1], self._package_figures)):
            if members := self.members(row, ids):
                yield members, figures(members, row["interval_s"])

    def system(self, seconds: float = 1) -> Figures:
        return {key: value for _, figures in self._scopes({"interval_s": seconds})
                for key, value in figures.items()}

    def described(self) -> set[str]:
        """The keys that the machine has figures for. Others may be absent, or else must be 0."""
        keys = {key for key, value in self.system().items() if value}
        return keys if self.machine.intel else keys - {"turbo_ratio", "core_c1_pct"}

    def cells(self, rows: Sequence[Row]) -> list[Cell]:
        return [Cell(key, place(row), row[key], true)
                for row in rows for _, figures in self._scopes(row)
                for key, true in figures.items() if row.get(key) is not None]

    def wrong(self, rows: Sequence[Row]) -> list[str]:
        cells = self.cells(rows)
        assert cells, "there is no value to judge"
        return [str(cell) for cell in cells if not cell.is_right()]

    def _is_first(self, row: Row, members: list[int]) -> bool:
        return members[0] in self.members(row)

    def missing(self, rows: Sequence[Row], keys: Collection[str]) -> list[str]:
        """Empty cells under these keys, and online CPUs that no row of a sample covers."""
        assert rows and set(keys) <= self.system().keys()
        gaps = [f"{place(row)}: {key} is missing"
                for row in rows for members, figures in self._scopes(row)
                for key in figures.keys() & keys
                if self._is_first(row, members) and row.get(key) is None]
        for sample in samples(rows):
            if sorted(n for row in sample for n in self.members(row)) != self.online:
                gaps.append(f"{place(sample[0])}: the rows do not cover each CPU once")
        return sorted(gaps)

    def repeated(self, rows: Sequence[Row]) -> list[str]:
        """Values of a core or package that stand on another row than its first."""
        return [f"{place(row)}: {key} is repeated"
                for row in rows for members, figures in self._scopes(row) for key in figures
                if not self._is_first(row, members) and row.get(key) is not None]
