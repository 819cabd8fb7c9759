"""Each source of energy alone gives the true joules, however often its register wraps."""

import pytest

from harness import Boot, on
from truth import Truth, samples

SOURCES = {"perf": "--no-powercap --no-msr", "powercap": "--no-perf --no-msr",
           "msr": "--no-perf --no-powercap"}
ZONE = "/sys/class/powercap/intel-rapl:0"
RAW = f"cat {ZONE}/energy_uj"
TEN_SECONDS_BEFORE_THE_WRAP = f"""
first=$({RAW}); sleep 10; now=$({RAW})
sleep $((($(cat {ZONE}/max_energy_range_uj) - now) * 10 / (now - first) - 10))
"""


def each_source(options):
    """Runs side by side, a little apart so that none delays another's reads."""
    return "".join(f"pwrstat {options} {alone} --by package --show PkgWatt,RAMWatt,CorWatt,GFXWatt,"
                   f"SysWatt -o $OUT/{name}.csv & sleep 0.2\n" for name, alone in SOURCES.items())


STEPS = {"wrap": f"{TEN_SECONDS_BEFORE_THE_WRAP}{RAW}\n{each_source('-i 2 -n 10')}wait; {RAW}",
         "hour": f"{each_source('-i 3600 -n 1')}wait"}

pytestmark = [on(*(Boot(f"energy-{machine}", STEPS, machine=machine, spec={"wrap_after": 600},
                        slow=machine == "laptop", in_memory=[])
                   for machine in ("epyc", "xeon", "laptop"))),
              pytest.mark.parametrize("source", SOURCES)]


def check(guest, source, rows):
    truth = Truth(guest.machine)
    keys = {key for key in truth.described() if key.endswith(("_w", "_j"))}
    if not guest.machine.intel and source != "msr":
        keys = {"pkg_w", "pkg_j"}
    assert truth.wrong(rows) == []
    assert truth.missing(rows, keys) == []


def test_wrap_loses_no_energy(guest, source):
    before, after = map(int, guest["wrap"].stdout.split())
    assert after < before, "the register did not wrap during the run"
    rows = guest["wrap"].rows(f"{source}.csv")
    assert len(samples(rows)) == 10
    check(guest, source, rows)


def test_several_wraps_in_one_interval_lose_no_energy(guest, source):
    rows = guest["hour"].rows(f"{source}.csv")
    assert rows[0]["interval_s"] == pytest.approx(3600, abs=0.1)
    check(guest, source, rows)
