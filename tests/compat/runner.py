"""Runs a case with a given build of pwrstat, on the fake clock, and builds earlier releases."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import cases
import machines

PROJECT = Path(__file__).resolve().parents[2]
RELEASES = ["9b6c6dc", "2f40a92"]

# "status", "stdout", "stderr", and each file that the case left.
Result = dict[str, str]


def has_commit(commit: str) -> bool:
    return not subprocess.run(["git", "cat-file", "-e", f"{commit}^{{commit}}"], cwd=PROJECT,
                              stderr=subprocess.DEVNULL, check=False).returncode


def build_commit(commit: str) -> Path:
    """The program as it was at that commit. It is built once, and kept in build/releases."""
    name = subprocess.check_output(["git", "rev-parse", "--short", commit], cwd=PROJECT, text=True)
    folder = PROJECT / "build/releases" / name.strip()
    if not (folder / "build/pwrstat").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["bash", "-eo", "pipefail", "-c", 'git archive "$0" | tar -xC "$1"; '
                        'make -sC "$1" -j"$(nproc)" WERROR=', commit, folder],
                       cwd=PROJECT, check=True)
    return folder / "build/pwrstat"


class Runner:
    """Makes the trees in `folder`, and with the program `recorder` the recordings."""

    def __init__(self, folder: Path, recorder: Path) -> None:
        self.folder = folder
        subprocess.run(["make", "-s", "build/fake_time.so"], cwd=PROJECT, check=True)
        machines.make_trees(folder / "moving")
        for sample in PROJECT.glob("tests/cli/*.pwr*"):
            shutil.copy(sample, folder)
        for name, words in cases.RECORDINGS.items():
            recording = self.run(recorder, f"pwrstat {words}")[f"{name}.pwr"]
            (folder / f"{name}.pwr").write_text(recording)

    def run(self, program: Path, case: str) -> Result:
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            home = Path(name)
            (home / "pwrstat").symlink_to(program.resolve())
            (home / "work").mkdir()
            env = [f"PATH={home}:/usr/bin:/bin", "TREES=../../moving", "RECORDINGS=../..",
                   f"FAKE_TIME={home}/clock", f"LD_PRELOAD={PROJECT}/build/fake_time.so"]
            command = ["bash", "-c", f"{{ {case}\n}} >stdout 2>stderr"]
            done = subprocess.run(["timeout", "-sKILL", "20", "env", "-i", *env, *command],
                                  cwd=home / "work", stdin=subprocess.DEVNULL, check=False)
            files = {file.name: file.read_bytes().decode() for file in (home / "work").iterdir()}
        return {"status": str(done.returncode)} | files
