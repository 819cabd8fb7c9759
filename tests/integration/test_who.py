"""The idle power of `pwrstat who` over long runs: on a fake clock, and on real machines' curves."""

import csv
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

PROJECT = Path(__file__).resolve().parents[2]
sys.path.append(str(PROJECT / "tests"))
import trees  # noqa: E402

PROGRAM = os.environ.get("PWRSTAT", PROJECT / "build/pwrstat")
MEASUREMENTS = PROJECT.parent / "shared/data/measurements"
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


def rising(rate, scale):
    """The rate is a number, or a dictionary of rates by the second from which each holds."""
    rates = rate if isinstance(rate, dict) else {0: rate}
    return "{1+" + "".join(f"{f'@{second}:' if second else ''}{rate * scale:f}"
                           for second, rate in rates.items()) + "}"


class Server:
    """One package of four CPUs, whose counters rise with the fake clock of tests/compat."""

    def __init__(self, folder):
        self.folder, self.root = folder, folder / "moving/root"
        self.memory = self.root / "var/lib/pwrstat/idle"
        self.governor = self.root / trees.CPUS / "cpu2/cpufreq/scaling_governor"
        trees.write(self.root, trees.topology(1, 4, 1) | trees.cpuinfo(
            "GenuineIntel", 6, 0x55, "", "Xeon") | {
                str(self.governor.relative_to(self.root)): "powersave"})

    def run(self, busy_cpus, watts, *options, has_stat=True, stat_cpus=None):
        """Returns the rows of the last interval by name, and the notices."""
        ticks = rising(busy_cpus, 100)
        told = ticks if stat_cpus is None else rising(stat_cpus, 100)
        trees.write(self.root, trees.zone("0", "package-0", rising(watts, 1e6))
                    | (trees.stat(f"0 {told} 0 0 0 0 0 0 0 0 0") if has_stat else {})
                    | {"proc/9/stat": f"9 (job) S 1{' 0' * 9} {ticks}{' 0' * 38}"})
        (self.folder / "clock").unlink(missing_ok=True)
        done = subprocess.run(
            [PROGRAM, "who", "--sysroot", self.root, "--csv", *options], text=True, check=True,
            env=os.environ | {"FAKE_TIME": str(self.folder / "clock"),
                              "LD_PRELOAD": str(PROJECT / "build/fake_time.so")},
            capture_output=True, stdin=subprocess.DEVNULL, timeout=60)
        return {row["name"]: row for row in csv.DictReader(io.StringIO(done.stdout))}, done.stderr

    def idle_for(self, seconds, *options):
        return self.run(0, 80, "-i", "20", "--duration", str(seconds), *options)

    def totals(self, busy_cpus, watts, *options):
        self.run(busy_cpus, watts, "-o", self.folder / "totals.json", *options)
        return {row["name"]: row for row in json.loads((self.folder / "totals.json").read_text())}

    def job_w(self, watts=100):
        cell = self.run(1, watts)[0]["job"]["est_w"]
        return float(cell) if cell else None


@pytest.fixture
def server(tmp_path):
    subprocess.run(["make", "-s", "build/fake_time.so"], cwd=PROJECT, check=True)
    return Server(tmp_path)


@pytest.fixture
def taught(server):
    server.idle_for(320)
    return server


def test_a_steady_load_is_not_split_and_metrics_say_so(server):
    rows, said = server.run(1, 100, "-o", "-", "-o", server.folder / "m.prom", "--by", "name")
    assert (rows["job"]["est_w"], rows["job"]["est_j"], rows["job"]["cpu_pct"]) == (
        "", "", "100.000")
    assert (rows["(not split)"]["kind"], float(rows["(not split)"]["est_j"])) == ("unsplit", 500)
    joules = re.findall(r'^pwrstat_who_estimated_joules_total.*name="(.*?)".* (.*)',
                        (server.folder / "m.prom").read_text(), re.MULTILINE)
    assert joules == [("(not split)", "500")] and "--idle-watts" in said


def test_a_long_run_gives_later_ones_their_watts_at_once(taught):
    rows, _ = taught.run(1, 100, "-i", "1", "-n", "1", "-o", "-", "-o", taught.folder / "a.pwr")
    assert (float(rows["job"]["est_w"]), rows["job"]["idle_power"]) == (approx(20), "measured")
    table = subprocess.check_output([PROGRAM, "replay", taught.folder / "a.pwr"], text=True)
    assert "remembered" in table and taught.memory.stat().st_mode & 0o777 == 0o644


def test_a_short_run_and_a_given_figure_leave_nothing(server):
    server.idle_for(200)
    server.idle_for(320, "--idle-watts", "70")
    assert not (server.root / "var").exists()


def test_other_settings_do_not_get_it(taught):
    taught.governor.write_text("performance\n")
    assert taught.job_w() is None
    taught.governor.write_text("powersave\n")
    assert taught.job_w() == approx(20)


def test_a_long_run_keeps_what_fits_and_drops_what_does_not(taught):
    taught.run(1, 100, "-i", "20", "--duration", "320")
    assert taught.job_w(watts=70) is None and taught.job_w() == approx(20)
    taught.run(1, 70, "-i", "20", "--duration", "320")
    assert taught.job_w() is None


def test_a_figure_from_an_idle_machine_is_dropped_when_no_light_load_could_draw_so_much(taught):
    assert taught.run(0.3, 146)[0]["job"]["est_w"] == ""
    assert float(taught.run(0.3, 86)[0]["job"]["est_w"]) == approx(6)


def test_a_run_drops_its_own_figure_when_a_load_draws_less(server):
    rows, _ = server.run({0: 0, 60: 2}, {0: 140, 60: 120}, "-i", "20", "--duration", "400")
    assert rows["job"]["est_w"] == "" and not server.memory.exists()


@pytest.mark.parametrize("rise_s", [200, 280])
def test_a_run_drops_its_own_figure_when_no_such_load_could_draw_so_much(server, rise_s):
    rows, _ = server.run({0: 0, 100: 0.3}, {0: 80, 100: 86, rise_s: 146},
                         "-i", "20", "--duration", "1h")
    assert rows["job"]["est_w"] == server.run(0.3, 146)[0]["job"]["est_w"] == ""


@pytest.mark.parametrize("cpus, watts", [(0.3, 146), (2, 70)])
def test_an_hour_in_which_a_remembered_figure_fitted_does_not_keep_it(taught, cpus, watts):
    rows, _ = taught.run({0: 0.3, 3600: cpus}, {0: 86, 3600: watts},
                         "-i", "20", "--duration", "3720")
    assert rows["job"]["est_w"] == "" and taught.memory.read_text() == ""


@pytest.mark.parametrize("watts", [146, 56])
def test_a_fitted_figure_is_dropped_when_the_quietest_load_belies_it(server, watts):
    cpus = {20 * step: (0.3, 1, 2)[step % 3] for step in range(10)}
    rows, _ = server.run(cpus, {at: 80 + 20 * busy for at, busy in cpus.items()} | {600: watts},
                         "-i", "20", "--duration", "720")
    assert rows["job"]["est_w"] == server.run(0.3, watts)[0]["job"]["est_w"] == ""


def test_a_remembered_peak_that_no_load_could_draw_excuses_nothing(taught):
    key = taught.memory.read_text().split()[0]
    taught.memory.write_text(f"{key} fitted 80.0000 0.3000 0.3000 146.0000 package 0\n")
    assert taught.run(0.3, 146)[0]["job"]["est_w"] == ""


def test_a_spike_of_the_counter_before_any_vote_is_not_remembered_as_the_heaviest_load(server):
    server.run({0: 1, 100: 0, 200: 1}, {0: 400, 1: 100, 100: 80, 200: 100},
               "-i", "20", "--duration", "320")
    assert server.job_w() == approx(20) and server.job_w(watts=140) is None


@pytest.mark.parametrize("stall_w", [80, 0])
def test_the_wait_before_a_command_tells_the_idle_power_though_the_counter_stalls(server, stall_w):
    rows = server.totals({0: 0, 0.5: 1}, {0: 80, 0.15: stall_w, 0.22: 80, 0.5: 100},
                         "--", "sleep", "3")
    assert rows["job"]["est_w"] == approx(20, rel=0.01)


@pytest.mark.parametrize("stall", [(105, 120), (105, 108), (110, 130), (110, 150)])
@pytest.mark.parametrize("quiet_s", [20, 60, 200])
def test_a_counter_that_stalls_while_all_is_quiet_teaches_nothing_wrong(server, stall, quiet_s):
    end = 100 + quiet_s
    watts = {0: 100, 100: 80, end: 100, stall[0]: 0, stall[1]: 80 if stall[1] < end else 100}
    watts = {at: rate for at, rate in sorted(watts.items()) if not stall[0] < at < stall[1]}
    rows, _ = server.run({0: 1, 100: 0, end: 1}, watts, "-i", "20", "--duration", "400")
    for job_w in float(rows["job"]["est_w"] or 0) or None, server.job_w():
        assert job_w == approx(20, rel=0.01) or (job_w is None and quiet_s < 200)


def test_totals_keep_the_idle_power_that_was_true_at_the_time(server):
    rows = server.totals({0: 0, 60: 0.3, 660: 0}, {0: 140, 60: 146, 660: 80},
                         "-i", "20", "--duration", "1h")
    assert rows["job"]["est_j"] == approx(6 * 600, rel=0.01)


def test_a_machine_whose_load_cannot_be_read_is_not_taken_for_idle(server):
    rows, _ = server.run(3, 140, "-i", "20", "--duration", "320", has_stat=False)
    assert rows["job"]["est_w"] == "" and not server.memory.exists()


def test_a_machine_whose_load_stands_still_while_a_process_runs_is_not_taken_for_idle(server):
    rows, _ = server.run(3, 140, "-i", "20", "--duration", "320", stat_cpus=0)
    assert rows["job"]["est_w"] == "" and not server.memory.exists()


def test_joules_of_a_part_of_the_time_do_not_pass_for_the_whole(server):
    """The counter stalls for two of six seconds, and makes up for that in the next."""
    watts = {0: 100, 2: 0, 4: 300, 5: 100}
    job = server.totals(1, watts, "-i1", "-n6", "--idle-watts", "80")["job"]
    assert (job["est_j"], job["pkg_j"], job["est_w"], job["measured_s"]) == (None, None, 20, 3)


@pytest.mark.parametrize("change", [
    lambda file: file.chmod(0o666),
    lambda file: file.parent.chmod(0o775),
    pytest.param(lambda file: os.chown(file, 1000, 1000), marks=needs_root),
    pytest.param(lambda file: os.chown(file.parent, 1000, 1000), marks=needs_root),
])
def test_a_file_that_another_user_could_have_written_is_not_believed(taught, change):
    change(taught.memory)
    rows, said = taught.run(1, 100)
    assert rows["job"]["est_w"] == "" and "other users could have written" in said


@needs_root
def test_the_folder_of_a_service_with_a_dynamic_user_is_believed(taught):
    private = taught.root / "var/lib/private"
    private.mkdir(mode=0o700)
    taught.memory.parent.rename(private / "pwrstat")
    taught.memory.parent.symlink_to("private/pwrstat")
    for path in taught.memory, private / "pwrstat":
        os.chown(path, 61234, 61234)
    assert taught.job_w() == approx(20)
    private.chmod(0o755)
    assert taught.job_w() is None


def test_a_link_that_leads_out_of_the_tree_is_not_followed(server):
    outside = server.folder / "outside"
    outside.mkdir()
    (server.root / "var").symlink_to(outside)
    _, said = server.idle_for(320)
    assert not list(outside.iterdir()) and "cannot be kept" in said


@pytest.mark.parametrize("damage", [
    lambda text: "", lambda text: text[:len(text) // 2], lambda text: "[1]\n",
    lambda text: text.replace(" 80.0", " -80.0"), lambda text: text.replace(" 80.0000", " nan"),
    lambda text: text.replace("measured", "given"),
])
def test_a_damaged_file_is_as_none_until_the_next_long_run(taught, damage):
    taught.memory.write_text(damage(taught.memory.read_text()))
    assert taught.job_w() is None
    taught.idle_for(320)
    assert taught.job_w() == approx(20)


def test_the_first_form_of_the_file_is_read(taught):
    key = taught.memory.read_text().split()[0]
    card = f"{key} measured 30.0000 0.0000 1.0000 250.0000 0000:03:00.0 A card\n"
    taught.memory.write_text(f"{key} fitted 90.0000 0.5000 2.0000 120.0000 package 0\n{card}")
    rows, _ = taught.run(1, 100)
    assert (float(rows["job"]["est_w"]), rows["job"]["idle_power"]) == (approx(10), "fitted")
    assert taught.job_w(watts=150) is None
    taught.idle_for(320)
    assert taught.job_w() == approx(20) and card in taught.memory.read_text()


@pytest.mark.skipif(not MEASUREMENTS.exists(), reason="the real machines' data is not here")
def test_no_process_on_a_real_curve_is_charged_over_a_third_more_than_it_adds():
    lines = subprocess.check_output(
        [sys.executable, MEASUREMENTS / "check_idle.py", PROGRAM, MEASUREMENTS], text=True)
    errors = [int(pct) for pct in re.findall(r"([-+]\d+)%  (?:measured|fitted)\n", lines)]
    assert len(errors) >= 27 and max(errors) <= 35, lines
