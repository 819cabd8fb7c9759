"""Lets many small tests share one boot: a Boot names shell steps, a Guest holds their results."""

import csv
import functools
import gzip
import io
import shlex
import tarfile
import warnings
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pytest

import cache
import emulator

ROOT = cache.HERE.parents[1]
Row = dict[str, Any]
PARTS = ("stdout", "stderr", "status")


class ResultsLost(cache.LabError):
    """The lab's own commands failed in the guest, or what they sent was damaged."""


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
        stdout, stderr, status = (self._files[f"{number}/{part}"] for part in PARTS)
        print(f"$ {self.boot.steps[name].strip()}\n{stdout[:4000]}{stderr[:2000]}status {status}")
        out = f"{number}/out/"
        left = {k.removeprefix(out): v for k, v in self._files.items() if k.startswith(out)}
        return Step(stdout, stderr, int(status), left)


def untar(archive: bytes) -> dict[str, str]:
    try:
        whole = gzip.decompress(archive)  # tarfile would stop short of the checksum
        with tarfile.open(fileobj=io.BytesIO(whole)) as tar:
            return {member.name.removeprefix("./"): file.read().decode(errors="replace")
                    for member in tar if member.isfile() and (file := tar.extractfile(member))}
    except (OSError, EOFError, zlib.error, tarfile.TarError) as error:
        raise ResultsLost(f"the results came back damaged: {error}") from error


def run_once(boot: Boot) -> Guest:
    done = emulator.run(boot, boot.script(), ROOT)
    errors = done.stderr.decode(errors="replace")
    if done.returncode:
        # A signal may have come from pwrstat.
        kind = cache.LabError if done.returncode > 128 else ResultsLost
        raise kind(f"the guest's shell ended with status {done.returncode}:\n{errors}")
    files = untar(done.stdout)
    if "oops" in files:
        raise cache.LabError(f"the guest's kernel crashed:\n{files['oops']}")
    for number, name in enumerate(boot.steps):
        if any(f"{number}/{part}" not in files for part in PARTS):
            raise ResultsLost(f"step '{name}' left no result:\n{errors}")
    return Guest(boot, files)


@functools.cache
def start(boot: Boot) -> Guest | str:
    """Boots, and again if the lab lost results. A failure is text, so that it too is cached."""
    try:
        try:
            return run_once(boot)
        except ResultsLost as error:
            warnings.warn(f"booting {boot.name} again, since {error}")
            return run_once(boot)
    except cache.LabError as error:
        return str(error)
