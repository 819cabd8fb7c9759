"""The unit under a real systemd, on a kernel at Debian's default perf_event_paranoid of 3."""

import re
import shlex
import statistics

import pytest

from harness import ROOT, Boot, on

MANUAL = (ROOT / "man/pwrstat-prometheus.7").read_text().replace("\\-", "-")
PERFMON_ONLY, WITH_MSRS = re.findall(r"\[Service\]\nCapability.*?(?=^\.fi)", MANUAL, re.S | re.M)


def serving(script, drop_in=""):
    """A step in which systemd runs the unit. `keep N` saves the file as sample N leaves it.

    It starts no program, since the clock could jump past a sample meanwhile.
    """
    return f"""
        mkdir -p /run/units/pwrstat.service.d /run/bin
        cp $PWRSTAT /run/bin
        sed 's|=/usr/bin/|=/run/bin/|' scripts/fleet/pwrstat.service >/run/units/pwrstat.service
        printf '%s\\n' [Unit] DefaultDependencies=no {shlex.quote(drop_in)} \\
            >/run/units/pwrstat.service.d/lab.conf
        mountpoint -q /var/tmp || mount -t tmpfs tmpfs /var/tmp
        rm -rf /run/pwrstat /run/systemd /run/never
        mkfifo /run/never; exec 9<>/run/never
        container=lab SYSTEMD_UNIT_PATH=/run/units \\
            unshare --pid --kill-child --mount-proc /lib/systemd/systemd --unit=pwrstat.service &
        metrics=/run/pwrstat/pwrstat.prom
        keep() {{
            until [[ -e $metrics ]] && text=$(<$metrics) &&
                [[ $text =~ pwrstat_intervals_total.$1([^0-9]|$) ]]
            do ((SECONDS < 3000)) || exit; read -t 2 -u 9; done
            echo "$text" >$OUT/$1
        }}
        {script}
        as_nobody test -r $metrics || exit
        grep -h ^CapPrm /proc/$(pidof pwrstat)/task/*/status >$OUT/threads
        cat /proc/sys/kernel/perf_event_paranoid /proc/$(pidof pwrstat)/status
        kill -KILL $!
    """


# The CPUs are back before the next sample, so that only the kernel's announcement tells.
STOCK = Boot("service", machine="xeon", steps={"unit": serving("""
    keep 1; set_online 0 4 5 6 7; set_online 1 4 5 6 7; keep 2; keep 3; keep 4; keep 6
""")})
DROP_INS = Boot("service-drop-ins", machine="xeon", slow=True, steps={
    "msrs": serving("keep 1", WITH_MSRS),
    "no capset": serving("keep 2", "[Service]\nSystemCallFilter=~capset"),
    "perfmon": "sysctl -q kernel.perf_event_paranoid=2" + serving("keep 1", PERFMON_ONLY),
})


def series(step, number):
    assert step.status == 0
    lines = (line.rsplit(" ", 1) for line in step.files[str(number)].splitlines()
             if not line.startswith("#"))
    return {name.removeprefix("pwrstat_"): float(value) for name, value in lines}


def quotient(values, top, package, state=""):
    """As rate() over rate() gives it. `top` is STEM_UNIT."""
    labels = f'{{package="{package}"' + (f',state="{state}"}}' if state else "}")
    measured = top.rsplit("_", 1)[0] + "_measured_"
    [bottom] = (v for k, v in values.items() if k.startswith(measured) and k.endswith(labels))
    return values[f"{top}_total{labels}"] / bottom


def assert_true_figures(guest, values):
    spec = guest.machine.spec
    for package in (0, 1):
        busy, mhz, ipc = (spec["cpu"][key][4 * package:][:4] for key in ("busy", "mhz", "ipc"))
        cycles = [share * clock for share, clock in zip(busy, mhz)]
        true = {
            ("package_energy_joules", ""): spec["die"]["pkg_watts"][package],
            ("ram_energy_joules", ""): spec["die"]["ram_watts"][package],
            ("cpu_busy_seconds", ""): statistics.fmean(busy) / 100,
            ("cpu_busy_clock_cycles", ""): statistics.fmean(mhz, busy) * 1e6,
            ("cpu_retired_instructions", ""): statistics.fmean(ipc, cycles),
            ("core_cstate_seconds", "C6"): sum(spec["core"]["c6"][2 * package:][:2]) / 200,
            ("package_cstate_seconds", "C6"): spec["die"]["pc6"][package] / 100,
        }
        found = {(top, state): quotient(values, top, package, state) for top, state in true}
        assert found == pytest.approx(true, rel=0.01)


@on(STOCK)
def test_one_capability_gives_true_figures_that_anyone_can_read(guest):
    step = guest["unit"]
    assert step.stdout.startswith("3\n")
    assert f"CapEff:\t{1 << 21:016x}" in step.stdout
    assert "Uid:\t0" not in step.stdout and "Seccomp:\t2" in step.stdout
    assert_true_figures(guest, series(step, 1))


@on(STOCK)
def test_only_the_main_thread_holds_the_capability(guest):
    permitted = [int(line.split()[1], 16) for line in guest["unit"].files["threads"].splitlines()]
    assert sorted(permitted) == [0] * 8 + [1 << 21]


@on(DROP_INS)
def test_no_thread_starts_that_could_not_drop_the_capability(guest):
    step = guest["no capset"]
    assert len(step.files["threads"].splitlines()) == 1
    assert_true_figures(guest, series(step, 2))


@on(STOCK)
def test_hotplug_is_noticed_and_bends_no_ratio(guest):
    first, during, _, after = samples = [series(guest["unit"], n) for n in (1, 2, 3, 4)]
    assert during["lost_intervals_total"] == 1
    assert 'package_energy_joules_total{package="1"}' not in during
    assert after.keys() == first.keys()
    assert_true_figures(guest, after)
    for name in first:
        history = [sample[name] for sample in samples if name in sample]
        assert "_total" not in name or history == sorted(history), name


@on(STOCK)
def test_the_unit_gives_what_the_dashboard_shows(guest):
    dashboard = (ROOT / "scripts/fleet/dashboard.json").read_text()
    given = {name.split("{")[0] for name in series(guest["unit"], 1)}
    # This machine has no GPU; tests/integration/test_prometheus.py has one.
    assert set(re.findall(r"pwrstat_(?!device_|dgpu_)(\w+)", dashboard)) <= given


@on(DROP_INS)
def test_the_manuals_drop_in_for_msrs_gives_throttled_time(guest):
    values = series(guest["msrs"], 1)
    assert quotient(values, "package_power_throttled_seconds", 1) == pytest.approx(0.25, rel=0.01)


@on(DROP_INS)
def test_the_manuals_drop_in_for_perfmon_is_enough_at_level_2(guest):
    assert f"CapEff:\t{1 << 38:016x}" in guest["perfmon"].stdout
    assert_true_figures(guest, series(guest["perfmon"], 1))
