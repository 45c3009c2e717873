"""A delivery as its recipient sees it: one line of JSON, whole or in parts.

The line is a head, which is the delivery's own, and a tail, which all deliveries of a message share.
"""

import hashlib
import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic_core import to_json

from roger_contract import limits

# Harnesses rewrite `<` and line separators. Terminals act on C1 controls and on marks that reverse text.
_FRAGILE = re.compile("[<\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff]")
_START = re.compile(r'\{"id":"([0-9a-f-]{36})","(to|offset)":')
_OF_ESCAPED = "escaped:"  # starts the digest of such text


class Escaped(str):
    """Text in which a harness has turned each `>` into `&gt;`, and left `&` alone. An envelope has no `<`.

    That cannot be undone, so it is compared with the envelope escaped likewise.
    """


class Sighting(NamedTuple):
    """A transcript holds text that claims to be these bytes of a message's envelope."""

    id: str
    offset: int
    length: int
    digest: str


Span = tuple[int, int]


def line(fields: dict[str, Any]) -> str:
    text = to_json({key: value for key, value in fields.items() if value is not None}).decode()
    if text.isascii():  # then only two can occur, and this is far quicker
        return text.replace("<", "\\u003c").replace("\x7f", "\\u007f")
    return _FRAGILE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def head(
    message_id: str, to: str, priority: str | None = None, signal: str | None = None, handover: object = None
) -> str:
    return line({"id": message_id, "to": to, "priority": priority, "signal": signal, "handover": handover})[:-1] + ","


def tail(fields: dict[str, Any]) -> str:
    return line(fields)[1:]


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def subject_of(body: str) -> str:
    start = body.lstrip()[: limits.SUBJECT_CHARS + 1].partition("\n")[0].rstrip()
    return start if len(start) <= limits.SUBJECT_CHARS else start[: limits.SUBJECT_CHARS - 1] + "…"


def has_attachments(text: str) -> bool:
    """Tell whether an envelope names files. It is parsed only if the key occurs, which may be inside `data`."""
    return '"attachments":' in text and "attachments" in json.loads(text)


def is_from_guest(text: str) -> bool:
    """Tell whether a guest wrote this envelope. It is parsed only if its text says so, which `data` can."""
    return '"fromKind":"guest"' in text and json.loads(text)["fromKind"] == "guest"


def part(message_id: str, envelope: bytes, span: Span, room: int) -> tuple[str, int] | None:
    """Return the longest start of `span` whose line fits in `room` bytes, and where that start ends."""
    start, end = span
    end = min(end, start + room)
    while text := envelope[start:end].decode(errors="ignore"):  # drops a character that the cut split
        found = line({"id": message_id, "offset": start, "total": len(envelope), "text": text})
        excess = len(found.encode()) - room
        if excess <= 0:
            return found, start + len(text.encode())
        end -= (excess + 1) // 2  # quoting at most doubles an envelope's text
    return None


def sightings(text: str) -> Iterator[Sighting]:
    """Find the envelopes and parts that have a line to themselves. One that is quoted in a body does not."""
    kind = _OF_ESCAPED if isinstance(text, Escaped) else ""
    for candidate in text.split("\n"):
        found = _START.match(candidate := candidate.strip(" \t\r"))
        if not found:
            continue
        try:
            fields: Any = json.loads(candidate) if found[2] == "offset" else {"offset": 0, "text": candidate}
            offset, content = fields["offset"], fields["text"].encode()
        except (ValueError, KeyError, AttributeError, RecursionError):
            continue
        if type(offset) is int and 0 <= offset < limits.LINE_BYTES and content:
            yield Sighting(found[1], offset, len(content), kind + hashlib.sha256(content).hexdigest())


def proven(envelope: bytes, seen: list[Sighting]) -> list[Span]:
    return [span for sighting in seen if (span := _span_of(envelope, sighting))]


def _span_of(envelope: bytes, sighting: Sighting) -> Span | None:
    """Return the bytes of the envelope that a sighting is of, if it is true to them."""
    start, end = sighting.offset, sighting.offset + sighting.length
    shown = envelope[start:end]
    if sighting.digest.startswith(_OF_ESCAPED):
        # The shortest start that is at least as long as what was seen, once it is escaped.
        size = bisect_left(range(len(shown)), sighting.length, key=lambda n: n + 3 * shown.count(b">", 0, n))
        shown, end = shown[:size].replace(b">", b"&gt;"), start + size
    is_true = hashlib.sha256(shown).hexdigest() == sighting.digest.removeprefix(_OF_ESCAPED)
    return (start, end) if is_true else None


def missing(total: int, covered: list[Span]) -> list[Span]:
    gaps, reached = [], 0
    for start, end in [*sorted(covered), (total, total)]:
        if start > reached:
            gaps.append((reached, start))
        reached = max(reached, end)
    return gaps
