"""The same command lines given to hyperfine and to pwrstat bench."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("hyperfine"), reason="hyperfine is not installed")

EXPORTS = ("--export-json x.json --export-csv x.csv --export-markdown x.md "
           "--export-asciidoc x.adoc --export-orgmode x.org")
LINES = [
    "-r 2 -P n 1 3 'sleep 0.0{n}'",
    "--runs=2 --parameter-scan delay 0.01 0.03 -D 0.010 -u second 'sleep {delay}'",
    "-r2 -L z 'a\\,b,c' -L b 1,2 -n 'job {z} {b}' 'sleep 0.0{b} | cat # {z}'",
    "-M 2 -w 1 -L t 1,2 -p true 'sleep 0.01 #{t}' 'sleep 0.02 #{t}'",
    "-m 2 -M 2 -i -n first --style basic -S 'bash --norc' 'sleep 0.01; [[ a == b ]]' 'sleep 0.02'",
    "-r 2 -N --output pipe --time-unit millisecond 'sleep 0.01'",
    "-r 2 -w 1 -s 'echo setup >>log' -p 'echo prepare >>log' -c 'echo cleanup >>log' "
    "'echo run >>log; sleep 0.01'",
    "-r 2 -L v 1,2 --setup 'echo {v} >is' --cleanup 'rm is' --show-output "
    "'sleep 0.01; grep {v} is'",
]


@pytest.fixture(params=LINES)
def folders(request, tmp_path):
    programs = {"theirs": ["hyperfine"], "ours": [os.environ["PWRSTAT"], "bench", "-s", "Busy%"]}
    for name, program in programs.items():
        (tmp_path / name).mkdir()
        subprocess.run([*program, *shlex.split(f"{EXPORTS} {request.param}")], check=True,
                       cwd=tmp_path / name, capture_output=True, timeout=120)
    return tmp_path / "theirs", tmp_path / "ours"


def without_figures(table):
    """Each number becomes as many zeros as it has decimals."""
    return re.sub(r"\d+\.(\d+)( ± \S+)?(?= +[|\n])", lambda number: "0" * len(number[1]), table)


def test_the_exports_have_the_same_shapes_and_the_hooks_the_same_order(folders):
    theirs, ours = (json.loads((folder / "x.json").read_text())["results"] for folder in folders)
    for their, our in zip(theirs, ours, strict=True):
        assert {key: type(our[key]) for key in their} == {key: type(their[key]) for key in their}
        for key in ("command", "parameters", "exit_codes"):
            assert our.get(key) == their.get(key)
        assert len(our["times"]) == 2 and our["min"] >= 0.01
        assert our["mean"] == pytest.approx(sum(our["times"]) / 2)

    theirs, ours = (list(csv.reader((folder / "x.csv").open())) for folder in folders)
    assert ours[0][:len(theirs[0])] == theirs[0]
    assert [row[:1] + row[8:len(theirs[0])] for row in ours] == \
        [row[:1] + row[8:] for row in theirs]

    theirs, ours = ([(folder / name).read_text() for name in ("x.md", "x.adoc", "x.org")]
                    for folder in folders)
    assert without_figures(ours[0]) == without_figures(theirs[0])
    assert [table.count("\n") for table in ours] == [table.count("\n") for table in theirs]

    assert len({tuple(log.read_text() for log in folder.glob("log")) for folder in folders}) == 1
