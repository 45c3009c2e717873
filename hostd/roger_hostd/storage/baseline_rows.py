"""The `baselines` and `snapshots` tables. These functions run on the store's thread."""

import json
import sqlite3

from roger_hostd.storage.store import Db

_ADD = "INSERT OR IGNORE INTO baselines SELECT key, ?, value, ?, ? FROM json_each(?)"
_MATCHING = """
    SELECT * FROM baselines JOIN snapshots ON number = snapshot
    WHERE id BETWEEN :start AND :start || 'g' OR substr(id, -8) = :start ORDER BY number
"""


def add(db: Db, session: str, shows: list[tuple[str, dict[str, list[str]]]], shared: bool, now: float) -> int | None:
    """Store each checkout with the tasks, and their claims, that were first shown in it. Return their snapshot.

    If all of them had been shown before, nothing is stored.
    """
    snapshot = db.execute("INSERT INTO snapshots (taken_at, shared) VALUES (?, ?)", [now, shared]).lastrowid
    if db.executemany(_ADD, [(session, checkout, snapshot, json.dumps(tasks)) for checkout, tasks in shows]).rowcount:
        return snapshot
    db.execute("DELETE FROM snapshots WHERE number = ?", [snapshot])
    return None


def complete(db: Db, snapshot: int, dirty: str) -> None:
    db.execute("UPDATE snapshots SET dirty = ? WHERE number = ?", [dirty, snapshot])


def matching(db: Db, reference: str) -> list[sqlite3.Row]:
    """Find the rows whose task's ID starts or ends like this, oldest first."""
    return db.execute(_MATCHING, {"start": reference}).fetchall()


def drop_old(db: Db, before: float, limit: int) -> int:
    """Delete up to `limit` snapshots from before this time, with their baselines. Return how many."""
    old = "SELECT number FROM snapshots WHERE taken_at < ? LIMIT ?"
    return db.execute(f"DELETE FROM snapshots WHERE number IN ({old})", [before, limit]).rowcount
