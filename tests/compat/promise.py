"""What a script can rely on in a run's result: its status, and each key with its value."""

import csv
import io
import json
import re
from collections.abc import Iterator

from runner import Result

Facts = dict[str, object]

# Their values are sentences for people, which may be reworded.
PROSE_KEYS = {"cause", "cure", "title", "evidence", "advice", "risk"}


def leaves(path: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, member in value.items():
            if key in PROSE_KEYS and not isinstance(member, list | dict):
                yield f"{path}.{key}", "is there"
            elif key != "warnings":
                yield from leaves(f"{path}.{key}", member)
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from leaves(f"{path}[{label(member) or index}]", member)
    else:
        yield path, value


def label(member: object) -> object:
    """What a script finds a list's member by, since the list may grow."""
    if not isinstance(member, dict):
        return None
    return next((member[key] for key in ("key", "id", "name") if key in member), None)


def json_values(text: str) -> list[object]:
    try:
        return [json.loads(text)]
    except ValueError:
        return [json.loads(line) for line in text.splitlines()]


def facts_of_text(text: str) -> Facts:
    """A table or a page is for people, and a recording for replay, so those promise nothing."""
    if text.startswith("{") and not text.startswith('{"type":"header"'):
        values = json_values(text)
        return {"rows": len(values)} | dict(leaves("", values))
    if text.startswith("# HELP"):
        lines = (line.rpartition(" ") for line in text.splitlines() if line[:6] != "# HELP")
        return {name: value for name, _, value in lines}
    if re.match(r"[a-z_0-9]+(,[a-z_0-9]+)+\r?\n", text):
        rows = list(csv.DictReader(io.StringIO(text)))
        return {"rows": len(rows)} | {f"[{n}].{key}": cell for n, row in enumerate(rows)
                                      for key, cell in row.items()}
    return {}


def facts(case: str, result: Result) -> Facts:
    found: Facts = {"status": result["status"]}
    for name, text in result.items():
        if "--turbostat" in case and "--help" not in case:
            lines = (line for line in text.splitlines() if not line.startswith("turbostat: "))
            found |= {f"{name}[{n}]": line for n, line in enumerate(lines)}
        else:
            found[name] = text if name == "status" else "is there"
            found |= {f"{name} {key}": value for key, value in facts_of_text(text).items()}
    return found


def broken(case: str, old: Result, new: Result) -> list[str]:
    """The old result's facts that the new one does not keep. It may add others."""
    now = facts(case, new)
    return [f"{key}: {value!r} became {now.get(key, 'absent')!r}"
            for key, value in facts(case, old).items() if now.get(key, ...) != value]
