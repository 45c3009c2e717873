"""The outbox's rows. These functions run on the store's thread."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from roger_contract import ids, wire
from roger_contract.errors import RogerError
from roger_contract.fingerprints import fingerprint
from roger_contract.models.link import Outgoing
from roger_contract.models.messages import Cancel, Sent
from roger_contract.states import CANCELLED_BY_SENDER, State
from roger_hostd.outbound import recovery
from roger_hostd.outbound.batch_sender import Load, first_batch
from roger_hostd.outbound.recovery import RecoveryPlan
from roger_hostd.storage import inbox
from roger_hostd.storage.store import Db


def state_of(row: sqlite3.Row) -> State:
    state: State = "cancelled" if row["state"] == "withdrawn" else row["state"]
    return state


def count(db: Db) -> Counter[str]:
    return Counter(dict(db.execute("SELECT session, count(*) FROM outbox WHERE state = 'queued' GROUP BY 1")))


def enter(db: Db, plan: RecoveryPlan, sessions: list[str]) -> Counter[str]:
    recovery.enter(db, plan, sessions)
    return count(db)


def add(db: Db, items: list[Outgoing], now: float) -> list[Sent | RogerError]:
    verdicts: list[Sent | RogerError] = []
    for item in items:
        content, mark = item.content, fingerprint(item.content)
        assert content.id is not None
        earlier = db.execute(
            "SELECT id, state, fingerprint FROM outbox WHERE id = ? OR session = ? AND key = ?",
            [content.id, item.session, content.key],
        ).fetchone()
        if earlier is None:
            db.execute(
                "INSERT INTO outbox (id, session, key, fingerprint, queued_at, item) VALUES (?, ?, ?, ?, ?, ?)",
                [content.id, item.session, content.key, mark, now, wire.encode(item).decode()],
            )
            verdicts.append(Sent(id=content.id, state="queued"))
        elif earlier["fingerprint"] == mark:
            verdicts.append(Sent(id=earlier["id"], state=state_of(earlier), repeat=True))
        else:
            message = f"That ID or key was used for another message, {earlier['id']}. Use a new one for new content."
            verdicts.append(RogerError("key_conflict", message))
    return verdicts


def item_of(item: str, age: float) -> Outgoing:
    return replace(wire.parse(Outgoing, wire.decode(item.encode())), queued_for=max(age, 0))


def oldest(db: Db, resting: list[str], now: float) -> tuple[Load, list[tuple[str, RogerError | None]]]:
    """Also returns the rows that no longer pass as requests, which must not stop those behind them."""
    unreadable: list[tuple[str, RogerError | None]] = []
    rows = db.execute(
        """
        SELECT id, item, queued_at FROM outbox
        WHERE state = 'queued' AND session NOT IN (SELECT value FROM json_each(?)) ORDER BY number
        """,
        [json.dumps(resting)],
    )

    def readable() -> Iterator[Outgoing]:
        for message_id, item, queued_at in rows:
            try:
                yield item_of(item, now - queued_at)
            except RogerError as error:
                unreadable.append((message_id, error))

    return first_batch(readable()), unreadable


def remove(db: Db, decided: list[tuple[str, RogerError | None]]) -> Counter[str]:
    """Returns how many each sender had. One that was withdrawn meanwhile stays, to be cancelled."""
    removed: Counter[str] = Counter()
    for message_id, error in decided:
        row = db.execute("SELECT session FROM outbox WHERE id = ? AND state = 'queued'", [message_id]).fetchone()
        if row is None:
            continue
        removed[row["session"]] += 1
        if error is None:
            db.execute("DELETE FROM outbox WHERE id = ?", [message_id])
        else:
            end(db, message_id, "refused", f"{error.code}: {error}")
            text = f"Your queued message {ids.short(message_id)} was refused ({error.code}). Its status says why."
            inbox.add_note(db, row["session"], text, wakes=True)
    return removed


def end(db: Db, message_id: str, state: str, reason: str | None) -> None:
    db.execute("UPDATE outbox SET state = ?, reason = ?, key = NULL WHERE id = ?", [state, reason, message_id])


def find(db: Db, reference: str) -> sqlite3.Row | None:
    query = "SELECT id, session, state, reason FROM outbox WHERE id LIKE ?1 || '%' OR substr(id, -8) = ?1 LIMIT 2"
    rows: list[sqlite3.Row] = db.execute(query, [reference]).fetchall()
    return rows[0] if len(rows) == 1 else None


def withdraw(db: Db, session: str, request: Cancel) -> str | None:
    if not (row := find(db, request.id)) or (row["session"], row["state"]) != (session, "queued"):
        return None
    end(db, row["id"], "withdrawn", request.reason or CANCELLED_BY_SENDER)
    return str(row["id"])


def withdrawn(db: Db) -> list[sqlite3.Row]:
    return db.execute("SELECT id, session, reason, item, queued_at FROM outbox WHERE state = 'withdrawn'").fetchall()
