"""The `outbox` table. These functions run on the store's thread.

A row is `queued` until the coordinator has decided it, and is then deleted. If its sender cancels it first, it is
`withdrawn` until the coordinator has been told. A row that ends on this host stays, as `refused` or `cancelled`.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from roger_contract import ids, wire
from roger_contract.errors import RogerError
from roger_contract.fingerprints import fingerprint
from roger_contract.models.link import Outgoing
from roger_contract.models.sending import Sent
from roger_contract.models.tracking import Cancel
from roger_contract.states import CANCELLED_BY_SENDER, State
from roger_hostd.storage import note_rows
from roger_hostd.storage.store import Db

RowState = Literal["queued", "withdrawn", "refused", "cancelled"]
Decided = dict[str, RogerError | None]  # by message ID: a refusal that this host must record, or None

_FIND = "SELECT id, session, state, reason FROM outbox WHERE id LIKE ?1 || '%' OR substr(id, -8) = ?1"
_QUEUED = """
    SELECT id, session, item, queued_at FROM outbox
    WHERE state = 'queued' AND session NOT IN (SELECT value FROM json_each(?))
      AND id NOT IN (SELECT value FROM json_each(?))
    ORDER BY number
"""
_REPLACE = """
    REPLACE INTO outbox (number, id, session, queued_at, state, reason, key, fingerprint, item)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
"""


@dataclass
class RecoveredRow:
    """A row as the journal has it. The send itself may be missing, if only its end is known."""

    session: str
    queued_at: float
    item: Outgoing | None = None
    state: RowState = "queued"
    reason: str | None = None


def add(db: Db, items: list[Outgoing], now: float) -> list[Sent | RogerError]:
    """Queue these sends. A repeat is known by its ID or its key, as on the coordinator."""
    verdicts: list[Sent | RogerError] = []
    for item in items:
        content, digest = item.content, fingerprint(item.content)
        assert content.id is not None
        earlier = db.execute(
            "SELECT id, state, fingerprint FROM outbox WHERE id = ? OR session = ? AND key = ?",
            [content.id, item.session, content.key],
        ).fetchone()
        if earlier is None:
            db.execute(
                "INSERT INTO outbox (id, session, key, fingerprint, queued_at, item) VALUES (?, ?, ?, ?, ?, ?)",
                [content.id, item.session, content.key, digest, now, wire.encode(item).decode()],
            )
            verdicts.append(Sent(id=content.id, state="queued"))
        elif earlier["fingerprint"] == digest:
            verdicts.append(Sent(id=earlier["id"], state=public_state(earlier), repeat=True))
        else:
            message = f"That ID or key was used for another message, {earlier['id']}. Use a new one for new content."
            verdicts.append(RogerError("key_conflict", message))
    return verdicts


def add_in_front(db: Db, rows: dict[str, RecoveredRow]) -> None:
    """Put recovered rows ahead of all that are queued, which their senders sent later."""
    [first] = db.execute("SELECT min(0, coalesce(min(number), 0)) FROM outbox").fetchone()
    for number, (message_id, row) in enumerate(rows.items(), first - len(rows)):
        if row.state == "withdrawn" and end(db, message_id, "withdrawn", row.reason):
            continue
        item = row.item
        key = item.content.key if item and row.state == "queued" else None
        content = (key, fingerprint(item.content), wire.encode(item).decode()) if item else (None, b"", "")
        db.execute(_REPLACE, [number, message_id, row.session, row.queued_at, row.state, row.reason, *content])


def queued(db: Db, sessions: list[str], message_ids: list[str]) -> Iterator[sqlite3.Row]:
    """Yield the queued rows, oldest first, but for those of these sessions and those with these IDs."""
    return db.execute(_QUEUED, [json.dumps(sessions), json.dumps(message_ids)])


def withdrawn(db: Db) -> list[sqlite3.Row]:
    return db.execute("SELECT id, session, reason, item, queued_at FROM outbox WHERE state = 'withdrawn'").fetchall()


def find(db: Db, reference: str) -> sqlite3.Row | None:
    """Find the row with this ID or short ID. Raise for a mere start of a queued one's: a sent message may share it."""
    rows: list[sqlite3.Row] = db.execute(_FIND, [reference]).fetchall()
    if len(named := [row for row in rows if ids.identifies(reference, row["id"])]) == 1:
        return named[0]
    if queued := next((row["id"] for row in rows if row["state"] == "queued"), None):
        advice = f"Use the whole ID, or its last {ids.SHORT_LENGTH} characters."
        raise RogerError("ambiguous_id", f"{reference} fits {queued}, which is queued, and may fit others. {advice}")
    return None


def count(db: Db) -> Counter[str]:
    """Count each session's queued rows."""
    return Counter(dict(db.execute("SELECT session, count(*) FROM outbox WHERE state = 'queued' GROUP BY 1")))


def backlog(db: Db) -> tuple[int, float | None]:
    """Return how many rows are queued, and since when the oldest is."""
    [(total, since)] = db.execute("SELECT count(*), min(queued_at) FROM outbox WHERE state = 'queued'")
    return total, since


def remove(db: Db, decided: Decided) -> Counter[str]:
    """Take decided sends out of the queue, and count them by sender. One that was withdrawn meanwhile stays."""
    removed: Counter[str] = Counter()
    for message_id, refusal in decided.items():
        row = db.execute("SELECT session FROM outbox WHERE id = ? AND state = 'queued'", [message_id]).fetchone()
        if row is None:
            continue
        removed[row["session"]] += 1
        if refusal is None:
            db.execute("DELETE FROM outbox WHERE id = ?", [message_id])
        else:
            end(db, message_id, "refused", f"{refusal.code}: {refusal}")
            text = f"Your queued message {ids.short(message_id)} was refused ({refusal.code}). Its status says why."
            note_rows.add(db, row["session"], text, wakes=True)
    return removed


def withdraw(db: Db, session: str, request: Cancel) -> str | None:
    """Withdraw a send that this session has queued, and return its ID. Return None if there is no such send."""
    if not (row := find(db, request.id)) or (row["session"], row["state"]) != (session, "queued"):
        return None
    end(db, row["id"], "withdrawn", request.reason or CANCELLED_BY_SENDER)
    return str(row["id"])


def end(db: Db, message_id: str, state: RowState, reason: str | None) -> bool:
    """Take a row out of the queue, which frees its key. Return whether there is such a row."""
    query = "UPDATE outbox SET state = ?, reason = ?, key = NULL WHERE id = ?"
    return db.execute(query, [state, reason, message_id]).rowcount > 0


def drop_ended(db: Db, before: float) -> None:
    """Delete old rows that ended here, unless their sender has a note to read: that may send it to their status."""
    db.execute(
        "DELETE FROM outbox WHERE state IN ('refused', 'cancelled') AND queued_at < ?"
        " AND session NOT IN (SELECT session FROM notes)",
        [before],
    )


def item_of(row: sqlite3.Row, now: float) -> Outgoing:
    """Read a row's send. Raise if it is no longer a valid request."""
    return replace(wire.parse(Outgoing, wire.decode(row["item"].encode())), queued_for=max(now - row["queued_at"], 0))


def public_state(row: sqlite3.Row) -> State:
    state: State = "cancelled" if row["state"] == "withdrawn" else row["state"]
    return state
