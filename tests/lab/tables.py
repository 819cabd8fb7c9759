"""Reads turbostat's tables the way that its consumers do: by splitting on white space."""

import re

Table = list[dict[str, str]]


def is_value(word: str) -> bool:
    return bool(re.fullmatch(r"-|-?nan|[\d.]+|(0x)?[\da-f]+", word))


def read_tables(text: str) -> list[Table]:
    """Each table's rows, the summary first. Under --Summary, all rows after a header are one."""
    tables: list[Table] = []
    header: list[str] = []
    for line in text.splitlines():
        words = line.split()
        if re.search(r"[:=]| sec$|^turbostat|^\tRun as root", line):
            continue
        assert words, "a blank line"
        if is_value(words[0]):
            assert len(words) <= len(header), f"longer than the header: {line}"
            tables[-1].append(dict(zip(header, words)))
        else:
            header = words
            tables.append([])
    return tables
