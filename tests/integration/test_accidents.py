"""Accidents in a seeded mix: what is left adds up to the true energy, or says that it does not."""

import csv
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1]))
import trees  # noqa: E402

PWRSTAT = os.path.abspath(os.environ.get("PWRSTAT", "build/pwrstat"))
ROTATED = ["log.csv", "run.pwr"]
OUTPUTS = ["pace.jsonl", "log.csv.zst", "run.pwr.zst", "run.json", "away/run.prom", "full.csv",
           "gone.csv", "slow.csv", *ROTATED]
EARLIER = '{"earlier": true}'


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def joules(text):
    return sum(float(row["pkg_j"]) for row in csv.DictReader(text.splitlines()))


def replay(data):
    done = subprocess.run([PWRSTAT, "replay", "-", "-q", "-f", "json"], input=data, check=True,
                          capture_output=True)
    return json.loads(done.stdout)


class Run:
    """A logger around `cat`. A mark ends each step, in which a known energy is spent."""

    def __init__(self, folder):
        self.folder, self.spent_j, self.n_steps = folder, 0, 0
        self.pieces = {name: [] for name in ROTATED}
        trees.write(folder / "tree", trees.big_machine(trees.BIG_PACKAGE_CPUS))
        self.counter = next((folder / "tree/sys/class/powercap").glob("*/energy_uj"))
        self.start_uj = int(self.counter.read_text())
        (folder / "away").mkdir()
        (folder / "run.json").write_text(EARLIER)
        (folder / "full.csv").symlink_to("/dev/full")
        self.readers = {}
        for name in "gone.csv", "slow.csv":
            os.mkfifo(folder / name)
            self.readers[name] = os.open(folder / name, os.O_RDONLY | os.O_NONBLOCK)
        labels = [f"--label=note{n}={'x' * 1000}" for n in range(20)]
        self.command = [PWRSTAT, "--sysroot=tree", "-q", "--show=pkg_j"]
        self.process = subprocess.Popen(
            [*self.command, "--marks=marks", *labels, *(f"-o{name}" for name in OUTPUTS), "--",
             "sh", "-c", "touch ready; cat"], cwd=folder, stdin=subprocess.PIPE,
            stderr=subprocess.PIPE, text=True)
        wait_until((folder / "ready").exists)

    def step(self, spent_j):
        self.spent_j += spent_j
        self.n_steps += 1
        with open(self.counter, "r+") as counter:
            counter.write(f"{self.start_uj + self.spent_j * 10**6}\n")
        (self.folder / "marks").write_text(f"step {self.n_steps}\n")
        wait_until(lambda: f'"phase":"step {self.n_steps - 1}"' in self.read(ROTATED[-1])
                   or self.n_steps == 1 and '"interval"' in self.read(ROTATED[-1]))
        # Each file has a thread of its own, which may be behind the recording's.
        wait_until(lambda: self.read("pace.jsonl").count("\n") >= self.n_steps)
        wait_until(lambda: self.read("log.csv").count("Z,") + sum(
            piece.count("Z,") for piece in self.pieces["log.csv"]) >= self.n_steps)

    def read(self, name):
        return (self.folder / name).read_text()

    def rotate(self):
        for name in ROTATED:
            self.pieces[name].append(self.read(name))
            (self.folder / name).rename(self.folder / "old")
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: (self.folder / ROTATED[-1]).exists() and self.read(ROTATED[-1]))

    def copy_and_truncate(self):
        for name in ROTATED:
            self.pieces[name].append(self.read(name))
            os.truncate(self.folder / name, 0)

    def lose_reader(self):
        if "gone.csv" in self.readers:
            os.close(self.readers.pop("gone.csv"))

    def move_folder(self):
        (self.folder / "away").rename(self.folder / "moved")
        self.step(1)
        (self.folder / "moved").rename(self.folder / "away")

    def write_twice(self):
        second = subprocess.run([*self.command, "-olog.csv", "--", "true"], cwd=self.folder,
                                capture_output=True, check=False)
        assert second.returncode == 1

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)
        self.process.send_signal(signal.SIGCONT)

    def remove_document(self):
        (self.folder / "run.json").unlink()
        (self.folder / "run.json").write_text(EARLIER)

    def end(self, is_killed):
        """Returns what the slow reader got."""
        self.lose_reader()
        if is_killed:
            self.process.kill()
        self.process.stdin.close()
        os.set_blocking(self.readers["slow.csv"], True)
        with open(self.readers["slow.csv"]) as slow:
            text = slow.read()
        self.process.wait()
        return text


ACCIDENTS = [Run.rotate, Run.copy_and_truncate, Run.lose_reader, Run.move_folder, Run.write_twice,
             Run.pause, Run.remove_document]


@pytest.mark.parametrize("seed", range(12))
def test_results_add_up_or_say_that_they_are_incomplete(tmp_path, seed):
    dice, is_killed = random.Random(seed), seed % 3 == 0
    run = Run(tmp_path)
    try:
        for _ in range(10):
            run.step(dice.randint(1, 5))
            dice.choice(ACCIDENTS)(run)
        run.step(1)
        slow = run.end(is_killed)
    finally:
        run.process.kill()
    assert sum(map(joules, [*run.pieces["log.csv"], run.read("log.csv")])) == run.spent_j
    assert sum(json.loads(row)["pkg_j"] for row in run.read("pace.jsonl").splitlines()
               ) == run.spent_j
    for data in ("".join([*run.pieces["run.pwr"], run.read("run.pwr")]).encode(),
                 (tmp_path / "run.pwr.zst").read_bytes()):
        whole = replay(data)
        assert whole["complete"] != is_killed
        assert is_killed or whole["totals"]["pkg_j"] == run.spent_j
    assert not any(replay(piece.encode())["complete"] for piece in run.pieces["run.pwr"])
    if is_killed:
        assert run.read("run.json") == EARLIER
        return
    assert run.process.returncode == 1
    assert run.process.stderr.read().count("cannot write to full.csv") == 1
    assert json.loads(run.read("run.json"))["totals"]["pkg_j"] == joules(slow) == run.spent_j
    assert joules(subprocess.check_output(["zstdcat", tmp_path / "log.csv.zst"], text=True)
                  ) == run.spent_j
    assert f"}} {run.spent_j}\n" in run.read("away/run.prom")
