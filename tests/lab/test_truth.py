"""Every figure is the true one, on each machine under each kernel, from the first sample on."""

import pytest

from harness import Boot, on
from truth import Truth, samples

LEVELS = ["cpu", "core", "package", "system"]
MSR_KEYS = {"avg_mhz", "busy_pct", "bzy_mhz", "tsc_mhz", "core_c6_pct", "core_c7_pct", "pkg_c2_pct",
            "pkg_c6_pct", "pkg_w", "ram_w", "cores_w", "core_temp_c", "pkg_temp_c", "smi"}
STEPS = {
    **{level: f"pwrstat --csv -n 2 --by {level}" for level in LEVELS},
    "without perf": "pwrstat --csv -n 2 --by cpu --no-perf --no-powercap",
    "without msr": "pwrstat --csv -n 2 --by cpu --no-msr",
    "powercap": "pwrstat --csv -n 2 --by package --no-perf --no-msr --hide Busy%",
    "last cpu": "pwrstat --csv -n 1 --by cpu --cpu 3",
    "table": "pwrstat",
    "elsewhere": "taskset -c 3 pwrstat --csv -n 1 --show PkgWatt",
    "reader offline": "taskset -c 0 pwrstat --csv -n 3 --show PkgWatt &\n"
                      "sleep 0.7; set_online 0 2; wait $!",
}

pytestmark = on(*(Boot(f"{machine}-{kernel}", STEPS, machine=machine, kernel=kernel,
                       spec={"smi_per_second": 40}, in_memory=["taskset"],
                       slow=kernel == "6.1" and machine in ("epyc", "laptop"))
                  for machine in ("epyc", "xeon", "laptop", "twodie")
                  for kernel in ("6.1", "6.12", "new")))


@pytest.fixture
def truth(guest):
    return Truth(guest.machine)


@pytest.mark.parametrize("level", LEVELS)
def test_no_figure_is_wrong(guest, truth, level):
    rows = guest[level].rows()
    assert len(samples(rows)) == 2
    assert truth.wrong(rows) == []


@pytest.mark.parametrize("level", LEVELS)
def test_no_figure_that_the_machine_has_is_missing(guest, truth, level):
    assert truth.missing(guest[level].rows(), truth.described()) == []


@pytest.mark.parametrize("level", ["cpu", "core"])
def test_wide_values_are_not_repeated_on_finer_rows(guest, truth, level):
    assert truth.repeated(guest[level].rows()) == []


def test_offline_cpus_get_no_rows(guest, truth):
    assert [row["cpu"] for row in samples(guest["cpu"].rows())[0]] == truth.online


def test_raw_msrs_are_decoded_like_the_kernel_does(guest, truth):
    rows = guest["without perf"].rows()
    assert truth.wrong(rows) == []
    assert truth.missing(rows, MSR_KEYS & truth.described()) == []


def test_figures_that_the_kernel_offers_need_no_raw_msr(guest, truth):
    rows = guest["without msr"].rows()
    only_in_msrs = {"pkg_throttled_pct", "turbo_ratio"}
    if not guest.machine.intel and guest.boot.kernel != "new":
        only_in_msrs |= {"cores_w", "cores_j"}
    assert truth.wrong(rows) == []
    assert truth.missing(rows, truth.described() - only_in_msrs) == []


def test_powercap_zones_are_neither_doubled_nor_dropped(guest, truth):
    rows = guest["powercap"].rows()
    energy = {key for key in truth.described() if key.endswith(("_w", "_j"))}
    assert truth.wrong(rows) == []
    assert truth.missing(rows, energy if guest.machine.intel else {"pkg_w", "pkg_j"}) == []


def test_one_chosen_cpu_keeps_its_packages_whole_power(guest, truth):
    [row] = guest["last cpu"].rows()
    assert row["cpu"] == 3
    assert row["pkg_w"] is not None
    assert row.get("nj_per_instruction") is None
    assert truth.wrong([row]) == []


@pytest.mark.parametrize("step", ["elsewhere", "reader offline"])
def test_callers_own_die_does_not_stand_in_for_another(guest, truth, step):
    rows = guest[step].rows()
    assert truth.wrong(rows) == []
    assert rows[-1]["pkg_w"] is not None


def test_table_shows_the_whole_machines_watts(guest, truth):
    lines = [line.split() for line in guest["table"].stdout.splitlines()]
    header, total = next(pair for pair in zip(lines, lines[1:]) if "PkgWatt" in pair[0])
    watts = float(total[header.index("PkgWatt")])
    assert watts == pytest.approx(truth.system()["pkg_w"], rel=0.005)


def test_the_table_tells_of_throttling_where_there_is_some(guest):
    [heading] = [line for line in guest["table"].stdout.splitlines() if " s" in line[8:18]]
    share = max(guest.machine.spec["die"].get("pkg_throttled", [0]))
    words = f"THROTTLED: package 1 by the power limit, {share}% of the time" if share else ""
    assert heading.partition(" s")[2].strip() == words
