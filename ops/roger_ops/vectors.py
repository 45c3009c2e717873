"""Computes the outputs of the test vectors in contract/vectors.

To add a case, write its input there. `make generate` fills in the outputs that are missing, and never changes
one that is there: most were written by hand, and other implementations rely on them all.
"""

import json
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from roger_contract import addresses, entities, envelope, globs
from roger_contract.errors import RogerError
from roger_hostd.transcripts import formats

Case = dict[str, Any]


def outputs(kind: str, case: Case) -> Case:
    try:
        return _KINDS[kind](case)
    except RogerError as error:
        return {"error": error.code}


def completed(path: Path) -> str:
    """Return the file with its missing outputs filled in, one case a line. It is ASCII, which no editor normalises."""
    sections = []
    for kind, value in json.loads(path.read_bytes()).items():
        rows = value if kind == "about" else [case | outputs(kind, case) | case for case in value]
        sections.append(f' "{kind}": [\n' + ",\n".join(f"  {json.dumps(row)}" for row in rows) + "\n ]")
    return "{\n" + ",\n".join(sections) + "\n}\n"


def _recipient(case: Case) -> Case:
    parsed = addresses.parse(case["text"])
    return {"kind": type(parsed).__name__.lower(), **parsed._asdict()}


def _parts(case: Case) -> Case:
    raw, lines, reached = case["envelope"].encode(), [], 0
    while found := envelope.part(json.loads(raw)["id"], raw, (reached, len(raw)), case["room"]):
        line, reached = found
        lines.append(line)
    return {"lines": lines}


def _evidence(case: Case) -> Case:
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        if formats.READERS[case["format"]].rows:
            with closing(sqlite3.connect(file.name)) as db:
                db.executescript(case["transcript"])
        else:
            file.write(case["transcript"].encode())
        scan = formats.scan(case["format"], file.name, case["session"], None)
    raw = case["envelope"].encode()
    seen = [sighting for sighting in scan.sightings if sighting.id == json.loads(raw)["id"]]
    return {"delivered": not envelope.missing(len(raw), envelope.proven(raw, seen))}


def _keys(case: Case) -> list[globs.Key]:
    return [
        globs.Key(case[side], case[side] in case.get("files", ()), case.get("folding")) for side in ("one", "other")
    ]


_KINDS: dict[str, Callable[[Case], Case]] = {
    "recipients": _recipient,
    "envelopes": lambda case: {"line": envelope.line(case["fields"])},
    "parts": _parts,
    "evidence": _evidence,
    "alternatives": lambda case: {"keys": globs.alternatives(case["key"])},
    "normalForms": lambda case: {"normal": globs.normal_key(case["key"])},
    "overlaps": lambda case: {"conflict": globs.Comparison().conflict(*_keys(case))},
    "references": lambda case: {"found": [found._asdict() for found in entities.references(case["text"])]},
    "ids": lambda case: {
        "canonical": entities.canonical(case["label"]),
        "id": entities.entity_id(case["namespace"], case["label"]),
    },
}
