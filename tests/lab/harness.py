"""Lets many small tests share one boot: a Boot names shell steps, a Guest holds their results."""

import csv
import functools
import io
import shlex
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pytest

import cache
import emulator

ROOT = cache.HERE.parents[1]
Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Boot(emulator.Setup):
    """A machine, and bash scripts to run on it in order. steps.bash says what they start with."""

    name: str
    steps: Mapping[str, str]
    slow: bool = False
    in_memory: Sequence[str] | None = None

    def marks(self) -> list[pytest.MarkDecorator]:
        marks = [pytest.mark.xdist_group(self.name)]
        if self.slow:
            marks.append(pytest.mark.slow)
        if self.turbostat or self.kernel not in cache.STABLE_KERNELS:
            marks.append(pytest.mark.unstable)
        return marks

    def script(self) -> str:
        steps = [shlex.join(["step", str(n), *step]) for n, step in enumerate(self.steps.items())]
        root = [] if self.in_memory is None else ["in_memory", *self.in_memory]
        return "\n".join([". tests/lab/steps.bash", shlex.join(root), *steps, "send_results"])


def on(*boots: Boot) -> pytest.MarkDecorator:
    """Runs a test, or as `pytestmark` a module, once for each boot, given as `guest`."""
    cases = [pytest.param(boot, id=boot.name, marks=boot.marks()) for boot in boots]
    return pytest.mark.parametrize("guest", cases, indirect=True)


def cell(text: str) -> float | str | None:
    try:
        return float(text)
    except ValueError:
        return text or None


def parse_csv(text: str) -> list[Row]:
    """Numbers become floats and empty cells None. Rows of unequal length are an error."""
    assert text, "there is no CSV"
    header, *lines = csv.reader(io.StringIO(text))
    return [dict(zip(header, map(cell, line), strict=True)) for line in lines]


@dataclass(frozen=True, repr=False)
class Step:
    """What a step printed, its status, and the files that it left in $OUT."""

    stdout: str
    stderr: str
    status: int
    files: Mapping[str, str]

    def rows(self, file: str | None = None) -> list[Row]:
        """The CSV that a successful step printed, or left in a file."""
        assert self.status == 0, self.stderr
        return parse_csv(self.files[file] if file else self.stdout)


class Guest:
    """A finished boot. `guest["name"]` is a step; a failing test shows those that it asked for."""

    def __init__(self, boot: Boot, files: Mapping[str, str]) -> None:
        self.boot = boot
        self.machine = boot.hardware()
        self.truth = self.machine.truth()
        self._files = files

    def __repr__(self) -> str:
        return f"<{self.boot.name}>"

    def __getitem__(self, name: str) -> Step:
        number = list(self.boot.steps).index(name)
        stdout, stderr, status = (self._files[f"{number}/{part}"]
                                  for part in ("stdout", "stderr", "status"))
        print(f"$ {self.boot.steps[name].strip()}\n{stdout[:4000]}{stderr[:2000]}status {status}")
        out = f"{number}/out/"
        left = {k.removeprefix(out): v for k, v in self._files.items() if k.startswith(out)}
        return Step(stdout, stderr, int(status), left)


def untar(archive: bytes) -> dict[str, str]:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {member.name.removeprefix("./"): file.read().decode(errors="replace")
                for member in tar if member.isfile() and (file := tar.extractfile(member))}


@functools.cache
def start(boot: Boot) -> Guest | str:
    """Boots once. A failure comes back as text, so that it too is kept for the other tests."""
    try:
        done = emulator.run(boot, boot.script(), ROOT)
    except cache.LabError as error:
        return str(error)
    if done.returncode:
        return done.stderr.decode(errors="replace")
    return Guest(boot, untar(done.stdout))
