"""The `notes` table: the daemon's own reminders for a session. These functions run on the store's thread."""

import sqlite3

from roger_hostd.storage.store import Db


def add(db: Db, session: str, text: str, *, wakes: bool) -> None:
    db.execute("REPLACE INTO notes VALUES (?, ?, ?)", [session, text, wakes])


def waiting(db: Db, session: str) -> list[sqlite3.Row]:
    return db.execute("SELECT text, wakes FROM notes WHERE session = ? ORDER BY rowid", [session]).fetchall()


def drop(db: Db, session: str, texts: list[str]) -> None:
    db.executemany("DELETE FROM notes WHERE session = ? AND text = ?", [(session, text) for text in texts])
