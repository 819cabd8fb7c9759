"""Recordings that are respelt, edited or damaged read as in the release, which used jansson."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from runner import PROJECT, RELEASES, build_commit, has_commit

PROGRAM = Path(os.environ.get("PWRSTAT", PROJECT / "build/pwrstat"))
SEEDS = int(os.environ.get("SEEDS", 40))
SAMPLES = ["tests/cli/version1.pwr", "tests/cli/who.pwr", "tests/fuzz/seeds/recording/hotplug"]
ODD_VALUES = [None, True, False, 0, -1, 1, 3, 2.5, -0.0, 1e-31, 1e30, 1e31, 2**63 - 1, 2**63,
              -2**63, "", "7", " 7", "0x1f", "lost", "caf\xe9 \U0001f50c\t\"", "\0", "\ud800", [],
              [0], [[]], {}, {"state": "lost"}, {"state": "short"}, {"state": "whole", "value": 1},
              {"value": 0.1, "state": "short"}, {"state": "lost", "value": "0x2", "new": [{}]}]
OPTIONAL_KEYS = ["phase", "offline", "came_or_went", "slept_ns", "slept_battery_j", "on_demand"]


def spell(value, dice, haste):
    """Any order, spacing and escapes. Of two members with one key, the last counts."""
    def space():
        return "" if dice.random() < haste else dice.choice([" ", "\t", " \r "])

    if isinstance(value, dict):
        members = dice.sample(list(value.items()), len(value))
        if members and dice.random() > haste:
            key = "news" if "type" in value and dice.random() < 0.5 else dice.choice(list(value))
            members.insert(0, (key, dice.choice([0, "x", [[1], {}]])))
        parts = [spell(key, dice, haste) + ":" + spell(item, dice, haste) for key, item in members]
        text = "{" + ",".join(parts) + space() + "}"
    elif isinstance(value, list):
        text = "[" + ",".join(spell(item, dice, haste) for item in value) + space() + "]"
    elif isinstance(value, str) and value.isalpha() and dice.random() > haste:
        text = f'"\\u{ord(value[0]):04X}{value[1:]}"'
    elif isinstance(value, float):
        text = format(value, dice.choice(["", ".16e", ".20E", "#.17g"]))
    else:
        text = json.dumps(value, ensure_ascii=dice.random() < 0.5)
    return space() + text + space()


def edit(record, dice):
    """Replaces, removes or repeats one part, at any depth."""
    holder, key = record, dice.choice([*record, *OPTIONAL_KEYS, *2 * list(record)[-2:]])
    while isinstance(part := (holder.get(key) if holder is record else holder[key]), list) \
            and part and dice.random() < 0.85:
        holder, key = part, dice.randrange(len(part))
    if holder is record or dice.random() < 0.8:
        holder[key] = dice.choice(ODD_VALUES)
    else:
        holder[key:key + 1] = dice.choice([[], [part, part]])


def damage(line, dice):
    at = dice.randrange(len(line))
    return line[:at] + dice.choice([b"", bytes([dice.choice(b'{}[],:"\\ -+.e019nt\x01\x80\xff')])]
                                   ) + line[at + dice.choice([0, 1, 1, 9, len(line)]):]


def lengthen(sample, n_intervals):
    """Its header, and its first interval again and again, with the line of who before it."""
    header, *records = map(json.loads, (PROJECT / sample).read_text().splitlines())
    first = next(index for index, record in enumerate(records) if record["type"] == "interval")
    yield header
    for second in range(1, n_intervals + 1):
        for record in records[:first + 1]:
            yield json.loads(json.dumps(record)) | {"end_ns": f"{second}000000000",
                                                    "length_ns": "1000000000"}
    yield records[-1] | {"end_ns": f"{n_intervals}000000000"}


def make(sample, dice, is_valid):
    for record in lengthen(sample, 40):
        record.pop("check", None)
        may_change = not is_valid and record["type"] != "header"
        if may_change and dice.random() < 0.6:
            edit(record, dice)
        line = spell(record, dice, dice.choice([1, 0.9])).encode(errors="surrogatepass")
        yield damage(line, dice) if may_change and dice.random() < 0.25 else line


def read(program, lines):
    done = subprocess.run([program, "replay", "-", "-f", "pwr"], input=b"\n".join(lines),
                          capture_output=True, check=False)
    records = map(json.loads, done.stdout.splitlines())
    kept = ["epoch_ns", "end_ns", "length_ns", "values", "skews_ns", "rows", "measured_s",
            "exit_status", *OPTIONAL_KEYS]
    return (done.returncode, [line for line in done.stderr.splitlines() if b" line" in line],
            [{key: record.get(key) for key in kept} for record in records])


@pytest.fixture(scope="module")
def release():
    if not has_commit(RELEASES[-1]):
        pytest.skip(f"this copy lacks the history that holds the release {RELEASES[-1]}")
    return build_commit(RELEASES[-1])


@pytest.mark.parametrize("sample", SAMPLES)
def test_any_spelling_gives_the_same_intervals(release, sample):
    plain = [json.dumps({key: value for key, value in record.items() if key != "check"}).encode()
             for record in lengthen(sample, 40)]
    status, messages, records = expected = read(release, plain)
    assert (status, messages) == (0, []) and len(records) >= 42
    for seed in range(SEEDS // 4):
        assert read(PROGRAM, make(sample, random.Random(seed), True)) == expected, seed


@pytest.mark.parametrize("sample", SAMPLES)
def test_edits_and_damage_give_the_same_intervals_and_messages(release, sample):
    causes = set()
    for seed in range(SEEDS):
        lines = list(make(sample, random.Random(seed), False))
        expected = read(release, lines)
        assert read(PROGRAM, lines) == expected, seed
        causes |= {message.split(b": ")[-1] for message in expected[1]}
    assert len(causes) >= 8
