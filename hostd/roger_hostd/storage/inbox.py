"""The `inbox` table. These functions run on the store's thread. `inbox_states` has the rules.

Many rows pass in one statement. Each step of SQLite gives up the interpreter's lock, and a busy event loop is slow to
give it back.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from itertools import groupby

from roger_contract import envelope, limits, signals
from roger_contract.models.link import Directive, Incoming, Outcome
from roger_contract.models.messages import InboxQuery, Message
from roger_contract.states import Evidence
from roger_hostd.storage.inbox_states import DELIVER, GIVE_UP, REPORTED, REVIVE, WITHDRAW, Move, State, is_revived
from roger_hostd.storage.store import Damaged, Db

# SQLite uses a partial index only for a query that repeats its condition, so `_PENDING` has one that is redundant.
UNDELIVERED = f"state <> '{State.DELIVERED}'"
_PENDING = f"{UNDELIVERED} AND state = '{State.PENDING}'"
UNSETTLED = f"{_PENDING} AND coalesce(expires_at > :now, true)"
# A row that awaits its files is held back, and so are those behind it, unless they are `now`.
_FIRST_AWAITING = f"""
    SELECT min(place) FROM inbox INDEXED BY inbox_files WHERE files = 'awaited' AND session = :session AND {UNSETTLED}
"""
_OFFERABLE = f"""
    {UNSETTLED} AND files IS NOT 'awaited' AND (priority = 'now' OR coalesce(place < ({_FIRST_AWAITING}), true))
"""
_UNNUMBERED = 0  # the `seq` of a row that was made ahead of the stream

_COLUMNS = "session, id, epoch, seq, priority, sent_at, expires_at, guidance, checksum, envelope, files"
_PLACEHOLDERS = "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_KNOWN = """
    SELECT i.session, i.id, i.seq, i.state, i.evidence FROM json_each(?) AS j
    CROSS JOIN inbox i ON (i.session, i.id) = (json_extract(j.value, '$[0]'), json_extract(j.value, '$[1]'))
"""
_URGENT = f"""
    SELECT * FROM inbox INDEXED BY inbox_urgent
    WHERE session = :session AND {_OFFERABLE} AND priority = 'now' ORDER BY place
"""
_ORDINARY = f"""
    SELECT * FROM inbox INDEXED BY inbox_undelivered
    WHERE session = :session AND {_OFFERABLE} AND priority <> 'now' ORDER BY place
"""

# Arrival


def add(db: Db, deliveries: list[Incoming]) -> tuple[list[Incoming], bool]:
    """Store deliveries. Return those that are newly pending, and whether an outcome must be reported again.

    A repeat is known by its ID, never by its number.
    """
    keys = json.dumps([(delivery.session, delivery.id) for delivery in deliveries])
    known = {(row["session"], row["id"]): row for row in db.execute(_KNOWN, [keys])}
    fresh: list[Incoming] = []
    has_outcomes = False
    for are_new, run in groupby(deliveries, lambda delivery: (delivery.session, delivery.id) not in known):
        if are_new:
            _insert(db, new := list(run))
            fresh += new
            continue
        for repeat in run:
            row = known[repeat.session, repeat.id]
            if is_revived(row["state"], row["evidence"], renumbered=row["seq"] not in (_UNNUMBERED, repeat.seq)):
                _revive(db, repeat)
                fresh.append(repeat)
            else:
                _renumber(db, repeat, report=row["state"] in REPORTED)
                has_outcomes |= row["state"] in REPORTED
    return fresh, has_outcomes


def add_ahead_of_stream(db: Db, session: str, message: Message) -> None:
    """Make a row, if there is none, for a message that was read from the coordinator. It is never offered."""
    line, sent_at = message.envelope or "", message.sent_at.timestamp()
    db.execute(
        """
        INSERT OR IGNORE INTO inbox (session, id, epoch, seq, priority, sent_at, envelope, checksum, state)
        VALUES (?, ?, 0, ?, ?, ?, ?, ?, ?)
        """,
        [session, message.id, _UNNUMBERED, message.priority, sent_at, line, checksum(line), State.WITHDRAWN],
    )


def checksum(line: str) -> int:
    return zlib.crc32(line.encode())


def _insert(db: Db, deliveries: list[Incoming]) -> None:
    """Insert rows in powers of two. SQLite keeps a statement for each size, with the envelopes last bound to it."""
    while deliveries:
        size = 1 << (len(deliveries).bit_length() - 1)
        values: list[object] = []
        for d in deliveries[:size]:
            values += (d.session, d.id, d.epoch, d.seq, d.priority, d.sent_at, d.expires_at)
            values += (_guidance(d), checksum(d.envelope), d.envelope, _files(d))
        db.execute(f"INSERT INTO inbox ({_COLUMNS}) VALUES {', '.join([_PLACEHOLDERS] * size)}", values)
        deliveries = deliveries[size:]


def _guidance(delivery: Incoming) -> str | None:
    from_guest = envelope.is_from_guest(line := delivery.envelope)
    return signals.guidance(delivery.signal, from_person=delivery.from_person, from_guest=from_guest, envelope=line)


def _files(delivery: Incoming) -> str | None:
    return "awaited" if envelope.has_attachments(delivery.envelope) else None


def _renumber(db: Db, delivery: Incoming, *, report: bool) -> None:
    query = "UPDATE inbox SET epoch = :epoch, seq = :seq, unreported = :report WHERE session = :session AND id = :id"
    db.execute(query, vars(delivery) | {"report": report})


# Moves


def deliver(db: Db, session: str, message_ids: list[str], evidence: Evidence, now: float) -> None:
    query = _update(DELIVER, "session = :session AND id IN (SELECT value FROM json_each(:ids))", "evidence = :evidence")
    db.execute(query, {"session": session, "ids": json.dumps(message_ids), "evidence": evidence, "now": now})


def withdraw(db: Db, directive: Directive, now: float) -> None:
    """Stop offering what a directive names. The rows stay, because evidence for what was offered still counts."""
    named = "epoch <= :epoch OR id = :id AND seq = coalesce(:seq, seq)"
    db.execute(_update(WITHDRAW, f"session = :session AND {_PENDING} AND ({named})"), vars(directive) | {"now": now})


def give_up(db: Db, now: float) -> bool:
    """Make dead letters of what has been leased for too long without an ack. Return whether there were any."""
    query = _update(GIVE_UP, f"state = '{State.PENDING}' AND first_leased_at <= :since AND leased_until <= :now")
    return db.execute(query, {"now": now, "since": now - limits.GIVE_UP_SECONDS}).rowcount > 0


def _revive(db: Db, delivery: Incoming) -> None:
    as_new = """
        epoch = :epoch, seq = :seq, place = (SELECT max(place) + 1 FROM inbox), evidence = NULL,
        leases = 0, first_leased_at = NULL, leased_until = 0, available_at = 0, guidance = :guidance, files = :files
    """
    values = vars(delivery) | {"guidance": _guidance(delivery), "files": _files(delivery)}
    db.execute(_update(REVIVE, "session = :session AND id = :id", as_new), values)


def _update(move: Move, where: str, *assignments: str) -> str:
    """Build the statement that makes a move for those matching rows that may make it. No other changes a state."""
    settled_at = "NULL" if move.target == State.PENDING else ":now"
    changes = [f"state = '{move.target}'", f"settled_at = {settled_at}", f"unreported = {move.target in REPORTED}"]
    sources = ", ".join(f"'{state}'" for state in move.sources)
    return f"UPDATE inbox SET {', '.join([*changes, *assignments])} WHERE +state IN ({sources}) AND {where}"


# Reading


def pending(db: Db, session: str, now: float) -> Iterator[sqlite3.Row]:
    """Yield a session's pending rows in the order in which they are offered: `now` first, then as they arrived."""
    for query in (_URGENT, _ORDINARY):
        for row in db.execute(query, {"session": session, "now": now}):
            if not isinstance(row["envelope"], str) or checksum(row["envelope"]) != row["checksum"]:
                raise Damaged("an envelope has changed")
            yield row


def count(db: Db, session: str, now: float) -> tuple[int, int]:
    """Count a session's pending rows, and those of them that are not quiet."""
    query = f"""
        SELECT count(*), count(nullif(priority, 'quiet')) FROM inbox INDEXED BY inbox_undelivered
        WHERE session = :session AND {_OFFERABLE}
    """
    [(total, waking)] = db.execute(query, {"session": session, "now": now})
    return total, waking


def backlogs(db: Db, now: float) -> list[tuple[str, int, float | None]]:
    """List each session with pending rows, their number, and when the oldest that is not quiet was sent."""
    query = f"""
        SELECT session, count(*), min(sent_at) FILTER (WHERE priority <> 'quiet') FROM inbox
        WHERE {UNSETTLED} GROUP BY session
    """
    return list(map(tuple, db.execute(query, {"now": now})))


def with_undelivered(db: Db, sessions: list[str]) -> set[str]:
    """Pick the sessions that have a row for which evidence could still come."""
    query = f"""
        SELECT value FROM json_each(?)
        WHERE EXISTS (SELECT 1 FROM inbox INDEXED BY inbox_undelivered WHERE session = value AND {UNDELIVERED})
    """
    return {session for (session,) in db.execute(query, [json.dumps(sessions)])}


def matching(db: Db, session: str, reference: str) -> list[sqlite3.Row]:
    """Find up to two of a session's rows whose ID starts or ends like this."""
    return db.execute(
        "SELECT * FROM inbox WHERE session = :session AND id BETWEEN :start AND :start || 'g'"
        " UNION SELECT * FROM inbox WHERE session = :session AND substr(id, -8) = :start LIMIT 2",
        {"session": session, "start": reference},
    ).fetchall()


def containing(db: Db, session: str, text: str) -> list[sqlite3.Row]:
    """Find a session's rows whose envelope holds this text, oldest first."""
    query = "SELECT * FROM inbox WHERE session = ? AND instr(envelope, ?) ORDER BY place"
    return db.execute(query, [session, text]).fetchall()


def page(db: Db, session: str, query: InboxQuery) -> list[sqlite3.Row]:
    """Read a page of a session's mail, and one row more if there is a next page."""
    wanted = f"state = '{State.PENDING}'" if query.pending else f"state <> '{State.WITHDRAWN}'"
    return db.execute(
        f"SELECT * FROM inbox WHERE session = ? AND seq > ? AND {wanted} ORDER BY seq LIMIT ?",
        [session, query.after, query.limit + 1],
    ).fetchall()


def latest_delivered(db: Db, session: str, since: float, limit: int) -> list[str]:
    """List the IDs of what was delivered to a session since this time, latest first. Tasks are left out."""
    query = f"""
        SELECT id FROM inbox WHERE session = ? AND state = '{State.DELIVERED}' AND settled_at >= ?
            AND json_type(envelope, '$.task') IS NULL
        ORDER BY settled_at DESC, place DESC LIMIT ?
    """
    return [message_id for (message_id,) in db.execute(query, [session, since, limit])]


def open_since(db: Db, session: str, since: float, now: float) -> list[sqlite3.Row]:
    """Read a session's pending rows, and the tasks and moves that were delivered since this time."""
    query = f"""
        SELECT envelope, state, sent_at FROM inbox WHERE session = :session AND (
            {UNSETTLED} OR state = '{State.DELIVERED}' AND settled_at >= :since
                            AND coalesce(json_type(envelope, '$.task'), json_type(envelope, '$.move')) IS NOT NULL)
        ORDER BY place
    """
    return db.execute(query, {"session": session, "since": since, "now": now}).fetchall()


# Reporting and clean-up


def unreported(db: Db, limit: int) -> list[Outcome]:
    """List the oldest outcomes that the coordinator has not been told."""
    [rows] = db.execute(
        """
        SELECT json_group_array(json_array(session, id, seq, state, evidence))
        FROM (SELECT * FROM inbox WHERE unreported ORDER BY settled_at LIMIT ?)
        """,
        [limit],
    ).fetchone()
    reason = "it was fetched for a day, and never acknowledged"
    return [
        Outcome(session, message_id, seq, state, evidence, reason if state == State.DEAD else None)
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


def drop_settled(db: Db, before: float, limit: int) -> int:
    """Delete up to `limit` rows that were settled before this time and are reported. Return how many."""
    old = "SELECT rowid FROM inbox WHERE settled_at < ? AND NOT unreported LIMIT ?"
    return db.execute(f"DELETE FROM inbox WHERE rowid IN ({old})", [before, limit]).rowcount
