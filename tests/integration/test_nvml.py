"""NVIDIA's cards: eight that fake_nvml.c plays, and a real one where there is one."""

import csv
import io
import os
import shutil
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1]))
import trees  # noqa: E402

HERE = Path(__file__).parent
CARDS = range(8)
NO_COUNTER, GETS_LOST, BLOCKS, RESTARTS = 1, 3, 5, 6
SOUND = [card for card in CARDS if card not in (GETS_LOST, BLOCKS, RESTARTS)]
BURST_JOULES, BURST_SECONDS, FAULTS_AFTER_S = 3 * 2 * 620, 3 * 2, 2.5
TRAIN = [sys.executable, "-c", """if True:
    import os, time
    open(os.environ["FAKE_NVML_START"], "w").write(str(time.monotonic() + 0.2))
    time.sleep(8.3)"""]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def cells(rows, card, key):
    return [row[key] for row in rows if row["device"] == f"gpu{card}"]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    found = subprocess.run([HERE / "nvml-header"], text=True, capture_output=True, check=False)
    if found.returncode:
        pytest.skip(f"NVIDIA's header cannot be had: {found.stderr}")
    built = tmp_path_factory.mktemp("nvml") / "libnvidia-ml.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-Wmissing-prototypes",
                    "-isystem", found.stdout.strip(), "-o", built, HERE / "fake_nvml.c", "-lm"],
                   check=True)
    return built


class Server:
    """A made-up machine of eight cards."""

    def __init__(self, folder, library):
        self.folder = folder
        trees.write(folder / "root", trees.big_machine(trees.BIG_PACKAGE_CPUS))
        self.environment = os.environ | {"PWRSTAT_NVML": str(library),
                                         "FAKE_NVML_START": str(folder / "start"),
                                         "FAKE_NVML_LOG": str(folder / "calls")}
        for card in CARDS:
            self.set_power(card, runtime_status="active", control="on")

    def set_power(self, card, **files):
        power = self.folder / f"root/sys/bus/pci/drivers/nvidia/0000:0{card}:00.0/power"
        power.mkdir(parents=True, exist_ok=True)
        for name, line in files.items():
            (power / name).write_text(f"{line}\n")

    def start(self, *arguments):
        return subprocess.Popen([os.environ["PWRSTAT"], "--sysroot", self.folder / "root",
                                 *map(str, arguments)], env=self.environment, text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def run(self, *arguments):
        program = self.start(*arguments)
        output, said = program.communicate(timeout=60)
        assert program.returncode == 0, said
        return rows_of(output), said

    def calls(self):
        log = self.folder / "calls"
        return log.read_text().split() if log.exists() else []


@pytest.fixture
def server(tmp_path, library):
    return Server(tmp_path, library)


@pytest.fixture(scope="module", params=[[], ["-i", "1"]], ids=["one interval", "every second"])
def training(request, tmp_path_factory, library):
    server = Server(tmp_path_factory.mktemp("training"), library)
    return server.run("--by", "device", "--csv", "-o", "-", *request.param, "--", *TRAIN)


@pytest.mark.parametrize("card", SOUND)
def test_a_load_that_steps_totals_within_one_percent(training, card):
    rows, _ = training
    seconds = sum(map(float, cells(rows, card, "interval_s")))
    joules = sum(map(float, cells(rows, card, "device_j")))
    assert joules == pytest.approx((80 + card) * seconds + BURST_JOULES, rel=0.01)


def test_each_card_has_its_own_figures(training):
    rows, _ = training
    for card, throttle in zip(SOUND, ["none", "none", "power", "thermal", "prochot"]):
        assert set(cells(rows, card, "device_name")) == {f"Stand-in {card}"}
        assert set(cells(rows, card, "device_bus")) == {f"0000:0{card}:00.0"}
        assert set(cells(rows, card, "device_throttle")) == {throttle}
        assert set(map(float, cells(rows, card, "device_mhz"))) == {1400 + card}
        assert set(map(float, cells(rows, card, "device_temp_c"))) == {60 + card}
        busy = zip(cells(rows, card, "device_busy_pct"), cells(rows, card, "interval_s"))
        assert sum(float(pct) / 100 * float(seconds) for pct, seconds in busy) == pytest.approx(
            BURST_SECONDS, abs=0.5)
        assert float(cells(rows, card, "device_limit_pct")[0]) == pytest.approx(
            float(cells(rows, card, "device_w")[0]) / 7, rel=0.001)


def test_faulty_cards_go_missing_with_their_reasons(training):
    rows, said = training
    assert cells(rows, GETS_LOST, "device_j")[-1] == cells(rows, BLOCKS, "device_j")[-1] == ""
    assert cells(rows, RESTARTS, "device_j").count("") == 1
    assert all(float(watts) < 800 for watts in cells(rows, RESTARTS, "device_w") if watts)
    assert "gpu3 are missing: NVML says: GPU is lost" in said
    assert "gpu5 are missing: it does not answer" in said
    assert "gpu6 are missing: its energy counter started anew" in said


def test_the_sum_is_missing_while_a_card_is_and_whole_without_that_card(server):
    (server.folder / "start").write_text(str(time.monotonic() - 100))
    [row], _ = server.run("--csv", "--gpu", "1,3", "--show", "dgpu_w", "-n", 1, "-i", 0.2)
    assert row["dgpu_w"] == ""
    [row], _ = server.run("--csv", "--gpu", "1", "--show", "dgpu_w", "-n", 1, "-i", 0.2)
    assert float(row["dgpu_w"]) == pytest.approx(81, rel=0.01)


def helpers_of(server):
    def mentions_the_tree(process):
        try:
            return bytes(server.folder) in (process / "cmdline").read_bytes()
        except OSError:
            return False

    return [process for process in Path("/proc").glob("[0-9]*") if mentions_the_tree(process)]


def test_a_card_that_blocks_holds_up_neither_the_samples_nor_ctrl_c(server):
    (server.folder / "start").write_text(str(time.monotonic() - FAULTS_AFTER_S))
    program = server.start("--csv", "--gpu", f"0,{BLOCKS}", "--show", "dgpu_w", "-i", 0.1)
    rows = rows_of("".join(program.stdout.readline() for _ in range(11)))
    assert len(helpers_of(server)) == 3
    program.send_signal(signal.SIGINT)
    program.communicate(timeout=10)
    assert statistics.median(float(row["interval_s"]) for row in rows) < 0.15
    deadline = time.monotonic() + 10
    while helpers_of(server):
        assert time.monotonic() < deadline, "a helper has outlived the run"
        time.sleep(0.05)


def test_the_library_is_not_started_without_a_device_column_or_while_a_card_sleeps(server):
    server.run("--csv", "--show", "busy_pct", "-n", 1, "-i", 0.1)
    for card in CARDS:
        server.set_power(card, runtime_status="suspended")
    rows, _ = server.run("--csv", "--by", "device", "-n", 1, "-i", 0.1)
    assert [row["device_throttle"] for row in rows] == ["asleep"] * len(CARDS)
    server.set_power(0, runtime_status="active")
    _, said = server.run("--csv", "--by", "device", "-n", 1, "-i", 0.1)
    assert "would wake another card" in said
    assert server.calls() == []


def test_an_idle_card_is_let_go_so_that_it_can_sleep(server):
    server.set_power(0, control="auto")
    program = server.start("--csv", "--gpu", 0, "--show", "dgpu_w", "-i", 0.5, "-n", 40)
    assert "left alone" in next(line for line in program.stderr if "gpu0 are missing" in line)
    assert server.calls() == ["start", "stop"]
    server.set_power(0, runtime_status="suspended")
    assert any(row["dgpu_w"] == "0.000" for row in csv.DictReader(program.stdout))
    program.terminate()
    program.communicate()
    assert server.calls() == ["start", "stop"]


def smi(*query):
    return subprocess.Popen(["nvidia-smi", "-i", "0", "--format=csv,noheader,nounits", *query],
                            text=True, stdout=subprocess.PIPE)


def test_a_real_card_under_load_agrees_with_nvidia_smi():
    """$GPU_LOAD is a command that keeps the first card busy; PyTorch serves without one."""
    address = shutil.which("nvidia-smi") and smi("--query-gpu=pci.bus_id").communicate()[0].strip()
    if not address or ":" not in address:
        pytest.skip("this machine has no NVIDIA GPU")
    load = subprocess.Popen(["sh", "-c", "exec " + os.environ.get("GPU_LOAD", """python3 -c '
import torch
square = torch.rand(8192, 8192, device="cuda")
while True: (square @ square).sum().item()'""")])
    try:
        time.sleep(20)
        if load.poll() is not None:
            pytest.skip("nothing loads the GPU; install PyTorch or set GPU_LOAD")
        peer = smi("--query-gpu=power.draw", "--loop-ms=100")
        ours = subprocess.run([os.environ["PWRSTAT"], "--csv", "--gpu", address[-12:].lower(),
                               "--show", "dgpu_w", "-i", "20", "-n", "1"],
                              text=True, capture_output=True, check=False)
        peer.terminate()
    finally:
        load.kill()
    watts = statistics.fmean(map(float, peer.communicate()[0].split()))
    assert float(rows_of(ours.stdout)[0]["dgpu_w"]) == pytest.approx(watts, rel=0.05)


def test_who_splits_a_card_among_its_processes(server):
    root = server.folder / "root"
    for card in CARDS:
        if card not in (0, 2):
            shutil.rmtree(root / f"sys/bus/pci/drivers/nvidia/0000:0{card}:00.0")
    for pid, name in (100, "train"), (200, "serve"):
        (root / f"proc/{pid}").mkdir()
        (root / f"proc/{pid}/stat").write_text(f"{pid} ({name}) S{' 1' * 49}\n")
    log = server.folder / "who.csv"
    subprocess.run([os.environ["PWRSTAT"], "who", "--sysroot", root, "-o", log, "--", *TRAIN],
                   env=server.environment, check=True)
    rows = rows_of(log.read_text())
    joules = {row["name"]: float(row["est_gpu_j"]) for row in rows}
    assert joules["train"] == pytest.approx(0.75 * BURST_JOULES, rel=0.05)
    assert joules["serve"] == pytest.approx(0.25 * BURST_JOULES, rel=0.05)
    assert joules["(not seen)"] == pytest.approx(BURST_JOULES, rel=0.05)
    assert joules["(idle machine)"] == pytest.approx(162 * float(rows[0]["interval_s"]), rel=0.1)
