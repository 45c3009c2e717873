"""What must hold for each parser that we wrote, whatever its input. Hypothesis and the fuzzer both call these.

Each takes one text. Where it needs two, the first line is one of them. A lone surrogate stands for a raw byte.
"""

import json
import re
import tempfile
from contextlib import suppress
from functools import cache
from unittest.mock import patch

from roger_contract import addresses, entities, envelope, globs, limits, wire
from roger_contract.errors import RogerError
from roger_contract.guards import prose
from roger_hostd.api import frames
from roger_hostd.transcripts import scanner
from roger_hostd.transcripts.formats import READERS

ID, SESSION = "0199aaaa-0000-7000-8000-0000deadbeef", "s"
IN_LINES = {name: reader for name, reader in READERS.items() if not reader.rows}


def envelope_of(body):
    return envelope.head(ID, "fleet:s") + envelope.tail({"sentAt": "now", "body": body})


ENVELOPE = envelope_of("hi")


def raw(text):
    return text.encode(errors="surrogateescape")


def lines(text):
    """However the bytes are cut, the lines are those of the whole."""
    data, longest = raw(text), 24
    *whole, rest = data.split(b"\n")
    expected = [
        line if len(line) <= longest else "oversized_content" for line in whole if line.strip() or line[longest:]
    ]
    expected += ["oversized_content"] if rest[longest:] else ["validation_failed"] if rest.strip() else []
    with patch.object(limits, "LINE_BYTES", longest):
        for size in (1, 7, len(data) + 1):
            splitter = frames.Lines()
            found = [line for at in range(0, len(data), size) for line in splitter.feed(data[at : at + size])]
            assert [getattr(line, "code", line) for line in found + splitter.end()] == expected
            assert splitter.is_amid_line == bool(rest)


def request_in(line):
    frames.id_of(decoded := wire.decode(line))
    model = frames.operation_of(decoded).request
    frames.peer_of(decoded.get("params"))
    return wire.parse(model, {} if decoded.get("params") is None else decoded["params"])


def frame(text):
    """It is refused as the client's fault, or else Postgres can store it and it survives the next hop."""
    try:
        request = request_in(raw(text))
    except RogerError as error:
        assert error.code in ("validation_failed", "oversized_content", "unknown_operation")
        json.dumps(error.to_wire(), ensure_ascii=False).encode()  # as the coordinator writes it
        return
    forwarded = wire.encode(request)
    assert b"\\u0000" not in forwarded.replace(b"\\\\", b"")
    assert wire.parse(type(request), wire.decode(forwarded)) == request


def transcript(text):
    """A file that is read as it grows, in small strides, proves just what its complete records do."""
    data, longest = raw(text), 700
    records = [_record(line) for line in data.split(b"\n")[:-1]]
    short = [record for record, line in zip(records, data.split(b"\n"), strict=False) if len(line) < longest]
    with patch.multiple(scanner, _PIECE=100, _STRIDE=300, _LONGEST_RECORD=longest, sync=lambda *_: None):
        for name, reader in IN_LINES.items():
            is_ours = not reader.owner or (records and reader.owner(records[0]) == SESSION)
            texts = [text for record in _answered(reader, short) if is_ours for text in reader.texts(record, SESSION)]
            expected = [sighting for text in texts for sighting in envelope.sightings(text)]
            assert _proofs(scanned(reader, data)) == _proofs(expected), name


def _answered(reader, records):
    """Those records whose next verdict is an answer, in a format that has verdicts."""
    if not reader.verdict:
        return records
    verdicts = list(map(reader.verdict, records))
    return [r for n, r in enumerate(records) if next((v for v in verdicts[n + 1 :] if v is not None), False)]


def scanned(reader, data):
    found, bookmark = [], None
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        for piece in (data[: len(data) // 3], data[len(data) // 3 : -1], data[-1:], b""):
            file.write(piece)
            more = True
            while more:
                bookmark, sightings, _, more = scanner.scan(reader, file.name, SESSION, bookmark)
                found += sightings
    return found


def _record(line):
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line.decode("utf-8-sig")), dict):
            return record
    return {}


def _proofs(sightings):
    return envelope.proven(ENVELOPE.encode(), sightings)


def sightings(text):
    """No text hides an envelope beside it, passes for one, or is seen through one that quotes it."""
    before = list(envelope.sightings(text))
    [own] = envelope.sightings(ENVELOPE)
    assert list(envelope.sightings(f"{text}\n{ENVELOPE}\n{text}")) == [*before, own, *before]
    for start, end in _proofs(before):
        shown = ENVELOPE[start:end]
        assert any(shown in (line.strip(" \t\r"), _record(raw(line.strip())).get("text")) for line in text.split("\n"))
    quoting = envelope_of(raw(text).decode(errors="replace"))
    assert [(s.offset, s.length) for s in envelope.sightings(quoting)] == [(0, len(quoting.encode()))]


def address(text):
    """What is taken has one spelling, which names the same, and which holds nothing that separates names."""
    try:
        parsed = addresses.parse(text)
    except RogerError as error:
        assert error.code == "validation_failed"
        assert not (text.isascii() and re.fullmatch(addresses.RECIPIENT, text))
        return
    match parsed:
        case addresses.Address(namespace, session):
            spelt = f"{namespace}:{session}"
            assert (namespace.lower(), text.partition(":")[2]) == (namespace, session)
        case addresses.Room(name):
            spelt = f"#{name}"
        case addresses.Alias(name, workspace):
            spelt = f"{name}@{workspace}" if workspace else name
        case addresses.Broadcast(workspace):
            spelt = f"*@{workspace}" if workspace else "*"
    assert (type(again := addresses.parse(spelt)), again) == (type(parsed), parsed)
    assert addresses.fold(spelt) == addresses.fold(text).removeprefix("@")
    assert all(part == "*" or all(c.isalnum() or c in "_.-" for c in part) for part in parsed if part)


def references(text):
    """They are those of docs/entities.md, as read here with no regular expression."""
    expected = []
    for before in text.split("]]")[:-1]:
        _, opened, inside = before.rpartition("[[")
        if not (opened and inside) or inside[0].isspace() or inside[0] == ":":
            continue
        if any(c in "[]" or (c < " " and c != "\t") for c in inside):
            continue
        digits, colon, rest = inside.partition(":")
        is_numbered = colon and digits.isascii() and digits.isdigit()
        label = " ".join((rest if is_numbered else inside).split())
        if 0 < len(label) <= 200 and not (is_numbered and (len(digits) > 3 or int(digits) > 255)):
            expected.append((label, int(digits) if is_numbered else None))
    assert list(entities.references(text)) == expected
    assert list(entities.references({"k": [text]})) == expected
    for label, _ in expected:
        assert entities.canonical(entities.canonical(label)) == entities.canonical(label)


def glob(text):
    """A normal form is final. Claims that cover one file conflict, and covering is what a naive matcher says."""
    try:
        keys = [globs.normal_key(f"path:{g}") for g in raw(text).decode(errors="replace")[:120].partition("\n")[::2]]
    except RogerError as error:
        assert error.code == "validation_failed"
        return
    assert [globs.normal_key(key) for key in keys] == keys
    one, other = keys
    comparison, pattern = globs.Comparison(), one.removeprefix("path:")
    file = re.sub(r"\*+|\?", "x", other.removeprefix("path:")).rstrip("/")
    one, other = globs.Key(one), globs.Key(other)
    conflict = comparison.conflict(one, other)
    assert (comparison.conflict(other, one), comparison.conflict(one, one)) == (conflict, True)
    covered_by = {index for _, index in globs.covering([one, other], [file])}
    assert 1 in covered_by
    assert conflict or 0 not in covered_by
    if "*" in pattern or "?" in pattern:
        assert (0 in covered_by) == _matches(pattern, file)


def _matches(pattern, path):
    @cache
    def rest(i, j):
        if i == len(pattern):
            return j == len(path)
        if pattern.startswith("**/", i) and (i == 0 or pattern[i - 1] == "/") and rest(i + 3, j):
            return True
        if pattern.startswith("**", i):
            return any(rest(i + 2, k) for k in range(j, len(path) + 1))
        if pattern[i] == "*":
            return rest(i + 1, j) or (path[j : j + 1] not in ("", "/") and rest(i, j + 1))
        return j < len(path) and (path[j] != "/" if pattern[i] == "?" else pattern[i] == path[j]) and rest(i + 1, j + 1)

    return rest(0, 0)


def mentions(text):
    """Each was written, and is a name. What follows one cannot hide it, and a fence hides all."""
    found = prose.mentions(text)
    assert len(set(found)) == len(found)
    for name in found:
        assert f"@{name}" in text
        assert re.fullmatch(rf"{addresses.ALIAS}(@{addresses.WORKSPACE})?", name)
    assert prose.mentions(f"@probe\n{text}") == list(dict.fromkeys(["probe", *found]))
    fence = "`" * (text.count("`") + 3)
    assert prose.mentions(f"{fence}\n{text}\n{fence} @probe") == ["probe"]
