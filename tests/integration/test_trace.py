"""Traces as Perfetto's own viewer reads them, in Chromium."""

import functools
import http.server
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from browser import PATIENCE_S, Browser

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "bench"))
from recordings import GpuServer  # noqa: E402

PWRSTAT = os.environ["PWRSTAT"]
TORCH_PYTHON = os.environ.get("TORCH_PYTHON", sys.executable)
INTERVAL_S = 0.2

# The meter reads 100 W, and 400 W from the moment at which "heavy" begins.
TRAIN = """
import os, time, torch
def work(name, watts):
    with torch.profiler.record_function(name):
        os.write(int(os.environ["PWRSTAT_MARK_FD"]), b"train\\n" * (name == "light"))
        until = time.monotonic() + 1.5
        while time.monotonic() < until:
            open("meter", "r+").write(f"{watts}\\n")
            torch.ones(200, 200) @ torch.ones(200, 200)
            time.sleep(0.01)
with torch.profiler.profile() as profile:
    work("light", 100)
    work("heavy", 400)
profile.export_chrome_trace("torch.json")
"""


class Viewer:
    def __init__(self, browser, served, port):
        self.browser, self.served, self.port = browser, served, port

    def open(self, trace):
        name = f"{time.monotonic_ns()}.json"
        shutil.copy(trace, self.served / name)
        site = f"http://127.0.0.1:{self.port}"
        self.browser.open("about:blank")
        self.browser.open(f"{site}/#!/?url={site}/{name}", width=1400)
        deadline = time.monotonic() + PATIENCE_S
        while not self.browser.evaluate("document.body?.innerText.includes('pwrstat')"):
            assert time.monotonic() < deadline, self.browser.evaluate("document.body.innerText")
            time.sleep(0.2)

    def query(self, sql):
        return json.loads(self.browser.evaluate(f"""(async () => {{
            const result = await [...globals.engines.values()][0].query({json.dumps(sql)});
            const rows = [];
            for (const row = result.iter({{}}); row.valid(); row.next())
                rows.push(result.columns().map(name => row.get(name)));
            return JSON.stringify(rows,
                (_, value) => typeof value == "bigint" ? Number(value) : value);
        }})()"""))

    def counter(self, name):
        return self.query("select ts / 1e9, value from counter join counter_track on track_id = "
                          f"counter_track.id where name = '{name}' order by ts")

    def errors(self):
        return self.query("select name from stats where severity != 'info' and value > 0")


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    found = subprocess.run([HERE / "perfetto-viewer"], capture_output=True, text=True)
    if found.returncode:
        pytest.skip("Perfetto's viewer cannot be fetched: that takes micromamba and conda-forge")
    served = tmp_path_factory.mktemp("served")
    for path in Path(found.stdout.strip()).iterdir():
        (served / path.name).symlink_to(path)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(
        http.server.SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield Viewer(browser, served, server.server_port)
    browser.close()
    server.shutdown()


def test_the_viewer_has_the_values_the_phases_and_the_gap(viewer, tmp_path):
    """Idle, the packages draw 80 W and a GPU 100 W; at work, 300 W and 700 W."""
    server = GpuServer(8)
    (tmp_path / "run.pwr").write_text(server.header(phases=True) + "".join(
        server.interval(second, server.readings([second >= 2] * 8), "fit" if second >= 2 else "")
        for second in (0, 1, 2, 4)))
    subprocess.run([PWRSTAT, "replay", "run.pwr", "-o", "run.trace"], cwd=tmp_path, check=True)
    viewer.open(tmp_path / "run.trace")
    assert not viewer.errors()
    assert viewer.counter("PkgWatt W") == [[0, 80], [1, 80], [2, 300], [4, 300]]
    assert viewer.counter("gpu3 DevWatt W")[2] == [2, 700]
    assert viewer.counter("Bzy_MHz MHz")[-1] == [4, 2900]
    assert viewer.query("select thread_name, name, ts / 1e9, dur / 1e9 from (select slice.*, "
                        "thread.name as thread_name from slice join thread_track on track_id = "
                        "thread_track.id join thread using (utid)) where thread_name in "
                        "('Phase', 'PkgWatt') order by ts") == [
        ["Phase", "(start)", 0, 2], ["Phase", "fit", 2, 3], ["PkgWatt", "not measured", 3, 1]]


def test_a_step_of_power_lies_within_an_interval_of_its_cause_in_pytorchs_trace(viewer, tmp_path):
    if subprocess.run([TORCH_PYTHON, "-c", "import torch"], capture_output=True).returncode:
        pytest.skip("PyTorch is too large for CI; name a Python that has it in TORCH_PYTHON")
    (tmp_path / "meter").write_text("100\n")
    subprocess.run([PWRSTAT, "--add", f"{tmp_path}/meter,watts", "-i", str(INTERVAL_S), "--marks",
                    "-o", "run.trace", "--trace-with", "torch.json", "--", TORCH_PYTHON, "-c",
                    TRAIN], cwd=tmp_path, check=True)
    theirs, both = (json.loads((tmp_path / name).read_text())["traceEvents"]
                    for name in ("torch.json", "run.trace"))
    assert both[:len(theirs)] == theirs
    viewer.open(tmp_path / "run.trace")
    starts = dict(viewer.query("select name, ts / 1e9 from slice "
                               "where name in ('light', 'heavy', 'train')"))
    rise = next(at for at, watts in viewer.counter("TotalWatt W") if watts > 105)
    print(f"the rise is {rise - starts['heavy']:+.4f} s from its cause, "
          f"and the mark {starts['train'] - starts['light']:+.4f} s")
    assert rise == pytest.approx(starts["heavy"], abs=INTERVAL_S)
    assert starts["train"] == pytest.approx(starts["light"], abs=0.05)
