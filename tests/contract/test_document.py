"""docs/contract.md is normative, so its tables must say what the code does."""

import re
from typing import get_args

from roger_contract import addresses, errors, limits, states
from roger_contract.models.leases import Rejection
from roger_contract.schemas import EVERY_OPERATION
from roger_hostd.transcripts.formats import READERS
from tests.support.schemas import ENVELOPE, ENVELOPE_KEYS, MANUAL, OPENAPI, WIRE

UNITS = {"": 1, "s": 1, "minute": 60, "hour": 3600, "day": 86400, "KiB": 2**10, "MiB": 2**20}
NO_LIMITS = {"KIB", "MIB", "MINUTE", "HOUR", "DAY", "LATENCY_BUCKETS"}


def tables(heading):
    """The rows of each table whose first column has this heading, without their backticks."""
    found = re.findall(rf"(?m)^\| {heading} \|.*\n\|[-|]+\n((?:\|.*\n)+)", MANUAL.replace("`", ""))
    return [[[cell.strip() for cell in row.split("|")[1:-1]] for row in rows.splitlines()] for rows in found]


def column(heading, number=1):
    [rows] = tables(heading)
    return {row[0]: row[number] for row in rows}


def words(cell):
    return set(filter(None, cell.split(", ")))


def amount(text):
    number, _, unit = text.partition(" ")
    return int(number.replace(",", "")) * UNITS[unit if unit in UNITS else unit.removesuffix("s")]


def test_operations():
    stated = {
        row[0]: (scope, row[1], row[2])
        for scope, rows in zip(("shared", "local", "link"), tables("Operation"), strict=True)
        for row in rows
    }
    assert stated == {o.name: (o.scope, o.request.__name__, o.response.__name__) for o in EVERY_OPERATION}


def test_other_routes():
    assert set(column("Other routes")) == {f"GET {path}" for path, route in OPENAPI["paths"].items() if "get" in route}


def test_headers_and_the_stream():
    known = WIRE["$defs"]
    assert [name for name in OPENAPI["components"]["parameters"] if f"`{name}" not in MANUAL] == []
    assert set().union(*map(words, column("Field"))) == set(known["Event"]["properties"])
    assert list(column("Directive")) == known["Directive"]["properties"]["kind"]["enum"]


def test_errors():
    assert {code: int(status) for code, status in column("Code").items()} == errors.CODES
    assert tuple(column("An ack is rejected with")) == get_args(Rejection)


def test_limits():
    actual = {name: value for name, value in vars(limits).items() if name.isupper() and name not in NO_LIMITS}
    assert {name: amount(value) for name, value in column("Limit").items()} == actual


def test_names():
    assert column("Name") == {
        name: getattr(addresses, name.upper())
        for name in ("namespace", "session", "host", "alias", "workspace", "room")
    }


def test_states():
    assert tuple(column("State")) == get_args(states.State)
    assert {state: words(cell) for state, cell in column("State", 2).items()} == states.DELIVERY
    [moves] = tables("Move")
    assert {(state, move): after for move, before, after in moves for state in words(before)} == states.TASK


def test_envelopes_and_transcripts():
    assert list(ENVELOPE["$defs"]["Envelope"]["properties"]) == ENVELOPE_KEYS
    assert set(column("Format")) == set(READERS)
    assert [r.layout for r in READERS.values() if r.layout and r.layout.format(session="ID") not in MANUAL] == []
