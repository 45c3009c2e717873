"""Reads OpenCode's database. It stores a text before it sends it, so a text counts once the model has answered."""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any

from roger_hostd.transcripts.reader import Reader, Reading, Record, Row, at

_HAS_MESSAGE = "SELECT 1 FROM message WHERE session_id = ? AND time_created = ? AND id = ?"
_MESSAGES = """
    SELECT time_created, id, data FROM message
    WHERE session_id = ? AND (time_created, id) >= (?, ?) AND typeof(time_created) = 'integer'
    ORDER BY time_created, id
"""
# Most parts are neither of these, and need no parsing.
_STEPS = """SELECT data FROM part WHERE message_id = ? AND instr(data, '"step-start"')"""
_MAIL = "SELECT data FROM part WHERE message_id = ? AND (instr(data, 'sentAt') OR instr(data, 'offset'))"
_FIRST = Row(0, "")


def _rows(db: sqlite3.Connection, session: str, start: Row | None) -> Reading:
    """Return the parts of each message that has been answered. Until then, they may change in place."""
    if start and not db.execute(_HAS_MESSAGE, [session, *start]).fetchall():  # it was undone
        start = None
    records: list[Record] = []
    waiting: dict[Row, Any] = {}
    for created, name, data in db.execute(_MESSAGES, [session, *(start or _FIRST)]).fetchall():
        message = _parse(data)
        if _is_answer(db, name, message):
            for row in _answered(waiting, at(message, "parentID")):
                earlier = waiting.pop(row)
                if not at(message, "summary"):  # only the summary's author saw it, and the agent may never
                    records += [{"message": earlier, "part": _parse(part)} for [part] in db.execute(_MAIL, [row.id])]
        waiting[Row(created, name)] = message
    return Reading(records, next(iter(waiting), _FIRST), from_start=start is None)


def _is_answer(db: sqlite3.Connection, name: str, message: Any) -> bool:
    """Whether the model has begun this message. OpenCode makes its row before the request, and for a `!` command."""
    parts = db.execute(_STEPS, [name]).fetchall() if at(message, "role") == "assistant" else []
    return any(at(_parse(part), "type") == "step-start" for [part] in parts)


def _answered(waiting: dict[Row, Any], prompt: object) -> list[Row]:
    """Pick the messages that a request held: not the prompts that came after the one that it answers."""
    last = next((row for row in waiting if row.id == prompt), _FIRST)
    return [row for row, message in waiting.items() if row <= last or at(message, "role") != "user"]


def _texts(record: Record, _session: str) -> Iterator[str]:
    message, part = record.get("message"), record.get("part")
    kinds, text = (at(message, "role"), at(part, "type")), None
    if kinds == ("user", "text") and not at(part, "ignored"):
        text = at(part, "text")
    # A step that failed is left out of later requests, unless Esc is what ended it.
    elif kinds == ("assistant", "tool") and at(message, "error", "name") in (None, "MessageAbortedError"):
        status = at(part, "state", "status")
        text = (
            at(part, "state", "output") if status == "completed" else status == "error" and at(part, "state", "error")
        )
    if isinstance(text, str):
        yield text


def _parse(data: Any) -> Any:
    try:
        return json.loads(data)
    except (TypeError, ValueError, RecursionError):
        return None


READER = Reader(_texts, rows=_rows)
