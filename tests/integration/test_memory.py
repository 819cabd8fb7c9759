"""A replay's memory follows its job, not its phases, possible CPUs or forged lines."""

import os
import random
import resource
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "bench"))
from recordings import Server  # noqa: E402

LIMIT_BYTES = 100 * 10**6


def replay(tmp_path, lines, *options):
    """Under a cap on its address space, which is stricter than one on what is resident."""
    with open(tmp_path / "run.pwr", "w") as recording:
        recording.writelines(lines)
    return subprocess.run(
        [os.environ["PWRSTAT"], "replay", tmp_path / "run.pwr", "-o", "/dev/null", *options],
        capture_output=True, text=True, check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (LIMIT_BYTES, LIMIT_BYTES)))


def phases(n_cpus, n_possible):
    server, dice = Server(n_cpus), random.Random(0)
    readings = server.readings([dice.random() for _ in range(n_cpus)], skew_ns=50000)
    yield server.header(phases=True).replace(f'"possible_cpus":{n_cpus}',
                                             f'"possible_cpus":{n_possible}')
    for index in range(1000):
        yield server.interval(index, readings, f"phase {index}")


@pytest.mark.parametrize("n_cpus, n_possible, options", [
    (256, 256, "-f json --by cpu"), (8, 8192, "--csv"), (8, 8192, "-f html")])
def test_a_thousand_phases_fit(tmp_path, n_cpus, n_possible, options):
    done = replay(tmp_path, phases(n_cpus, n_possible), *options.split())
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("part", ["{},", "[],", "0,", '"",'])
def test_a_forged_line_is_only_damage(tmp_path, part):
    header, first, second, *_ = phases(8, 8)
    forged = '{"type":"interval","values":[' + part * (16 * 10**6 // len(part)) + "0]}\n"
    done = replay(tmp_path, [header, first, forged, second], "--csv")
    assert done.returncode == 0 and "line 3 is damaged" in done.stderr, done.stderr
    assert "more parts" in replay(tmp_path, [forged]).stderr
