"""NVIDIA's cards: eight that fake_nvml.c plays, and a real one where there is one."""

import contextlib
import csv
import io
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import threading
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
EDGES_S = 0, 2, 2.7, 4.7, 5.4, 7.4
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
        trees.write(self.folder / f"root/sys/bus/pci/drivers/nvidia/0000:0{card}:00.0/power", files)

    def let_sleep(self, card, d3="Enabled (fine-grained)", delay_ms=20000):
        self.set_power(card, control="auto", autosuspend_delay_ms=delay_ms)
        trees.write(self.folder / "root", {
            f"proc/driver/nvidia/gpus/0000:0{card}:00.0/power": f"Runtime D3 status:      {d3}"})

    def work_from(self, seconds):
        (self.folder / "start").write_text(str(time.monotonic() + seconds))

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


@contextlib.contextmanager
def pauses_of_the_machine():
    """Gathers the times, from and to, in which a CPU ran nothing of ours, as under a busy host."""
    pauses, is_over = [], threading.Event()

    def watch(cpu):
        os.sched_setaffinity(0, {cpu})
        before = time.monotonic()
        while not is_over.wait(0.005):
            now = time.monotonic()
            if now - before > 0.025:
                pauses.append((before, now))
            before = now

    threads = [threading.Thread(target=watch, args=(cpu,)) for cpu in os.sched_getaffinity(0)]
    for thread in threads:
        thread.start()
    try:
        yield pauses
    finally:
        is_over.set()
        for thread in threads:
            thread.join()


@pytest.fixture(scope="module", params=[[], ["-i", "1"]], ids=["one interval", "every second"])
def training(request, tmp_path_factory, library):
    """Nothing can time an edge that falls into a pause, so such a run is made again."""
    for _ in range(6):
        server = Server(tmp_path_factory.mktemp("training"), library)
        with pauses_of_the_machine() as pauses:
            result = server.run("--by", "device", "--csv", "-o", "-", *request.param, "--", *TRAIN)
        start = float((server.folder / "start").read_text())
        if not any(began - 0.025 < start + edge < ended + 0.025
                   for began, ended in pauses for edge in EDGES_S):
            return result
    pytest.skip("in each of six runs, the machine was paused just as the load changed")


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
    server.work_from(-100)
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
    server.work_from(0.5 - FAULTS_AFTER_S)
    program = server.start("--csv", "--gpu", f"0,{BLOCKS}", "--show", "dgpu_w", "-i", 0.1)
    rows = rows_of("".join(program.stdout.readline() for _ in range(21)))
    assert rows[-1]["dgpu_w"] == ""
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
    server.let_sleep(0)
    program = server.start("--csv", "--gpu", 0, "--show", "dgpu_w", "-i", 0.5, "-n", 40)
    assert "left alone" in next(line for line in program.stderr if "gpu0 are missing" in line)
    assert server.calls() == ["start", "stop"]
    server.set_power(0, runtime_status="suspended")
    assert any(row["dgpu_w"] == "0.000" for row in csv.DictReader(program.stdout))
    program.terminate()
    program.communicate()
    assert server.calls() == ["start", "stop"]


def test_a_driver_that_is_slow_to_start_is_waited_for(server):
    server.environment["FAKE_NVML_SLOW"] = "3"
    [row], said = server.run("--csv", "--gpu", "0,2", "-n", 1, "-i", 2)
    assert float(row["dgpu_w"]) == pytest.approx(80 + 82, rel=0.06)
    assert said.count("waiting for the GPUs' driver") == 1


def test_without_the_library_the_total_is_missing_unless_the_cards_are_not_ours(server):
    server.environment["PWRSTAT_NVML"] = "/nonesuch/libnvidia-ml.so.1"
    [row], said = server.run("--csv", "-n", 1, "-i", 0.1)
    assert (row["total_w"], row["dgpu_w"], row["covers"]) == ("", "", "pkg+gpu0-7")
    assert said.count("install the NVML library") == 1
    trees.write(server.folder / "root", {"dev/null": ""})
    [row], said = server.run("--csv", "-n", 1, "-i", 0.1)
    assert row["covers"] == "pkg without=gpu0-7"
    assert "has no /dev/nvidiactl" in said


def test_another_job_s_cards_are_left_out_with_one_notice(server):
    server.environment["FAKE_NVML_DENIED"] = "034567"
    [row], said = server.run("--csv", "-n", 1, "-i", 2)
    assert float(row["dgpu_w"]) == pytest.approx(81 + 82, rel=0.04)
    assert row["covers"] == "pkg+gpu1-2 without=gpu0+3-7"
    assert said.count("gpu3") == 1 and "leave out gpu0, gpu3, gpu4" in said


@pytest.mark.parametrize("factor", [0.57, 1.37])
def test_a_counter_that_disagrees_with_the_power_gives_way_to_it(server, factor):
    server.environment["FAKE_NVML_FACTOR"] = str(factor)
    totals = server.folder / "run.json"
    rows, said = server.run("--csv", "-o", "-", "-o", totals, "--gpu", 0, "--show", "dgpu_w",
                            "-i", 1, "-n", 5)
    assert json.loads(totals.read_text())["totals"]["dgpu_w"] == pytest.approx(80, rel=0.02)
    assert float(rows[-1]["dgpu_w"]) == pytest.approx(80, rel=0.02)
    assert "so its power is integrated instead" in said


def test_a_counter_s_error_from_before_the_run_is_not_corrected_in_it(server):
    server.environment["FAKE_NVML_FACTOR"] = "0.57"
    totals, plug = server.folder / "run.json", server.folder / "root/plug"
    plug.touch()
    program = server.start("-o", totals, "--gpu", 0, "--show", "dgpu_w", "--add", "/plug,watts",
                           "-i", 1, "-n", 3)
    time.sleep(1.2)  # The run waits for that meter, while the card is already being read.
    plug.write_text("500\n")
    assert "so its power is integrated instead" in program.communicate(timeout=60)[1]
    assert json.loads(totals.read_text())["totals"]["dgpu_w"] == pytest.approx(80, rel=0.02)


def test_a_card_is_not_rested_if_it_cannot_sleep_hides_its_load_or_has_a_command(tmp_path, library):
    runs = []
    for name, d3, end in (("server", "Not supported", ["-n", 5]), ("mig", "Enabled", ["-n", 5]),
                          ("command", "Enabled", ["--", "sleep", 5])):
        server = Server(tmp_path / name, library)
        server.let_sleep(0, d3)
        server.environment |= {"FAKE_NVML_MIG": "1"} if name == "mig" else {}
        runs.append(server.start("--csv", "-o", "-", "--show", "dgpu_w", "-i", 1, *end))
    for run in runs:
        rows = rows_of(run.communicate(timeout=60)[0])
        assert len(rows) >= 5 and all(row["dgpu_j"] for row in rows)


def test_work_that_starts_in_a_rest_is_in_the_totals(server):
    server.let_sleep(0, delay_ms=1000)
    server.work_from(4.5)
    totals, recording = server.folder / "run.json", server.folder / "run.pwr"
    rows, said = server.run("--csv", "-o", "-", "-o", totals, "-o", recording, "--show", "dgpu_w",
                            "-i", 1, "-n", 13)
    assert "left alone" in said and "" in [row["dgpu_w"] for row in rows]
    replayed = subprocess.check_output([os.environ["PWRSTAT"], "replay", recording, "-f", "json"])
    for run in json.loads(totals.read_text()), json.loads(replayed):
        assert run["totals"]["dgpu_j"] == pytest.approx(80 * 13 + BURST_JOULES, rel=0.01)
        assert run["complete"]


def test_under_wsl_the_library_says_which_cards_there_are(server):
    shutil.rmtree(server.folder / "root/sys/bus")
    trees.write(server.folder / "root", {"dev/dxg": ""})
    server.run("--csv", "--show", "busy_pct", "-n", 1, "-i", 0.1)
    assert server.calls() == []
    rows, _ = server.run("--csv", "--by", "device", "-n", 1, "-i", 0.1)
    assert [row["device_name"] for row in rows] == [f"Stand-in {card}" for card in CARDS]
    [row], _ = server.run("--csv", "--gpu", 1, "-n", 1, "-i", 0.2)
    assert float(row["dgpu_w"]) == pytest.approx(81, rel=0.01)


HOST = """if True:
    import ctypes, os, time, pwrstat
    assert ctypes.CDLL(os.environ["PWRSTAT_NVML"]).nvmlInit_v2() == 0
    with pwrstat.measure("device_w", "total_w") as region:
        time.sleep(0.5)
    print(region["device_w", "gpu1"], region.text("covers"))"""


def test_the_library_reads_the_cards_of_a_host_that_has_started_nvml(server):
    """Only the shared library is there, as in a wheel."""
    alone = server.folder / "alone"
    alone.mkdir()
    shutil.copy(Path(os.environ["PWRSTAT"]).with_name("libpwrstat.so.0"), alone)
    shutil.copy(HERE.parents[1] / "src/lib/pwrstat.py", alone)
    said = subprocess.check_output(
        [sys.executable, "-c", HOST], text=True, cwd=alone, env=server.environment | {
            "LD_LIBRARY_PATH": str(alone), "PWRSTAT_SYSROOT": str(server.folder / "root")})
    watts, covers = said.split()
    assert (float(watts), covers) == (pytest.approx(81, rel=0.01), "pkg+gpu0-7")


def test_the_test_of_hardware_holds_the_cards_against_nvidia_smi(server):
    """This nvidia-smi is right until the GPU's load has started."""
    tools = server.folder / "tools"
    server.environment["FAKE_NVML_DENIED"] = "234567"
    trees.write(tools, {
        "pwrstat": f'#!/bin/sh\nexec {os.environ["PWRSTAT"]} "$@" --sysroot {server.folder}/root',
        "nvidia-smi": f"""#!/bin/sh
            [ -e {tools}/loaded ] && watts=200 || watts=81.00
            while sleep 0.1; do echo 0, 80.00; echo 1, $watts; done"""})
    for tool in tools.iterdir():
        tool.chmod(0o755)
    load = f"touch {tools}/loaded; sleep 300"
    run = subprocess.run([HERE.parent / "hardware", "--seconds", "2"], text=True, check=False,
                         capture_output=True, env=server.environment | {
                             "PWRSTAT": str(tools / "pwrstat"), "GPU_LOAD": load,
                             "PATH": f"{tools}:{os.environ['PATH']}"})
    verdicts = [line.split()[-1] for line in run.stdout.splitlines() if "  dgpu_w" in line]
    assert (run.returncode, verdicts) == (1, ["ok", "ok", "ok", "DIFFER"])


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


def who(server, cards, *options):
    root = server.folder / "root"
    for card in CARDS:
        if card not in cards:
            shutil.rmtree(root / f"sys/bus/pci/drivers/nvidia/0000:0{card}:00.0")
    for pid, name in (100, "train"), (200, "serve"):
        (root / f"proc/{pid}").mkdir()
        (root / f"proc/{pid}/stat").write_text(f"{pid} ({name}) S{' 1' * 49}\n")
    log = server.folder / "who.csv"
    subprocess.run([os.environ["PWRSTAT"], "who", "--sysroot", root, "-o", log, *options],
                   env=server.environment, check=True)
    return rows_of(log.read_text())


@pytest.mark.parametrize("options, name", [([], "(not split)"),
                                           (["--idle-watts", "0"], "(not seen)")])
def test_who_does_not_take_a_card_that_hides_its_load_for_idle(server, options, name):
    server.environment["FAKE_NVML_MIG"] = "1"
    rows = who(server, [2], *options, "--", *TRAIN)
    joules = {row["name"]: float(row["est_gpu_j"] or 0) for row in rows}
    assert joules["(idle machine)"] == 0
    assert joules[name] == pytest.approx(BURST_JOULES + 82 * float(rows[0]["interval_s"]), rel=0.05)


@pytest.mark.parametrize("factor", ["0.5", "2"])
def test_who_forgets_the_idle_power_that_a_lying_counter_taught(server, factor):
    server.environment["FAKE_NVML_FACTOR"] = factor
    rows = who(server, [0], "-i", "1", "--",
               sys.executable, "-c", TRAIN[2].replace("0.2", "5.3"))
    idle = [row for row in rows if row["kind"] == "idle" and 6.5 < float(row["elapsed_s"]) < 7.5]
    assert [float(row["est_gpu_w"]) for row in idle] == [pytest.approx(80, rel=0.02)]


def test_who_splits_a_card_among_its_processes(server):
    """The counter's steps do not fit the half second of rest before the command."""
    server.environment["FAKE_NVML_STEP"] = "0.14"
    rows = who(server, [0, 2], "--", *TRAIN)
    joules = {row["name"]: float(row["est_gpu_j"]) for row in rows}
    assert joules["train"] == pytest.approx(0.75 * BURST_JOULES, rel=0.05)
    assert joules["serve"] == pytest.approx(0.25 * BURST_JOULES, rel=0.05)
    assert joules["(not seen)"] == pytest.approx(BURST_JOULES, rel=0.05)
    assert joules["(idle machine)"] == pytest.approx(162 * float(rows[0]["interval_s"]), rel=0.03)
