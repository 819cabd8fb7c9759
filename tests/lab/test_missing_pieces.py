"""What a machine lacks costs only the columns concerned."""

from harness import Boot, on
from truth import Truth

FREQUENCY = {"avg_mhz", "busy_pct", "bzy_mhz", "tsc_mhz"}
STEPS = {"log": "pwrstat --csv -n 2 --by cpu",
         "raw": "pwrstat --csv -n 2 --by cpu --no-perf --no-powercap"}
CPUSET = """
    cd /sys/fs/cgroup; echo +cpuset >cgroup.subtree_control; mkdir two; echo 2,5 >two/cpuset.cpus
    echo $$ >two/cgroup.procs; grep Cpus_allowed_list /proc/self/status >&2
"""

UNKNOWN = Boot("unknown-model", STEPS, spec={"model": 0xFE})
GUEST = Boot("guest", STEPS, spec={"hypervisor": True})
FAULTING = Boot("faulting-msrs", STEPS | {
    "sensors": "cat /sys/class/hwmon/hwmon*/temp*_input",
    "by name": "pwrstat --csv -n 2 --show PkgWatt,RAMWatt",
    "required": "pwrstat -n 1 --require RAMWatt -o $OUT/never.csv",
}, spec={"faulting_msrs": [0xE2, 0x1A2, 0x613, 0x619, 0x3FD, 0x64F]})
NO_PMUS = Boot("no-pmus", STEPS | {f"{name} in a cpuset": CPUSET + STEPS[name] for name in STEPS},
               without=["rapl", "intel_cstate"])


def shown(rows, key):
    return [row[key] for row in rows if row.get(key) is not None]


@on(UNKNOWN, GUEST, FAULTING, NO_PMUS)
def test_frequency_outlives_what_is_missing(guest):
    for step in STEPS:
        assert Truth(guest.machine).missing(guest[step].rows(), FREQUENCY) == []


@on(UNKNOWN, GUEST, FAULTING, NO_PMUS)
def test_what_remains_is_true(guest):
    for step in STEPS:
        rows = guest[step].rows()
        assert Truth(guest.machine).wrong(rows) == []


@on(GUEST, FAULTING, NO_PMUS)
def test_package_power_outlives_what_is_missing(guest):
    for step in STEPS:
        assert Truth(guest.machine).missing(guest[step].rows(), {"pkg_w"}) == []


@on(FAULTING)
def test_faulting_register_is_not_shown_as_zero(guest):
    for step in STEPS:
        rows = guest[step].rows()
        assert shown(rows, "pkg_w")
        for key in ("ram_w", "core_c6_pct", "pkg_throttled_pct"):
            assert shown(rows, key) == [], key


@on(FAULTING)
def test_temperatures_that_the_kernel_only_guesses_are_left_out(guest):
    assert guest["sensors"].stdout.split()
    for step in STEPS:
        rows = guest[step].rows()
        assert shown(rows, "core_temp_c") + shown(rows, "pkg_temp_c") == []


@on(FAULTING)
def test_column_asked_for_by_name_stays_empty_with_one_warning(guest):
    step = guest["by name"]
    assert [row["ram_w"] for row in step.rows()] == [None, None]
    assert step.stderr.count("RAMWatt") == 1


@on(FAULTING)
def test_unmet_requirement_stops_before_any_file_is_made(guest):
    step = guest["required"]
    assert (step.status, step.files) == (1, {})
    assert "RAMWatt" in step.stderr


@on(NO_PMUS)
def test_fallbacks_replace_absent_pmus(guest):
    truth = Truth(guest.machine)
    assert truth.missing(guest["log"].rows(), truth.described()) == []


@on(NO_PMUS)
def test_cpuset_hides_no_cpu(guest):
    truth = Truth(guest.machine)
    for name in STEPS:
        step = guest[f"{name} in a cpuset"]
        assert "2,5" in step.stderr
        assert truth.wrong(step.rows()) == []
        assert truth.missing(step.rows(), FREQUENCY | {"pkg_w", "core_c6_pct"}) == []
