"""The lab brings back every step's result or says why not, and repeats only its own failures."""

import io
import random
import subprocess
import tarfile

import pytest

import cache
import emulator
import harness
from harness import Boot

NOISE = random.Random(1).randbytes(2000).hex()
WHOLE = {f"{number}/{part}": text for number in (0, 1)
         for part, text in (("stdout", NOISE), ("stderr", ""), ("status", "0\n"))}


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=0) as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def ended(stdout, stderr=b"", status=0):
    return subprocess.CompletedProcess("", status, stdout, stderr)


GOOD = ended(archive(WHOLE))
LOSSES = {
    "mkdir: failed": ended(archive({k: v for k, v in WHOLE.items() if k[0] == "0"}),
                           b"mkdir: failed"),
    "'second' left no result": ended(archive({k: v for k, v in WHOLE.items() if k != "1/status"})),
    "CRC": ended(GOOD.stdout.replace(NOISE[:16].encode(), b"0" * 16)),
    "damaged": ended(GOOD.stdout[:-100]),
    "cp: failed": ended(b"", b"cp: failed", 1),
}


@pytest.fixture
def start(monkeypatch):
    """Starts a boot whose tries end as given. Each must be used, and no more."""
    def with_ends(*ends):
        left = list(ends)

        def run(*_):
            if isinstance(end := left.pop(0), Exception):
                raise end
            return end

        monkeypatch.setattr(emulator, "run", run)
        result = harness.start(Boot("made-up", {"first": "true", "second": "true"}))
        assert left == []
        return result
    return with_ends


@pytest.mark.parametrize("cause", LOSSES)
def test_lost_results_get_one_more_boot_and_a_warning(start, cause):
    with pytest.warns(UserWarning, match=f"(?s)booting made-up again.*{cause}"):
        guest = start(LOSSES[cause], GOOD)
    assert guest["first"].stdout == guest["second"].stdout == NOISE


@pytest.mark.parametrize("cause", LOSSES)
def test_results_lost_twice_fail_with_their_cause(start, cause):
    with pytest.warns(UserWarning):
        assert cause in start(LOSSES[cause], LOSSES[cause])


def test_failed_step_is_not_run_again(start):
    assert start(ended(archive(WHOLE | {"1/status": "139\n"})))["second"].status == 139


def test_hung_guest_is_not_booted_again(start):
    assert start(cache.LabError("no end")) == "no end"


def test_guest_whose_shell_was_killed_is_not_booted_again(start):
    assert "status 143" in start(ended(b"", status=143))


def test_kernels_oops_fails_the_boot_and_is_shown():
    result = harness.start(Boot("oops", machine="atom", steps={
        "oops": "echo 'Oops: made up' >/dev/kmsg; echo 128 >/proc/sys/kernel/tainted"}))
    assert "Oops: made up" in result
