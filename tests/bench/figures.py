"""What the benchmarks share: the meter's line, and a table of figures beside their targets."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """One line from meter.c."""

    seconds: float
    cpu_s: float
    peak_kb: float
    wakeups: float
    instructions: float
    awake_ns: float
    waking_ns: float
    spread_ns: float

    @staticmethod
    def parse(line: str) -> "Reading":
        return Reading(*map(float, line.split()))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first column is text; the others are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    for first, *rest in rows:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:]))
        print("  ".join([first.ljust(widths[0]), *cells]).rstrip())
    print(flush=True)


def judge(targets: Sequence[tuple[str, float, float]]) -> bool:
    """Prints each (what, measured, at most), and returns whether all are met."""
    print_table([("Target", "Measured", "At most", "")] + [
        (what, f"{value:.3f}", f"{most:.3f}", "met" if value <= most else "MISSED")
        for what, value, most in targets])
    return all(value <= most for _, value, most in targets)
