"""What the benchmarks share: the meter's line, and a table of figures beside their targets."""

from collections.abc import Sequence
from dataclasses import dataclass

# What, measured, and at most. One that is known to be missed adds the figure that it is held at.
Target = tuple[str, float, float] | tuple[str, float, float, float]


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


def judge(targets: Sequence[Target]) -> bool:
    """Prints each, and returns whether there is no new miss."""
    def verdict(value: float, most: float, held_at: float = 0) -> str:
        return ("met" if value <= most else f"missed as before, held at {held_at:.3f}"
                if value <= held_at else "MISSED")

    rows = [(what, f"{figures[0]:.3f}", f"{figures[1]:.3f}", verdict(*figures))
            for what, *figures in targets]
    print_table([("Target", "Measured", "At most", ""), *rows])
    return all(row[-1] != "MISSED" for row in rows)
