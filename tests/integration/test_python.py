"""The Python module as pip installs it, in fresh virtual environments outside the checkout."""

import os
import re
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(PROJECT / "tests"))
import trees  # noqa: E402

PRELUDE = """
import os, time, pwrstat

def spend(*joules):
    for package, amount in enumerate(joules):
        path = f"{os.environ['PWRSTAT_SYSROOT']}/sys/class/powercap/intel-rapl:{package}/energy_uj"
        with open(path, "r+") as file:
            count = int(file.read()) + amount * 10**6
            file.seek(0)
            file.write(f"{count}\\n")
    time.sleep(0.02)

def work(joules):
    with pwrstat.measure() as m:
        spend(joules, 1)
    return m

def refusal(action):
    try:
        action()
    except pwrstat.Error as error:
        return str(error)
    raise AssertionError("it was not refused")
"""


def install(folder, what, *options):
    subprocess.run([sys.executable, "-m", "venv", *options, folder], check=True)
    subprocess.run([folder / "bin/pip", "-q", "install", "--no-index", "--no-cache-dir",
                    "--ignore-installed", what], check=True)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def wheel():
    command = ["make", "-s", f"-j{os.cpu_count()}", "wheel"]
    return PROJECT / subprocess.check_output(command, cwd=PROJECT, text=True).split()[-1]


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel"), wheel, "--system-site-packages")


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    if not (PROJECT / ".git").exists():
        pytest.skip("this copy has no history to clone")
    return install(tmp_path_factory.mktemp("git"), f"git+file://{PROJECT}")


@pytest.fixture
def run(from_wheel, tmp_path):
    trees.write(tmp_path / "root", trees.xeon(2, 1, 1)
                | trees.zone("0", "package-0") | trees.zone("1", "package-1"))

    def run_script(script, python=from_wheel, files={}):
        trees.write(tmp_path / "root", files)
        (tmp_path / "script.py").write_text(PRELUDE + textwrap.dedent(script))
        done = subprocess.run([python, "-X", "dev", "script.py"], cwd=tmp_path, text=True,
                              env={"PWRSTAT_SYSROOT": str(tmp_path / "root")},
                              capture_output=True, timeout=100)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.splitlines()
    return run_script


def test_the_wheel_needs_only_the_c_library_and_says_which(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path)
    facts = subprocess.check_output(["readelf", "-dV", tmp_path / "pwrstat/libpwrstat.so.0"],
                                    text=True)
    needed = set(re.findall(r"NEEDED.*\[(\w+)", facts))
    assert {"libc"} <= needed <= {"libc", "libm", "libdl", "libpthread", "ld"}
    floor = int(re.findall(r"manylinux_2_(\d+)", wheel.name)[0])
    assert floor >= max(map(int, re.findall(r"GLIBC_2\.(\d+)", facts)))


def test_the_wheel_is_typed(from_wheel, tmp_path):
    (tmp_path / "user.py").write_text(textwrap.dedent("""
        import pwrstat
        @pwrstat.measure()
        def double(number: int) -> int:
            return 2 * number
        joules: float = double.regions[double(0)]["pkg_j", "package0"]
        double("one")"""))
    said = subprocess.run([sys.executable, "-m", "mypy", "--strict", "--python-executable",
                           from_wheel, "user.py"], cwd=tmp_path, capture_output=True, text=True)
    assert re.findall(r"user.py:(\d+): error.*\[(.*)\]", said.stdout) == [("7", "arg-type")]


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("way", ["from_wheel", "from_git"])
def test_workers_measure_and_send_their_regions_home(run, request, way, method):
    assert run(f"""
        import multiprocessing

        def work_on(meter):
            with meter.measure() as m:
                spend(7, 1)
            return m

        if __name__ == "__main__":
            first, meter = work(1), pwrstat.Meter("pkg_j")
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                regions = [first, *pool.map(work, [2, 3]), pool.apply(work_on, [meter]), work(4)]
            print([m["pkg_j"] for m in regions], pwrstat.__file__.startswith(os.sys.prefix))
        """, request.getfixturevalue(way)) == ["[2.0, 3.0, 4.0, 8.0, 5.0] True"]


def test_a_child_that_leaves_its_parents_block_keeps_its_exit_status(run):
    assert run("""
        with pwrstat.measure() as m:
            if not os.fork():
                raise SystemExit(7)
            print(os.WEXITSTATUS(os.wait()[1]))
        """) == ["7"]


def test_ten_thousand_kept_regions_hold_one_thread_and_no_more_descriptors(run):
    run("""
        def count(what):
            return len(os.listdir(f"/proc/self/{what}"))
        with pwrstat.measure("pkg_j"):
            pass
        kept, descriptors = [work(5)], count("fd")
        for _ in range(10000):
            with pwrstat.measure() as m:
                pass
            kept.append(m)
        assert (count("task"), count("fd"), kept[0]["pkg_j"]) == (2, descriptors, 6)""")


def test_a_finished_region_is_plain_data(run):
    run("""
        import copy, json, pickle, pandas, pytest
        m = work(4)
        assert list(m) == ["interval_s", "total_j", "total_w", "pkg_j", "pkg_w"], m
        assert json.loads(json.dumps(dict(m)))["total_j"] == 5
        assert "pkg_j" in m and "ram_j" not in m and 3 not in m and m.get("ram_j") is None
        assert "total_j=5.000000" in str(m) and m["Pkg_J"] == 5 and m["PkgWatt"] == m["pkg_w"]
        for twin in copy.copy(m), copy.deepcopy(m), pickle.loads(pickle.dumps(m)):
            assert twin == m and twin["pkg_j", "package0"] == 4 and twin.text("covers") == "pkg"
            assert "ram_j cannot be measured" in refusal(lambda: twin["ram_j", "package0"])
        assert list(pandas.DataFrame([m, work(9)])["total_j"]) == [5, 10]
        assert pandas.Series(m)["pkg_j"] == 5
        with pytest.raises(TypeError):
            m["pkg_j"] = 0
        with pwrstat.measure() as running:
            spend(1, 1)
            so_far = copy.copy(running)
            spend(1, 1)
        assert (so_far["pkg_j"], running["pkg_j"]) == (2, 4)""")


def test_a_bare_measure_has_the_cards_and_the_total_with_no_pwrstat_installed(run):
    card = trees.hwmon(0, "amdgpu", "0000:03:00.0") | trees.folder(
        f"{trees.HWMON}/hwmon0", power1_average=200_000_000, power1_cap=300_000_000)
    run("""
        from pytest import approx
        with pwrstat.measure() as m:
            time.sleep(0.5)
            spend(10, 20)
        assert m["dgpu_j"] == m["device_j", "gpu0"] == approx(200 * m["interval_s"], rel=0.02)
        assert m["total_j"] == approx(m["dgpu_j"] + 30) and m.text("covers") == "pkg+gpu0"
        assert "it has gpu0" in refusal(lambda: m["device_j"])""", files=card)


def test_a_card_that_was_left_to_rest_is_in_the_next_region(run):
    """The shared meter lets it rest from its first poll on, which comes after 30 s."""
    card = trees.hwmon(0, "amdgpu", "0000:03:00.0") | trees.folder(
        f"{trees.HWMON}/hwmon0", power1_average=20_000_000, power1_cap=300_000_000)
    run(f"""
        from pathlib import Path
        device = Path(os.environ["PWRSTAT_SYSROOT"] + "/{trees.HWMON}/hwmon0/device")
        (device / "power").mkdir(exist_ok=True)
        for name, text in (("power/control", "auto"), ("power/runtime_status", "active"),
                           ("power/autosuspend_delay_ms", 60000), ("gpu_busy_percent", 0)):
            (device / name).write_text(f"{{text}}\\n")
        for pause_s in 36, 0:
            with pwrstat.measure("dgpu_w") as m:
                time.sleep(1)
            assert 19 < m["dgpu_w"] < 21
            time.sleep(pause_s)""", files=card)


def test_a_decorator_keeps_each_call(run):
    run("""
        import asyncio, pytest

        @pwrstat.measure()
        def descend(depth):
            "Its own words."
            spend(1, 1)
            return descend(depth - 1) if depth else "bottom"

        @pwrstat.Meter("pkg_j").measure()
        async def later():
            await asyncio.sleep(0)
            spend(3, 4)

        assert descend(2) == "bottom" and descend.__doc__ == "Its own words."
        assert [m["pkg_j"] for m in descend.regions] == [6, 4, 2]
        asyncio.run(later())
        assert later.regions[0]["pkg_j"] == 7
        pytest.raises(TypeError, pwrstat.measure, descend)
        pytest.raises(TypeError, pwrstat.measure(), lambda: (yield))""")


def test_a_wrong_key_or_place_lists_the_right_ones(run):
    assert run("""
        m = work(1)
        for key in "joules", ("pkg_j", 0), ("pkg_j", "cpu0"), ("total_j", "package0"), "covers":
            print(refusal(lambda: m[key]))
        assert "total_j,pkg_j" in refusal(pwrstat.measure("joules").__enter__)
        with pwrstat.measure() as empty:
            pass
        print(refusal(lambda: empty["pkg_j"]).split()[0], list(empty))""") == [
        "there is no key 'joules'; there are interval_s, covers, total_j, total_w, pkg_j, pkg_w",
        "pkg_j has no place 0; it has the whole machine, package0, package1",
        "pkg_j has no place 'cpu0'; it has the whole machine, package0, package1",
        "total_j has no place 'package0'; it has the whole machine",
        "covers is text and not a number; use text()",
        "pkg_j ['interval_s']"]


def test_no_misuse_crashes_the_interpreter(run):
    """-X dev makes Python's allocator strict; the script ends with regions still running."""
    run("""
        import copy, gc, pickle, threading

        with pwrstat.Meter() as meter:
            survivor = pwrstat.Region(meter)
        spend(1, 2)
        assert survivor["pkg_j"] == 3 and "closed" in refusal(meter.keys)
        assert "closed" in refusal(lambda: pwrstat.Region(meter))
        assert pickle.loads(pickle.dumps(pwrstat.Error(1, "a", "b"))).cure == "b"
        block = pwrstat.measure()
        with block:
            assert "in use" in refusal(block.__enter__)

        class Cycle:
            def __init__(self):
                self.meter = copy.deepcopy(pwrstat.Meter())
                self.me, self.region = self, pwrstat.Region(self.meter)

            def __del__(self):
                risen.append(self)
        risen = []
        Cycle()
        gc.collect()
        refusal(risen[0].region.stop), refusal(risen[0].meter.places)

        def meddle():
            for _ in range(300):
                region = regions[0]
                regions[0] = pwrstat.Region(pwrstat.Meter("pkg_j"))
                list(region), region.stop(), repr(regions[0])
        regions = [survivor]
        threads = [threading.Thread(target=meddle) for _ in range(4)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        threading.Thread(target=lambda: [work(0) for _ in range(99)], daemon=True).start()
        """)


def test_ctrl_c_while_the_figures_are_awaited_leaves_the_region_ended(run):
    assert run("""
        def interrupt(*arguments):
            raise KeyboardInterrupt

        get_all, pwrstat._get_all = pwrstat._get_all, interrupt
        try:
            with pwrstat.measure() as m:
                spend(7, 1)
        except KeyboardInterrupt:
            pwrstat._get_all = get_all
        spend(100, 100)
        print(m["pkg_j"])""") == ["8.0"]
