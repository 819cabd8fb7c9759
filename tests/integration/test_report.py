"""The HTML report as Chromium shows it, held against the CSV of the same recording."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from browser import Browser

TESTS = Path(__file__).parents[1]
sys.path.append(str(TESTS / "bench"))
from recordings import JobHost, Server  # noqa: E402

HOSTILE = "</script><img src=x onerror=alert(1)>'\"&amp;\\"
LOST = 7
PEAK_AT, GAP = 1234, range(2000, 2300)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def replay(folder, lines):
    """Returns the report's path, and the CSV's rows for the machine and for each CPU."""
    recording = folder / "run.pwr"
    recording.write_text("".join(lines))

    def rows(*options):
        command = [os.environ["PWRSTAT"], "replay", "-q", recording, *options]
        return list(csv.DictReader(subprocess.check_output(command, text=True).splitlines()))

    rows("-o", folder / "run.html")
    return folder / "run.html", rows("--csv"), rows("--csv", "--by", "cpu", "--show", "Busy%")


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    """20 s in three phases, with one damaged line."""
    server = Server(8)
    header = {**json.loads(server.header(phases=True)), "command": ["echo", HOSTILE],
              "argv": ["pwrstat", HOSTILE], "labels": {"note": HOSTILE}}
    lines = [server.interval(second, server.readings([(second * 7 + cpu * 3) % 11 / 10
                                                      for cpu in range(8)]),
                             "load" if second < 10 else HOSTILE if second < 15 else "rest")
             for second in range(20)]
    lines[LOST] = "junk\n"
    return replay(tmp_path_factory.mktemp("short"), [json.dumps(header) + "\n", *lines])


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """A quiet hour, with one second at full load, and five minutes lost."""
    server = Server(4, idle_states=())
    quiet, busy = server.readings([0.1] * 4), server.readings([1] * 4)
    lines = [server.interval(second, busy if second == PEAK_AT else quiet)
             for second in range(3600) if second not in GAP]
    return replay(tmp_path_factory.mktemp("long"), [server.header(), *lines])


def charts(browser):
    return browser.evaluate("""Object.fromEntries([...document.querySelectorAll("figure")].map(
        figure => [figure.id, JSON.parse(figure.dataset.chart)]))""")


def column(rows, key):
    return [float(row[key]) if row[key] else None for row in rows]


def is_drawn_at(browser, chart, path, share, value, test="isPointInStroke"):
    """Whether a path covers the point at which the chart's printed scale puts the value."""
    return browser.evaluate(f"""{{
        const scale = [...document.querySelectorAll("#{chart} .scale")].map(x => +x.textContent);
        const [low, high] = [scale[0], scale.at(-1)];
        const path = document.querySelector("#{chart} {path}");
        const {{ width, height }} = path.ownerSVGElement.viewBox.baseVal;
        path.{test}(new DOMPoint({share} * width, height * (high - {value}) / (high - low))) }}""")


def readout(browser, chart, across, down=0.5):
    browser.point_at(f"#{chart} .plot", across, down)
    return browser.evaluate("document.querySelector('#readout').innerText")


@pytest.mark.parametrize("run", ["short", "long"])
def test_no_console_error_and_no_request(browser, request, run):
    page = request.getfixturevalue(run)[0]
    browser.open(page)
    for chart in charts(browser):
        assert readout(browser, chart, 0.3)
    assert not browser.reported("Runtime.exceptionThrown", "Runtime.consoleAPICalled",
                                "Log.entryAdded", "Page.javascriptDialogOpening")
    urls = [event["request"]["url"] for event in browser.reported("Network.requestWillBeSent")]
    assert [url for url in urls if url != "data:,"] == [page.as_uri()]


def test_charted_values_are_those_of_the_csv(browser, short):
    page, rows, cpu_rows = short
    browser.open(page)
    found = charts(browser)
    assert list(found) == ["power", "packages", "frequency", "temperature", "residency",
                           "package-residency", "cpu-map"]
    assert [series["name"] for series in found["packages"]["series"]] == [
        "Package 0", "Package 1", "Limit"]
    assert set(found["packages"]["series"][-1]["mean"]) == {150, None}
    for name in found.keys() - {"packages", "cpu-map"}:
        assert found[name]["edges_s"] == [0, *column(rows, "elapsed_s")]
        for series in found[name]["series"]:
            assert series["mean"] == column(rows, series["key"]), series["key"]
    assert [series["mean"] for series in found["cpu-map"]["series"]] == [
        column(cpu_rows[cpu::8], "busy_pct") for cpu in range(8)]


def test_lines_and_layers_are_drawn_where_the_scale_says(browser, short):
    page, rows, _ = short
    browser.open(page)
    for second, row in enumerate(rows):
        if second == LOST:
            continue
        share = (second + 0.5) / 20
        for chart, key in ("power", "pkg_w"), ("frequency", "bzy_mhz"):
            path = f"[data-key={key}]"
            assert is_drawn_at(browser, chart, path, share, float(row[key]))
            assert not is_drawn_at(browser, chart, path, share, float(row[key]) * 1.05)
        top = float(row["busy_pct"]) + float(row["core_c1_pct"])
        assert [is_drawn_at(browser, "residency", "[data-key=core_c1_pct]", share, top + off,
                            "isPointInFill") for off in (-0.5, 0.5)] == [True, False]


def test_pointing_gives_the_values(browser, short):
    page, rows, cpu_rows = short
    browser.open(page)
    text = readout(browser, "power", 3.5 / 20)
    assert "3.000 to 4.000 s" in text and "load" in text
    assert f"PkgWatt\t{float(rows[3]['pkg_w']):.2f} W" in text
    assert f"CPU 6\t{cpu_rows[3 * 8 + 6]['busy_pct']} %" in readout(browser, "cpu-map", 0.175, 0.8)
    assert "not measured" in readout(browser, "power", (LOST + 0.5) / 20)


def test_totals_add_up_and_own_to_what_was_lost(browser, short):
    page, rows, _ = short
    browser.open(page)
    joules = sum(filter(None, column(rows, "pkg_j")))
    both = joules + sum(filter(None, column(rows, "ram_j")))
    assert browser.evaluate("document.querySelector('h1 + .answer').innerText").startswith(
        f"Incomplete: {both / 3600:.3f} Wh in 20.0 s") and joules > 3600
    assert browser.evaluate("""[...document.querySelectorAll(".tiles li")].find(
        tile => tile.firstChild.innerText == "PkgWatt").lastChild.innerText"""
                            ) == f"{joules / 3600:.3f} Wh*"
    assert "lost in 1 of 20 samples" in browser.evaluate("document.body.innerText")


def test_each_phase_has_its_peak(browser, short):
    page, rows, _ = short
    browser.open(page)
    peaks = browser.evaluate("""[...document.querySelectorAll("#phase-totals td:last-child")].map(
        cell => +cell.textContent)""")
    watts = column(rows, "pkg_w")
    assert peaks == pytest.approx([max(filter(None, part))
                                   for part in (watts[:10], watts[10:15], watts[15:])], abs=0.005)
    assert browser.evaluate("document.querySelector('#throttled')") is None


def test_commands_labels_and_phases_stay_text(browser, short):
    browser.open(short[0])
    for selector in "title", "h1", ".facts", "#phase-totals", "#power .plot", "footer":
        assert HOSTILE in browser.evaluate(f"document.querySelector('{selector}').textContent")
    assert HOSTILE in readout(browser, "power", 12.5 / 20)
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 1]


@pytest.mark.parametrize("n_hosts", [2, 64])
def test_a_jobs_page_has_the_sum_and_each_host(browser, tmp_path, n_hosts):
    """Each host draws 892 W and then 5952 W, but the last is killed in between."""
    host = JobHost(8, 10)
    steps = [(HOSTILE.replace("\\", "").replace('"', ""), host.readings([load] * 8))
             for load in (0, 1)]
    for index in range(n_hosts):
        lives = index < n_hosts - 1
        (tmp_path / f"{index}.pwr").write_text(
            "".join(host.recording(index, n_hosts, steps[:1 + lives], ends=lives)))
    subprocess.run([os.environ["PWRSTAT"], "replay", tmp_path, "-o", tmp_path / "job.html"],
                   check=True)
    browser.open(tmp_path / "job.html")
    found = charts(browser)
    scale = {"W": 1, "kW": 1000}[found["power"]["unit"]]
    assert found["power"]["series"][0]["mean"] == pytest.approx(
        [892 * n_hosts / scale, 5952 * (n_hosts - 1) / scale])
    assert [series["mean"] for series in found["hosts"]["series"]] == [
        *[[892, 5952]] * (n_hosts - 1), [892, None]]
    assert f"node{n_hosts - 1:04}\tnot measured" in readout(browser, "hosts", 0.75, 0.995)
    assert browser.evaluate("document.querySelector('.warning').innerText").startswith(
        f"node{n_hosts - 1:04}: the recording has no end")
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 1]
    assert not browser.reported("Runtime.exceptionThrown", "Log.entryAdded")


def test_thinning_keeps_the_peak_and_the_gap(browser, long):
    page, rows, _ = long
    browser.open(page)
    power = charts(browser)["power"]
    watts, edges_s = power["series"][0], power["edges_s"]
    slot = watts["high"].index(300)
    assert len(edges_s) <= 721 and edges_s[slot] <= PEAK_AT < edges_s[slot + 1]
    assert watts["mean"][slot] == pytest.approx(
        sum(column(rows, "pkg_w")[edges_s[slot]:edges_s[slot + 1]])
        / (edges_s[slot + 1] - edges_s[slot]), abs=0.005)
    middle = (edges_s[slot] + edges_s[slot + 1]) / 2 / 3600
    assert is_drawn_at(browser, "power", ".range[data-key=pkg_w]", middle, 299)
    assert [is_drawn_at(browser, "power", ".line[data-key=pkg_w]", second / 3600, 102)
            for second in (1980, 2020, 2280, 2320)] == [True, False, False, True]
    assert browser.evaluate("""[...document.querySelectorAll("#power .gap")].map(gap =>
        [gap.x, gap.width].map(size => Math.round(size.baseVal.valueInSpecifiedUnits * 36)))"""
                            ) == [[GAP.start, len(GAP)]]
    assert "peak 100" in readout(browser, "cpu-map", PEAK_AT / 3600)
    shade = f"""{{ const box = document.querySelector("#cpu-map .plot").getBoundingClientRect();
        document.elementFromPoint(box.left + {PEAK_AT / 3600} * box.width, box.top + 5)
            .getAttribute("class") }}"""
    assert browser.evaluate(shade) == "h1"
    browser.evaluate("document.querySelector('#cpu-map input').click()")
    assert browser.evaluate(shade) == "h9"


@pytest.mark.parametrize("width", [360, 1100])
def test_the_page_fits_the_window(browser, short, width):
    browser.open(short[0], width=width)
    assert browser.evaluate("document.documentElement.scrollWidth") <= width


def test_a_day_on_256_cpus_stays_under_3_mb(tmp_path):
    """Minutes stand in for seconds: 1440 of them fill every chart to its last slot."""
    day = "".join(Server(256, period_s=60, idle_states=()).restless(1440, hold=2))
    report = subprocess.check_output([os.environ["PWRSTAT"], "replay", "-q", "-", "-f", "html"],
                                     input=day.encode())
    assert b"CPU 255" in report and len(report) < 3e6
