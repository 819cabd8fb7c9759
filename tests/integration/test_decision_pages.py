"""The pages of bench and compare as Chromium shows them, held against the numbers put in."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from browser import Browser

TESTS = Path(__file__).parents[1]
sys.path.append(str(TESTS / "bench"))
from recordings import Server  # noqa: E402

HOSTILE = "</svg><img src=x onerror=alert(1)>'\"&amp;"

# A run of each setting sleeps for so many hundredths of a second, and spends these joules in turn.
SETTINGS = {"1": (20, [30, 31, 32]), "2": (10, [40, 42, 44]), "3": (15, [70, 71, 72]),
            "4": (5, [90, 93, 96])}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    for name, (hundredths, joules) in SETTINGS.items():
        (folder / name).write_text("".join(f"sleep {hundredths / 100}; spend 0 {amount}\n"
                                           for amount in joules))
    script = f""". "{TESTS}/cli/tree.bash"; make_machine 1 1 1; add_zone 0 package-0
        "$PWRSTAT" --sysroot "$ROOT" bench -q -r 3 -S bash -L n 1,2,3,4 --label "note=$1" \\
            --name "{{n}} $1" --conclude 'sed -i 1d {{n}}' -o page.html 'eval "$(head -1 {{n}})"'"""
    subprocess.run(["bash", "-ec", script, "-", HOSTILE], cwd=folder, check=True, timeout=120,
                   env={**os.environ, "BATS_TEST_TMPDIR": str(folder)})
    return folder / "page.html"


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """The second is half as long as the first, and busier in its second phase."""
    folder = tmp_path_factory.mktemp("recordings")
    for name, seconds, load in (("a.pwr", 80, 0.5), ("b.pwr", 40, 0.8)):
        server = Server(4)
        lines = [server.interval(second,
                                 server.readings([(load if late else 0.1) + second % 3 / 50] * 4),
                                 HOSTILE if late else "rest")
                 for second in range(seconds) for late in [second >= seconds / 2]]
        (folder / name).write_text(server.header(phases=True) + "".join(lines))
    subprocess.run([os.environ["PWRSTAT"], "compare", "-q", "a.pwr", "b.pwr", "-s", "Busy%",
                    "-o", "page.html"], cwd=folder, check=True, timeout=120)
    return folder / "page.html"


def values_at(browser, figure, selector):
    """Where the shapes' middles lie, read off the labels of the axis as a person would."""
    return browser.evaluate(f"""{{
        const figure = document.querySelector({json.dumps(figure)});
        const middle = shape => {{ const box = shape.getBoundingClientRect();
                                   return box.left + box.width / 2 }};
        const [first, second] = figure.querySelectorAll(".time");
        const scale = (second.textContent - first.textContent) / (middle(second) - middle(first));
        [...figure.querySelectorAll({json.dumps(selector)})].map(
            shape => +first.textContent + (middle(shape) - middle(first)) * scale) }}""")


@pytest.mark.parametrize("page", ["sweep", "recordings"])
@pytest.mark.parametrize("width, scheme", [(1100, "light"), (400, "dark")])
def test_a_page_loads_nothing_fits_and_keeps_text_as_text(browser, request, page, width, scheme):
    browser.open(request.getfixturevalue(page), width, scheme)

    assert not browser.reported("Runtime.exceptionThrown", "Log.entryAdded")
    assert len([sent for sent in browser.reported("Network.requestWillBeSent")
                if not sent["request"]["url"].startswith("data:")]) == 1
    assert browser.evaluate("document.images.length") == 0
    assert HOSTILE in browser.evaluate("document.body.innerText")
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert (browser.evaluate("getComputedStyle(document.body).backgroundColor")
            == "rgb(255, 255, 255)") == (scheme == "light")


def test_each_run_and_ratio_is_drawn_where_its_value_is(browser, sweep):
    browser.open(sweep)

    assert values_at(browser, ".runs", ".run") == pytest.approx(
        [amount for _, joules in SETTINGS.values() for amount in joules], abs=0.2)
    assert values_at(browser, ".ratios", ".mean") == pytest.approx(
        [42 / 31, 71 / 31, 93 / 31], abs=0.01)
    assert browser.evaluate('document.querySelectorAll(".ratios .interval").length') == 3


def test_a_sweep_draws_energy_against_time(browser, sweep):
    browser.open(sweep)
    heights = browser.evaluate("""[...document.querySelectorAll(".setting")].map(
        point => -point.getBoundingClientRect().top)""")

    assert (heights[2] - heights[0]) / (heights[3] - heights[0]) == pytest.approx(40 / 62, abs=0.01)
    for drawn, (hundredths, _) in zip(values_at(browser, ".sweep", ".setting"), SETTINGS.values()):
        assert drawn >= hundredths / 100
    assert browser.evaluate('document.querySelector(".setting").matches(".on-front")')


def test_recordings_are_drawn_over_each_other(browser, recordings):
    browser.open(recordings)
    chart = json.loads(browser.evaluate('document.querySelector("#busy_pct").dataset.chart'))
    first, second = (series["mean"] for series in chart["series"])

    assert chart["edges_s"] == list(range(81))
    assert (first[21], second[21], first[60], second[60]) == (10, 80, 50, None)
    browser.point_at("#busy_pct .plot", 21.5 / 80)
    assert "2: b.pwr\t80.00 %" in browser.evaluate('document.querySelector("#readout").innerText')
