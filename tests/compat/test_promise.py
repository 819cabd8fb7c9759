"""Scripts that were written against a release get the same answers from this build."""

import os
import re
from pathlib import Path

import pytest

import promise
from cases import CASES, NEWER_CASES
from runner import PROJECT, RELEASES, Runner, build_commit, has_commit

PROGRAM = Path(os.environ.get("PWRSTAT", PROJECT / "build/pwrstat"))

# Wrong results that have been corrected: a pattern for the case, one for the fact, and the reason.
CORRECTIONS = [
    (r"replay .*--from", r"complete: True became False", "a part passed for the whole command"),
    (r"version1", r"\[[458]\]\.nj_per_instruction: .* became (''|None)",
     "while CPUs came and went, a package's energy was divided by only some of their instructions"),
    (r" --t 3 ", r"", "an abbreviation that fits several options is refused"),
    (r"who (--by process )?--csv", r"^stdout (rows|\[[1-4]\]\.)",
     "an unknown idle power was charged to processes; the row (not split) now comes before them"),
    (r"who --by unit -o", r"^a\.csv (rows|\[[1-4]\]\.)|\.est_[wj]: |estimated_joules_total",
     "likewise"),
]


@pytest.fixture(scope="module", params=RELEASES)
def commit(request):
    return request.param


@pytest.fixture(scope="module")
def release(commit):
    if not has_commit(commit):
        pytest.skip(f"this copy lacks the history that holds the release {commit}")
    return build_commit(commit)


@pytest.fixture(scope="module")
def runner(release, tmp_path_factory):
    return Runner(tmp_path_factory.mktemp("compat"), release)


def is_corrected(case, fact):
    return any(re.search(cases, case) and re.search(facts, fact) for cases, facts, _ in CORRECTIONS)


@pytest.mark.parametrize("case", CASES)
def test_the_release_s_status_and_keys_hold(runner, commit, release, case):
    if case in NEWER_CASES and commit == RELEASES[0]:
        pytest.skip("that release had no such command")
    old, new = runner.run(release, case), runner.run(PROGRAM, case)
    assert not [fact for fact in promise.broken(case, old, new) if not is_corrected(case, fact)]


def test_the_fake_clock_gives_the_tree_s_watts_exactly(runner, release):
    result = runner.run(release, "pwrstat --sysroot $TREES/xeon --csv -- sleep 10")
    assert float(promise.facts_of_text(result["stderr"])["[0].pkg_j"]) == (80 + 140) * 10


@pytest.mark.parametrize("old, grown, changed", [
    ("a,b\n1,2\n", "a,c,b\n1,3,2\n", "a,b\n1,3\n"),
    ("a,b\n1,2\n", "b,a\n2,1\n", "a,b\n1,2\n1,2\n"),
    ('{"a": {"b": null}}', '{"a": {"b": null, "c": 1}}', '{"a": {}}'),
    ('{"a": 1}\n{"a": 2}\n', '{"a": 1, "b": 0}\n{"a": 2}\n', '{"a": 1}\n{"a": 3}\n'),
    ("# HELP a x\na{b=\"c\"} 1\n", "# HELP a y\na{b=\"c\"} 1\nd 2\n", "# HELP a x\na 1\n"),
])
def test_output_may_grow_but_not_change(old, grown, changed):
    assert not promise.broken("", {"status": "0", "out": old}, {"status": "0", "out": grown})
    assert promise.broken("", {"status": "0", "out": old}, {"status": "0", "out": changed})
