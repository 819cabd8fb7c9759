"""scripts/test --hardware on each emulated machine, and on one whose sources lie."""

import re

from harness import Boot, on

TEST = "scripts/test --hardware --seconds 5"
SCALE = "/sys/bus/event_source/devices/power/events/energy-pkg.scale"
ENERGY = "/sys/class/powercap/intel-rapl:0/energy_uj"


def lying(path, line):
    return (f"echo {line} >/tmp/lie && mount --bind /tmp/lie {path} && trap 'umount {path}' EXIT; "
            + TEST)


# Busy loops are slow on the clock that counts instructions.
def boot(machine, name="", **options):
    return Boot(f"hardware-{machine}{name}", machine=machine, live=True, real_time=True,
                **{"slow": True, "steps": {"true": TEST}} | options)


LIAR = boot("twodie", "-lying", steps={"perf": lying(SCALE, 2.8e-10)})
STUCK = boot("xeon", "-stuck", steps={"powercap": lying(ENERGY, 5)})
TRUE = [boot(machine) for machine in ("xeon", "laptop", "epyc", "atom", "twodie")]
BESIDE_TURBOSTAT = boot("xeon", "-turbostat", turbostat=True)


def verdicts(step, key):
    return re.findall(rf"^(?:idle|one CPU|all CPUs) +{key} .* (\S+)$", step.stdout, re.MULTILINE)


@on(*TRUE, BESIDE_TURBOSTAT)
def test_a_true_machine_passes_and_its_name_stays_out(guest):
    step = guest["true"]
    assert step.status == 0
    assert verdicts(step, "pkg_w") == ["ok"] * 3
    assert ("Not tested: turbostat" in step.stdout) != guest.boot.turbostat
    assert "Not tested: dgpu_w, since this machine has no discrete GPU" in step.stdout
    assert "amd64" not in step.stdout


@on(LIAR)
def test_a_source_that_counts_a_fifth_too_much_fails(guest):
    step = guest["perf"]
    assert step.status == 1
    assert verdicts(step, "pkg_w") == ["DIFFER"] * 3
    assert verdicts(step, "busy_pct") == ["ok"] * 3


@on(STUCK)
def test_a_source_that_stands_still_fails(guest):
    step = guest["powercap"]
    assert step.status == 1
    assert verdicts(step, "pkg_w") == ["DIFFER"] * 3
