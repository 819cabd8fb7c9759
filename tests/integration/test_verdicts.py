"""The verdicts of pwrstat compare on published measurements of real machines."""

import os
import runpy
from pathlib import Path

import pytest

DATA = Path(__file__).parents[3] / "shared/data/measurements"
ENOUGH_PAIRS = 40


def test_false_alarms_are_rare_and_a_rise_of_10_percent_is_seen():
    if not (DATA / "check_compare.py").exists():
        pytest.skip("there are no real measurements in ../shared/data")
    results = runpy.run_path(str(DATA / "check_compare.py"))["measure"](os.environ["PWRSTAT"], DATA)
    designs = {name: trials for name, trials in results.items() if len(trials) >= ENOUGH_PAIRS}

    assert len(designs) >= 8
    for (design, machine), trials in designs.items():
        equal, _, risen = zip(*trials)
        # Nobody knows whether that machine was set up alike in its two sittings.
        if not ("two sittings" in design and machine == "minho-desktop"):
            assert sum(pair["differs"] for pair in equal) <= 0.07 * len(trials), (design, machine)
        seen = sum(pair["differs"] and pair["ratio"] > 1 for pair in risen)
        assert seen >= 0.8 * len(trials), (design, machine)
        assert "logs" not in design or all(pair["ci95"] for pair in equal)
