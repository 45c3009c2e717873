"""Finds the mail on this host that ends a wait, for when the coordinator is away and cannot say so."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, Literal

from roger_contract import ids
from roger_hostd.sessions.session import Session
from roger_hostd.storage import inbox
from roger_hostd.storage.store import Db, Store

Outcome = Literal["question", "interrupted"]

_REMEMBERED = 1000


def note_ended(session: Session, message_id: str, wait_id: str) -> None:
    """Record which wait a message has ended, so that it ends no other."""
    session.ended_waits[message_id] = wait_id
    if len(session.ended_waits) > _REMEMBERED:
        del session.ended_waits[next(iter(session.ended_waits))]


async def find(
    store: Store, session: Session, wait_id: str, awaited: Sequence[str], now: float
) -> tuple[Outcome, sqlite3.Row] | None:
    """Return the first undelivered message that needs the waiter.

    Only an agent is interrupted: a person's mail stays undelivered for long, and a script can answer none.
    """
    spent = {message_id for message_id, ended in session.ended_waits.items() if ended != wait_id}

    def first(db: Db) -> tuple[Outcome, sqlite3.Row] | None:
        for row in inbox.pending(db, session.id, now):
            if row["id"] not in spent and (outcome := _outcome(json.loads(row["envelope"]), awaited)):
                return outcome, row
        return None

    return await store.read(first) if session.profile.kind == "agent" else None


def _outcome(envelope: dict[str, Any], awaited: Sequence[str]) -> Outcome | None:
    if envelope.get("priority") == "quiet" or envelope.get("signal", "user_request") != "user_request":
        return None
    if any(ids.identifies(name, envelope.get("re", "")) for name in awaited):
        return None if "move" in envelope else "question"
    return "interrupted" if envelope.get("priority") == "now" or envelope.get("outranksAgents") else None
