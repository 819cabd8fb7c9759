"""The unit under a real systemd, on a kernel at Debian's default perf_event_paranoid of 3."""

import re
import shlex
import statistics
import subprocess

import pytest

import prometheus
from harness import ROOT, Boot, on

MANUAL = (ROOT / "man/pwrstat-prometheus.7").read_text().replace("\\-", "-")
[PERFMON_ONLY] = re.findall(r"\[Service\]\nCapability.*?(?=^\.fi)", MANUAL, re.S | re.M)
CAPABILITIES = 1 << 21 | 1 << 17 | 1 << 2  # SYS_ADMIN, SYS_RAWIO and DAC_READ_SEARCH
TEXTFILES = "/var/lib/prometheus/node-exporter"


def serving(script, drop_in="", then=""):
    """A step in which systemd runs the unit. `keep N` saves the file as sample N leaves it."""
    return f"""
        mkdir -p /run/units/pwrstat.service.d /run/bin
        cp $PWRSTAT /run/bin
        sed 's|=/usr/bin/|=/run/bin/|' scripts/fleet/pwrstat.service >/run/units/pwrstat.service
        printf '%s\\n' [Unit] DefaultDependencies=no {shlex.quote(drop_in)} \\
            >/run/units/pwrstat.service.d/lab.conf
        for at in /var/{{tmp,lib}}; do mountpoint -q $at || mount -t tmpfs -o mode=755 lab $at; done
        mkdir -p {TEXTFILES}
        rm -rf /run/pwrstat /run/systemd /run/never
        mkfifo /run/never; exec 9<>/run/never
        container=lab SYSTEMD_UNIT_PATH=/run/units \\
            unshare --pid --kill-child --mount-proc /lib/systemd/systemd --unit=pwrstat.service &
        manager=$!
        metrics=/run/pwrstat/pwrstat.prom
        keep() {{
            until [[ -e $metrics ]] && text=$(<$metrics) &&
                [[ $text =~ pwrstat_intervals_total.$1([^0-9]|$) ]]
            do ((SECONDS < 3000)) || exit; read -t 2 -u 9; done
            echo "$text" >$OUT/$1
        }}
        {script}
        as_nobody test -r $metrics || exit
        service=$(pgrep -ox pwrstat)
        grep -h ^CapPrm /proc/$service/task/*/status >$OUT/threads
        cat /proc/sys/kernel/perf_event_paranoid /proc/$service/status
        {then}
        kill -KILL $manager
    """


# The CPUs are back before the next sample, so that only the kernel's announcement tells.
STOCK = Boot("service", machine="xeon", steps={"unit": serving("""
    keep 1; set_online 0 4 5 6 7; set_online 1 4 5 6 7; keep 2; keep 3; keep 4; keep 6
""")})
DROP_INS = Boot("service-drop-ins", machine="xeon", slow=True, steps={
    "hidden": """
        groups=/sys/fs/cgroup
        for unit in open.slice/plain closed.slice/secret; do
            mkdir -p $groups/$unit.service
            (echo $BASHPID >$groups/$unit.service/cgroup.procs
             exec build/lab/load duty load 5 1000 60) &
        done >/dev/null
        chmod 711 $groups/closed.slice
    """ + serving("keep 2", "[Service]\nProtectProc=invisible", then="""
        for at in etc var/lib; do ls -A /proc/$service/root/$at; done >$OUT/visible
        strace -e trace=read -y -ttt -o $OUT/reads -p $service & sleep 70; kill $!"""),
    "no capset": serving("keep 2", "[Service]\nSystemCallFilter=~capset"),
    "perfmon": "sysctl -q kernel.perf_event_paranoid=2" + serving("keep 1", PERFMON_ONLY),
})

CARD_W, BMC_W = 80, 412
WITH_CARD = """
    mount -t tmpfs tmpfs /sys/bus/pci/drivers
    mkdir -p /sys/bus/pci/drivers/nvidia/0000:00:00.0 /run/bin
    [[ -e /dev/nvidiactl ]] || mknod -m 666 /dev/nvidiactl c 195 255
    cp build/lab/libnvidia-ml.so.1 /run/bin
    export PWRSTAT_NVML=/run/bin/libnvidia-ml.so.1 FAKE_NVML_START=/run/bin/start
"""
STAND_IN = ("[Service]\nEnvironment=PWRSTAT_NVML=/run/bin/libnvidia-ml.so.1 "
            "FAKE_NVML_NODE=/dev/nvidiactl FAKE_NVML_START=/run/bin/start FAKE_NVML_LOG=/dev/null")
AS_ROOT = "pwrstat -i 15 -n 2 -o $OUT/root.prom"
DEVICES = Boot("service-devices", machine="xeon", spec={"bmc_watts": BMC_W}, steps={
    "bmc": WITH_CARD + serving("keep 2", STAND_IN, then=AS_ROOT),
    "card": "rm /dev/ipmi0" + WITH_CARD + serving("keep 2", STAND_IN, then=f"""{AS_ROOT}
        readlink {TEXTFILES}/pwrstat.prom >$OUT/link
        kill $service; sleep 3; ls -A {TEXTFILES} >$OUT/left"""),
    "users": WITH_CARD + """
        mkdir /sys/fs/cgroup/train.service
        (echo $BASHPID >/sys/fs/cgroup/train.service/cgroup.procs; exec sleep 60) &
        cut -d' ' -f1 /proc/uptime | awk '{ print $1 + 20 }' >$FAKE_NVML_START
        FAKE_NVML_PID=$! as_nobody pwrstat --who unit --idle-watts 0 -i 15 -n 3 -o $OUT/1.prom
        mv $OUT/1{.prom,}""",
})

PANELS = prometheus.panel_queries("10m")
SCRAPED = Boot("service-scraped", machine="xeon", slow=True, timeout_s=3000, spec={
    "cpu": {"busy": [1], "mhz": [3000], "ipc": [1]},
    "die": {"pkg_watts": [80, 147], "ram_watts": [11, 23], "pc6": [0], "temp": [60],
            "pkg_throttled": [0, 25]}}, steps={
    "unit": "ip link set lo up" + WITH_CARD + serving(f"""
        keep 1
        GOMAXPROCS=1 prometheus-node-exporter --collector.disable-defaults --collector.textfile \\
            --collector.textfile.directory={TEXTFILES} --web.listen-address={prometheus.EXPORTER} &
        {prometheus.start()}
        sleep 1100""" + prometheus.ask("running", PANELS), STAND_IN, then="kill $service; sleep 700"
        + prometheus.ask("stopped", {"errors": "max_over_time(node_textfile_scrape_error[1h])"}))})


@pytest.fixture(scope="module", autouse=True)
def programs():
    subprocess.run(["flock", "build", "make", "-s", "build/lab/load",
                    "build/lab/libnvidia-ml.so.1"], cwd=ROOT, check=True)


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
def test_a_user_with_three_capabilities_gives_true_figures_that_anyone_can_read(guest):
    step = guest["unit"]
    assert step.stdout.startswith("3\n")
    assert f"CapEff:\t{CAPABILITIES:016x}" in step.stdout
    assert "Uid:\t0" not in step.stdout and "Seccomp:\t2" in step.stdout
    assert_true_figures(guest, series(step, 1))


@on(STOCK)
def test_only_the_main_thread_holds_the_capability(guest):
    permitted = [int(line.split()[1], 16) for line in guest["unit"].files["threads"].splitlines()]
    n_cores = 4  # at the service's interval, each has one thread
    assert sorted(permitted) == [0] * n_cores + [CAPABILITIES]


@on(DROP_INS)
def test_no_thread_starts_that_could_not_drop_the_capability(guest):
    step = guest["no capset"]
    assert len(step.files["threads"].splitlines()) == 1
    assert_true_figures(guest, series(step, 2))


@on(STOCK)
def test_hotplug_is_noticed_and_bends_no_ratio(guest):
    first, during, _, after = samples = [series(guest["unit"], n) for n in (1, 2, 3, 4)]
    assert during["lost_intervals_total"] == 1
    assert 'cpu_retired_instructions_total{package="1"}' not in during
    # The registers make up for the joules that perf lost.
    assert quotient(during, "package_energy_joules", 1) == pytest.approx(140, rel=0.01)
    assert after.keys() == first.keys()
    assert_true_figures(guest, after)
    for name in first:
        history = [sample[name] for sample in samples if name in sample]
        assert "_total" not in name or history == sorted(history), name


@on(STOCK)
def test_the_unit_gives_what_the_dashboard_and_the_alerts_need(guest):
    needs = "".join((ROOT / "scripts/fleet" / name).read_text()
                    for name in ("dashboard.json", "alerts.yml"))
    values = series(guest["unit"], 1)
    # This machine has no GPU.
    assert set(re.findall(r"pwrstat_(?!device_|dgpu_|who_estimated_gpu)(\w+)", needs)) <= {
        name.split("{")[0] for name in values}
    assert quotient(values, "package_power_throttled_seconds", 1) == pytest.approx(0.25, rel=0.01)


def total_and_coverage(values):
    [covers] = (name.split('"')[1] for name in values if name.startswith("coverage_info"))
    return (values["machine_energy_joules_total"] / values["machine_energy_measured_seconds_total"],
            covers)


@on(DEVICES)
@pytest.mark.parametrize("name, covers, watts", [
    ("card", "pkg+ram+gpu0", 80 + 140 + 11 + 23 + CARD_W), ("bmc", "bmc", BMC_W)])
def test_the_total_has_the_card_or_the_bmc_and_agrees_with_root(guest, name, covers, watts):
    service, root = (total_and_coverage(series(guest[name], file)) for file in (2, "root.prom"))
    print(service, root)
    assert "Uid:\t0" not in guest[name].stdout and "Seccomp:\t2" in guest[name].stdout
    assert service == (pytest.approx(watts, rel=0.01), covers)
    assert root == (pytest.approx(service[0], rel=0.005), covers)


@on(DEVICES)
def test_node_exporters_folder_has_a_link_only_while_there_is_a_file(guest):
    assert guest["card"].files["link"] == "/run/pwrstat/pwrstat.prom\n"
    assert guest["card"].files["left"] == ""


@on(DEVICES)
def test_a_cards_energy_goes_to_its_units_without_root(guest):
    """The stand-in draws 620 W more for 6 s, in one interval; that unit does 3/4 of the work."""
    joules = series(guest["users"], 1)[
        'who_estimated_gpu_joules_total{by="unit",name="train.service",kind="process"}']
    assert joules == pytest.approx(0.75 * (620 * 6 + CARD_W * 15), rel=0.02)


@on(DROP_INS)
def test_the_metrics_are_for_all_under_hidepid_and_tell_only_what_all_may_know(guest):
    step = guest["hidden"]
    assert step.status == 0
    assert 'name="plain.service"' in step.files["2"] and "secret" not in step.files["2"]
    assert set(step.files["visible"].split()) == {
        "alternatives", "ld.so.cache", "private", "pwrstat"}
    times = [float(line.split()[0]) for line in step.files["reads"].splitlines()
             if "perf_event" in line]
    assert times[-1] - times[0] > 14
    assert all(not 0.05 < later - earlier < 14 for earlier, later in zip(times, times[1:]))


@on(SCRAPED)
def test_every_panel_but_the_pods_has_data_and_the_energy_is_true(guest):
    step = guest["unit"]
    empty = {name[:-2] for name in PANELS if not prometheus.values(step, f"running.{name}")}
    assert empty == {f"{part} power by {what}" for part in ("Package", "GPU")
                     for what in ("namespace", "pod")}
    kwh = prometheus.values(step, "running.Energy in this time range, by what it covers A")
    assert kwh == {"pkg+ram+gpu0": pytest.approx((80 + 147 + 34 + CARD_W) / 6000, rel=0.01)}


@on(SCRAPED)
def test_alerts_fire_on_the_units_metrics_and_its_stop_is_no_scrape_error(guest):
    step = guest["unit"]
    running, stopped = (prometheus.alerts(step, moment) for moment in ("running", "stopped"))
    assert {name for name, state in running.items() if state == "firing"} == {
        "PwrstatPowerThrottling", "PwrstatAtPowerLimit"}
    assert stopped["PwrstatStale"] == "firing"
    assert list(prometheus.values(step, "stopped.errors").values()) == [0]


@on(DROP_INS)
def test_the_manuals_drop_in_for_perfmon_is_enough_at_level_2(guest):
    assert f"CapEff:\t{1 << 38:016x}" in guest["perfmon"].stdout
    assert_true_figures(guest, series(guest["perfmon"], 1))
