"""The rows of `inbox` and `outbox` that have attachments. These functions run on the store's thread."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from roger_contract import wire
from roger_contract.models.attachments import Attachment
from roger_hostd.storage.inbox import UNSETTLED
from roger_hostd.storage.store import Db

_FILES = "json_extract(envelope, '$.attachments')"
_NEXT = f"""
    SELECT session, id, {_FILES}, min(place) FROM inbox INDEXED BY inbox_files
    WHERE files = 'awaited' AND {UNSETTLED} GROUP BY session, priority = 'now'
"""
_FETCHED = """
    UPDATE inbox SET files = 'fetched', guidance = coalesce(guidance || ' ', '') || ?
    WHERE session = ? AND id = ? AND files = 'awaited'
"""
_IN_USE = f"""
    SELECT {_FILES} FROM inbox INDEXED BY inbox_files WHERE files = 'fetched' AND ({UNSETTLED} OR settled_at > :since)
"""
_QUEUED = """
    SELECT coalesce(json_extract(item, '$.send.attachments'), json_extract(item, '$.reply.attachments')) FROM outbox
    WHERE state = 'queued' AND instr(item, '"attachments":')
"""


class Awaited(NamedTuple):
    """A delivery whose files are not on this host yet."""

    session: str
    id: str
    attachments: list[Attachment]


def next_awaited(db: Db, now: float) -> list[Awaited]:
    """List each session's oldest delivery that awaits its files, and its oldest such `now` delivery."""
    return [Awaited(session, name, _read([files])) for session, name, files, _ in db.execute(_NEXT, {"now": now})]


def mark_fetched(db: Db, delivery: Awaited, line: str) -> None:
    """Let a delivery be offered, with this line above it."""
    db.execute(_FETCHED, [line, delivery.session, delivery.id])


def of_inbox(db: Db, now: float, settled_since: float) -> list[Attachment]:
    """List the fetched files of pending mail, and of mail that was settled since this time."""
    return _read(files for (files,) in db.execute(_IN_USE, {"now": now, "since": settled_since}))


def of_outbox(db: Db) -> list[Attachment]:
    return _read(files for (files,) in db.execute(_QUEUED))


def _read(lists: Iterable[Any]) -> list[Attachment]:
    return [wire.load(Attachment, fields) for text in lists for fields in json.loads(text or "[]")]
