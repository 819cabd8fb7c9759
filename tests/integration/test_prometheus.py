"""pwrstat's file goes through a real node_exporter to a real Prometheus, both on loopback ports."""

import contextlib
import json
import os
import pathlib
import socket
import statistics
import subprocess
import threading
import time
import urllib.parse
import urllib.request

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
PWRSTAT = os.environ.get("PWRSTAT", ROOT / "build/pwrstat")
DASHBOARD = json.loads((ROOT / "scripts/fleet/dashboard.json").read_text())
QUERIES = {f"{panel['title']} {target['refId']}": target["expr"]
           for panel in DASHBOARD["panels"] for target in panel.get("targets", [])}

WATTS = {"0": 80, "1": 140}
WRAP_UJ = 262143328850
TSC_HZ = 2e9
WINDOW_S = 12
WINDOWS = 5
# By address, in counts a second. Registers overlap in the file: APERF moves with MPERF, and two
# columns are hidden for it.
REGISTERS = {0x10: TSC_HZ, 0xE7: 0.25 * TSC_HZ, 0x3FD: 0.5 * TSC_HZ, 0x60D: 0.1 * TSC_HZ}

MACHINE = """
source tests/cli/tree.bash
make_machine 2 1 1
add_idle_states '0 1' POLL C1 C6
for n in 0 1; do
    add_zone $n package-$n
    add_zone $n:0 dram
    set_limit $n 150
    add_hwmon $n coretemp coretemp.$n "1:Package id $n:63000" '2:Core 0:61000'
    put "$CPUS/cpu$n/thermal_throttle/package_throttle_count" 0
    set_msr $n 0x60D 0
done
card=devices/pci0000:00/0000:03:00.0
put_in "$HWMON/hwmon2" name=amdgpu power1_average=120000000 power1_cap=150000000
put "sys/$card/power/runtime_status" active "sys/$card/gpu_busy_percent" 97
ln -s "../../../$card" "$ROOT/$HWMON/hwmon2/device"
put sys/fs/cgroup/cgroup.controllers cpu "var/log/containers/web_shop_app-$(printf %064d 1).log" ''
"""


def turn_counters(root, stop):
    """Keeps the tree's counters at their rates. Package 0's energy wraps after 12 s."""
    def write(path, data, offset=0):
        with open(root / path, "r+b", buffering=0) as file:
            os.pwrite(file.fileno(), data, offset)

    start = time.monotonic()
    while not stop.wait(0.004):
        for n, watts in WATTS.items():
            now = time.monotonic() - start
            for zone, rate in ((n, watts), (f"{n}:0", 10)):
                energy_uj = int((rate * now - 12 * WATTS["0"]) * 1e6) % WRAP_UJ
                write(f"sys/class/powercap/intel-rapl:{zone}/energy_uj", b"%12d\n" % energy_uj)
            for address, rate in REGISTERS.items():
                write(f"dev/cpu/{n}/msr", int(rate * now).to_bytes(8, "little"), address)


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command) as process:
        try:
            yield
        finally:
            process.terminate()


def free_addresses(count):
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                   for _ in range(count)]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]


class Fleet:
    def __init__(self, folder):
        self.tree, self.file = folder / "root", folder / "textfiles/pwrstat.prom"
        self.exporter, self.server = free_addresses(2)

    def ask(self, path, **arguments):
        url = f"http://{self.server}/api/v1/{path}?{urllib.parse.urlencode(arguments)}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(url, timeout=10) as answer:
            return json.load(answer)["data"]

    def values(self, query):
        return [float(row["value"][1]) for row in self.ask("query", query=query)["result"]]

    def wait_for_scrapes(self, count):
        for _ in range(180):
            with contextlib.suppress(OSError):
                if self.values(f"count_over_time(pwrstat_intervals_total[5m]) >= {count}"):
                    return
            time.sleep(0.5)
        pytest.fail("pwrstat's metrics did not reach Prometheus")

    def by_package(self, query):
        """The median of the last windows: a busy host can stall the made-up counters."""
        end = int(time.time())
        rows = self.ask("query_range", query=query, start=end - WINDOWS + 1, end=end, step=1)
        return {row["metric"]["package"]: statistics.median(float(v) for _, v in row["values"])
                for row in rows["result"]}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    fleet = Fleet(folder)
    subprocess.run(["bash", "-ec", MACHINE], cwd=ROOT, check=True,
                   env=os.environ | {"BATS_TEST_TMPDIR": str(folder)})
    fleet.file.parent.mkdir()
    fleet.file.symlink_to(folder / "pwrstat.prom")
    (folder / "prometheus.yml").write_text(json.dumps({
        "rule_files": [str(ROOT / "scripts/fleet/alerts.yml")],
        "scrape_configs": [{"job_name": "node", "scrape_interval": "1s",
                            "static_configs": [{"targets": [fleet.exporter]}]}]}))
    with contextlib.ExitStack() as stack:
        stop = threading.Event()
        stack.callback(stop.set)
        threading.Thread(target=turn_counters, args=(fleet.tree, stop)).start()
        stack.enter_context(running(
            "prometheus-node-exporter", f"--web.listen-address={fleet.exporter}",
            "--collector.disable-defaults", "--collector.textfile",
            f"--collector.textfile.directory={fleet.file.parent}"))
        stack.enter_context(running(
            "prometheus", f"--web.listen-address={fleet.server}",
            f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"))
        time.sleep(0.5)
        stack.enter_context(running(
            PWRSTAT, "--sysroot", fleet.tree, "-i", "0.2", "-o", folder / "pwrstat.prom",
            "--hide", "Pkg%pc6,PKG_%", "--label", 'rack=r"1\\', "--who", "unit",
            "--idle-watts", "0"))
        stack.enter_context(running(
            PWRSTAT, "who", "--sysroot", fleet.tree, "-i", "0.2", "--by", "container",
            "--idle-watts", "0", "-o", fleet.file.with_name("pods.prom")))
        fleet.wait_for_scrapes(WINDOW_S + WINDOWS + 1)
        yield fleet


def rate(name):
    return f"rate(pwrstat_{name}_total[{WINDOW_S}s])"


@pytest.mark.parametrize("query", [
    rate("package_energy_joules"),
    rate("package_energy_joules") + " / " + rate("package_energy_measured_seconds"),
], ids=["alone", "over its measured time"])
def test_rate_gives_the_true_watts(fleet, query):
    watts = fleet.by_package(query)
    print(watts)
    assert watts == pytest.approx(WATTS, rel=0.02)


@pytest.mark.parametrize("stem, share", [("cpu_busy", 0.25), ("core_cstate", 0.5)])
def test_rates_give_the_true_shares(fleet, stem, share):
    shares = fleet.by_package(
        f"max by (package) ({rate(stem + '_seconds')} / {rate(stem + '_measured_seconds')})")
    assert shares == pytest.approx({"0": share, "1": share}, rel=0.02)


def test_node_exporter_takes_the_file_and_no_counter_falls(fleet):
    assert fleet.values("node_textfile_scrape_error") == [0]
    assert fleet.values('pwrstat_info{rack="r\\"1\\\\"}') == [1]
    for name in fleet.ask("label/__name__/values"):
        if name.startswith("pwrstat_") and name.endswith("_total"):
            assert fleet.values(f"sum(resets({name}[5m]))") == [0], name


@pytest.mark.parametrize("panel", QUERIES)
def test_dashboard_query_returns_data(fleet, panel):
    query = (QUERIES[panel].replace("$__rate_interval", "1m").replace("$job", ".*")
             .replace("$instance", fleet.exporter).replace("$__range:1m", "1m:1s"))
    values = fleet.values(query)
    assert values and all(0 <= value < float("inf") for value in values)


def test_dashboard_variables_have_values(fleet):
    found = {}
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = variable["query"].removeprefix("label_values(")[:-1].split(", ")
        found[label] = fleet.ask(f"label/{label}/values",
                                 **{"match[]": series.replace("$job", "node")})
    assert found == {"job": ["node"], "instance": [fleet.exporter]}


@pytest.mark.parametrize("options", [
    [], ["--by", "cpu", "--enable", "all"], ["--by", "system"], ["--who", "pod"],
    ["--label", "le=1", "--label", "quantile=2", "--label", "state=3", "--label", "empty="],
], ids=" ".join)
def test_promtool_accepts_the_metrics(fleet, options):
    metrics = subprocess.check_output(
        [PWRSTAT, "--sysroot", fleet.tree, "-f", "prom", "-i", "0.1", "-n", "3", *options])
    assert b"pwrstat_package_energy_joules_total" in metrics
    subprocess.run(["promtool", "check", "metrics"], input=metrics, check=True)


def test_alerts_fire_when_they_should():
    subprocess.run(["promtool", "test", "rules", ROOT / "tests/integration/alerts_test.yml"],
                   check=True)
