"""The inbox's rows. These functions run on the store's thread.

A batch passes in one statement: each call into SQLite gives up the interpreter's lock, and waits to get it back.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterator

from roger_contract import signals
from roger_contract.models.link import Directive, Incoming, Outcome
from roger_contract.states import Evidence
from roger_hostd.storage.store import Damaged, Db

_ADD = "INSERT INTO inbox (session, id, epoch, seq, priority, sent_at, expires_at, envelope, guidance, checksum) VALUES"
_ONE_ROW = "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_KNOWN = """
    SELECT i.session, i.id, i.epoch, i.seq, i.state, i.evidence FROM json_each(?) AS j
    CROSS JOIN inbox i ON (i.session, i.id) = (json_extract(j.value, '$[0]'), json_extract(j.value, '$[1]'))
"""
_REVIVE = """
    UPDATE inbox SET epoch = ?, seq = ?, state = 'pending', evidence = NULL, settled_at = NULL, unreported = 0,
                     leases = 0, first_leased_at = NULL, leased_until = 0, available_at = 0,
                     place = (SELECT max(place) + 1 FROM inbox)
    WHERE session = ? AND id = ?
"""
_RENUMBER = (
    "UPDATE inbox SET epoch = ?, seq = ?, unreported = state IN ('delivered', 'dead') WHERE session = ? AND id = ?"
)

_URGENT = """
    SELECT * FROM inbox INDEXED BY inbox_urgent
    WHERE session = :session AND state = 'pending' AND priority = 'now' AND coalesce(expires_at > :now, true)
    ORDER BY place
"""
_ORDINARY = """
    SELECT * FROM inbox INDEXED BY inbox_undelivered
    WHERE session = :session AND state <> 'delivered' AND state = 'pending'
      AND priority <> 'now' AND coalesce(expires_at > :now, true)
    ORDER BY place
"""
_COUNT = """
    SELECT count(*), count(nullif(priority, 'quiet')) FROM inbox INDEXED BY inbox_undelivered
    WHERE session = ? AND state <> 'delivered' AND state = 'pending' AND coalesce(expires_at > ?, true)
"""


def pending(db: Db, session: str, now: float) -> Iterator[sqlite3.Row]:
    """In the order in which they are offered: `now` first, and then as they arrived."""
    for query in (_URGENT, _ORDINARY):
        for row in db.execute(query, {"session": session, "now": now}):
            if not isinstance(row["envelope"], str) or checksum(row["envelope"]) != row["checksum"]:
                raise Damaged("an envelope has changed")
            yield row


def count(db: Db, session: str, now: float) -> tuple[int, int]:
    """How many are pending, and how many of those are not quiet."""
    [(total, waking)] = db.execute(_COUNT, [session, now])
    return total, waking


def checksum(envelope: str) -> int:
    return zlib.crc32(envelope.encode())


def add(db: Db, deliveries: list[Incoming]) -> tuple[list[Incoming], bool]:
    """Returns those that are newly pending, and whether the coordinator has missed an outcome.

    A repeat is known by its ID, never by its number. A settled row comes back to life only if it was
    given a new number, or if its session left and has returned.
    """
    fresh, missed = [], False
    while deliveries:
        # In powers of two: SQLite keeps a statement for each size, with the last envelopes that were bound to it.
        count = 1 << (len(deliveries).bit_length() - 1)
        some, deliveries = deliveries[:count], deliveries[count:]
        try:
            _insert(db, some)
            fresh += some
        except sqlite3.IntegrityError:  # which undoes the one statement
            missed |= _add_with_repeats(db, some, fresh)
    return fresh, missed


def _add_with_repeats(db: Db, deliveries: list[Incoming], fresh: list[Incoming]) -> bool:
    keys = json.dumps([(d.session, d.id) for d in deliveries])
    known = {(row["session"], row["id"]): row for row in db.execute(_KNOWN, [keys])}
    missed = False
    for d in deliveries:
        if (row := known.get((d.session, d.id))) is None:
            _insert(db, [d])
            fresh.append(d)
        elif row["state"] == "withdrawn" or (_is_disputed(row) and row["seq"] not in (0, d.seq)):
            db.execute(_REVIVE, [d.epoch, d.seq, d.session, d.id])
            fresh.append(d)
        else:
            db.execute(_RENUMBER, [d.epoch, d.seq, d.session, d.id])
            missed |= row["state"] != "pending"
    return missed


def _insert(db: Db, deliveries: list[Incoming]) -> None:
    values: list[object] = []
    for d in deliveries:
        values += (d.session, d.id, d.epoch, d.seq, d.priority, d.sent_at, d.expires_at, d.envelope)
        values += (signals.guidance(d.signal, from_person=d.from_person), checksum(d.envelope))
    db.execute(_ADD + ",".join([_ONE_ROW] * len(deliveries)), values)


def _is_disputed(row: sqlite3.Row) -> bool:
    """A new number for such a row means a retry, or that a token was not evidence enough."""
    return bool(row["state"] == "dead" or row["evidence"] == "token")


def withdraw(db: Db, directive: Directive, now: float) -> None:
    """The rows stay, because evidence for what was already offered still counts."""
    db.execute(
        """
        UPDATE inbox SET state = 'withdrawn', settled_at = :now
        WHERE session = :session AND state = 'pending' AND state <> 'delivered'
          AND (epoch <= :epoch OR id = :id AND seq = coalesce(:seq, seq))
        """,
        vars(directive) | {"now": now},
    )


def deliver(db: Db, session: str, message_ids: list[str], evidence: Evidence, now: float) -> None:
    db.execute(
        """
        UPDATE inbox SET state = 'delivered', evidence = ?, settled_at = ?, unreported = 1
        WHERE session = ? AND id IN (SELECT value FROM json_each(?)) AND +state <> 'delivered'
        """,
        [evidence, now, session, json.dumps(message_ids)],
    )


def matching(db: Db, session: str, reference: str) -> list[sqlite3.Row]:
    return db.execute(
        "SELECT * FROM inbox WHERE session = :session AND id BETWEEN :start AND :start || 'g'"
        " UNION SELECT * FROM inbox WHERE session = :session AND substr(id, -8) = :start LIMIT 2",
        {"session": session, "start": reference},
    ).fetchall()


def unreported(db: Db, limit: int) -> list[Outcome]:
    [rows] = db.execute(
        """
        SELECT json_group_array(json_array(session, id, seq, state, evidence))
        FROM (SELECT * FROM inbox WHERE unreported ORDER BY settled_at LIMIT ?)
        """,
        [limit],
    ).fetchone()
    reason = "it was fetched for a day, and never acknowledged"
    return [
        Outcome(session, message_id, seq, state, evidence, reason if state == "dead" else None)
        for session, message_id, seq, state, evidence in json.loads(rows)
    ]


def mark_reported(db: Db, outcomes: list[Outcome]) -> None:
    db.execute(
        """
        UPDATE inbox SET unreported = 0 WHERE (session, id, state) IN (
            SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]')
            FROM json_each(?))
        """,
        [json.dumps([(o.session, o.id, o.state) for o in outcomes])],
    )


def add_note(db: Db, session: str, text: str, *, wakes: bool) -> None:
    db.execute("REPLACE INTO notes VALUES (?, ?, ?)", [session, text, wakes])


def notes(db: Db, session: str) -> list[sqlite3.Row]:
    return db.execute("SELECT text, wakes FROM notes WHERE session = ? ORDER BY rowid", [session]).fetchall()


def drop_notes(db: Db, session: str, texts: list[str]) -> None:
    db.executemany("DELETE FROM notes WHERE session = ? AND text = ?", [(session, text) for text in texts])
