"""Logs and benchmarks as the tools of an analyst see them: pandas, SciPy and Markdown."""

import html
import json
import os
import random
import re
import shlex
import subprocess
from pathlib import Path

import pandas
import pytest
from scipy import stats

TREE = Path(__file__).parents[1] / "cli" / "tree.bash"
NAMES = ["=1+1", 'a,"b";c', "naïve 日本", "# not a comment", "back\\slash"]


@pytest.fixture
def shell(tmp_path):
    """Runs bash beside a made-up machine, on which `pwrstat` looks."""
    def run(script):
        prelude = f'. "{TREE}"; pwrstat() {{ "$PWRSTAT" --sysroot "$ROOT" -q "$@"; }}\n'
        subprocess.run(["bash", "-ec", prelude + script], cwd=tmp_path, check=True, timeout=120,
                       env={**os.environ, "BATS_TEST_TMPDIR": str(tmp_path)})

    run("""make_machine 2 1 2; add_zone 0 package-0; add_zone 1 package-1; set_times 4 0 0
           set_interrupts '0 1 2 3' 'LOC: 0 0 0 0 timer'
           add_hwmon 1 coretemp coretemp.0 '1:Package id 0:63000'
           add_hwmon 2 coretemp coretemp.1 '1:Package id 1:70000'""")
    return run


def load(path):
    return pandas.read_json(path, lines=True) if path.suffix == ".jsonl" else pandas.read_csv(path)


@pytest.mark.parametrize("log", ["log.csv", "log.jsonl"])
def test_appended_runs_load_with_the_right_types(shell, tmp_path, log):
    shell(f"""for run in 1 2; do
                  pwrstat --by cpu --append -o {log} --label run=$run --label 'host=a, b' -- \\
                      bash -c "spend 0 $run 1 10; advance $POWERCAP/intel-rapl:0/energy_uj 500000
                               set_times 4 $((run * 10)) $((run * 20))"
                  printf '{{"ti' >>{log}
              done
              sed -i '$d' {log}""")
    frame = load(tmp_path / log)

    for key in ("package", "core", "cpu", "run", "irq"):
        assert pandas.api.types.is_integer_dtype(frame[key]), key
    for key in ("elapsed_s", "interval_s", "pkg_j", "pkg_w", "busy_pct", "pkg_temp_c"):
        assert pandas.api.types.is_float_dtype(frame[key]), key
    assert list(frame.cpu) == [0, 1, 2, 3] * 2
    assert set(frame.host) == {"a, b"}
    assert frame.groupby("run").pkg_j.sum().to_dict() == {1: 11.5, 2: 12.5}
    assert list(frame.exit_status.dropna()) == [0, 0]
    assert frame.groupby("run").cpu_s.count().to_dict() == {1: 1, 2: 1} and frame.cpu_s.sum() > 0
    age = pandas.Timestamp.now(tz="UTC") - pandas.to_datetime(frame.time)
    assert age.dt.total_seconds().between(0, 600).all()


def test_phase_names_come_back_as_they_were_written(shell, tmp_path):
    (tmp_path / "marks").write_text("\n".join(NAMES), encoding="utf-8")
    shell("pwrstat --marks -o log.csv -o log.jsonl <marks")

    assert list(load(tmp_path / "log.jsonl").phase[1:]) == NAMES
    assert list(load(tmp_path / "log.csv").phase[1:]) == ["'=1+1", *NAMES[1:]]


def spender(tmp_path, name, microjoules):
    """A command that spends the next of these amounts each time it runs."""
    (tmp_path / name).write_text("".join(f"{amount}\n" for amount in microjoules))
    return shlex.quote(f"bash -c 'advance $POWERCAP/intel-rapl:0/energy_uj $(head -n 1 {name}) "
                       f"$POWERCAP/intel-rapl:1/energy_uj 1; sed -i 1d {name}'")


def test_benchmark_statistics_agree_with_scipy(shell, tmp_path):
    noise = random.Random(4)
    spent = [[round(noise.gauss(mean, spread) * 1e6) for _ in range(7)]
             for mean, spread in ((40, 2), (40, 5), (90, 1))]
    commands = [spender(tmp_path, f"list{i}", amounts) for i, amounts in enumerate(spent)]
    shell(f"pwrstat bench -N -r 7 -o bench.csv -o bench.json {' '.join(commands)}")
    runs = load(tmp_path / "bench.csv").groupby("number")
    report = json.loads((tmp_path / "bench.json").read_text())

    for result, amounts in zip(report["results"], spent, strict=True):
        own = runs.get_group(result["number"])
        assert list(own.pkg_j) == pytest.approx([(amount + 1) / 1e6 for amount in amounts])
        for key in ("elapsed_s", "pkg_j", "pkg_w"):
            assert [result[name][key] for name in ("mean", "stddev", "median", "min", "max")] == \
                pytest.approx(list(own[key].agg(["mean", "std", "median", "min", "max"])))
    assert len(report["comparisons"]) == 8
    for comparison in report["comparisons"]:
        first, other = (runs.get_group(n)[comparison["key"]] for n in (1, comparison["number"]))
        ratio = other.mean() / first.mean()
        errors = stats.sem(other) ** 2, stats.sem(ratio * first) ** 2
        critical = stats.t.isf(0.025, 6 * sum(errors) ** 2 / sum(error ** 2 for error in errors))

        def t_at(r):
            return abs(stats.ttest_ind(other, r * first, equal_var=False).statistic)

        assert comparison["ratio"] == pytest.approx(ratio)
        assert comparison["significant"] == (t_at(1) > critical)
        if first.mean() / stats.sem(first) <= critical:
            assert comparison["ci95"] is None
            continue
        low, high = comparison["ci95"]
        assert t_at(high) == pytest.approx(critical)
        if t_at(0) > critical:
            assert t_at(low) == pytest.approx(critical)
        else:  # One slow run can scatter the times that much, but no ratio is negative.
            assert low == 0


def test_benchmark_names_stay_text_in_markdown(shell, tmp_path):
    names = ["a | b \\| c", "*x* _y_ `z` ~~w~~ a_b_c", "<img src=x> &amp; ![a](b) [^1]",
             "$x$ #1", "ends in \\"]
    shell("pwrstat bench -r 2 --hide Pkg_J,PkgWatt -o bench.md "
          + " ".join(f"--name {shlex.quote(name)} true" for name in names))
    page = subprocess.run(["cmark-gfm", "--unsafe", "-e", "table", "-e", "strikethrough",
                           tmp_path / "bench.md"], check=True, capture_output=True, text=True)
    cells = re.findall(r"<td[^>]*>\d: ([^<]*)</td>", page.stdout)

    twice = [name for name in names for _ in ("elapsed_s", "cpu_s")]
    assert [html.unescape(cell) for cell in cells] == names + names[1:] + twice + twice[2:]
