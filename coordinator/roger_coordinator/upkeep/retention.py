"""Expires and deletes what is old. Each step does one small batch, and returns how much it found."""

import math

from roger_contract import states
from roger_contract.addresses import DEFAULT_SCRIPT
from roger_contract.limits import DAY
from roger_coordinator.db.database import Tx, columns
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.sessions import lapses
from roger_coordinator.work import undelivered
from roger_coordinator.work.tasks import LockedWork

BATCH = 500
_SESSIONS_BATCH = 20  # each may have a full inbox

# People, guests and named scripts have no process that sends heartbeats, and their mail must outlast any pause.
# A token's script reads no mail, and that of a lock is for one run.
_SILENT = """
    SELECT s.id, s.standing = 'ended' AS has_ended,
           s.kind IN ('person', 'guest')
           OR s.kind = 'script' AND s.launch_alias IS DISTINCT FROM $3
                                AND s.harness IS DISTINCT FROM 'lock'
                                AND NOT (SELECT send_only FROM hosts WHERE name = s.host) AS is_permanent
    FROM (SELECT session FROM presence
          WHERE review_up IS NULL AND seen_hour <= (SELECT (uptime() - $1) / 3600) AND seen_up + $1 <= (SELECT uptime())
          LIMIT $2) AS silent,
    LATERAL (SELECT * FROM sessions WHERE id = session LIMIT 1) s
"""
_REVIEW_IN = """
    UPDATE presence SET review_up = (SELECT uptime()) + r.seconds
    FROM unnest($1::text[], $2::float8[]) AS r(id, seconds) WHERE session = r.id
"""
_TO_REVIEW = "SELECT session FROM presence WHERE review_up <= (SELECT uptime()) LIMIT $1"
# An address is relied on while it forwards, holds a claim or waits for an answer.
_DELETE_SESSIONS = """
    DELETE FROM sessions s WHERE id = ANY($1) AND standing = 'ended' AND successor IS NULL
      AND (SELECT review_up <= uptime() FROM presence WHERE session = s.id)
      AND (SELECT true FROM claims WHERE owner = s.id LIMIT 1) IS NULL
      AND (SELECT true FROM unfinished_tasks WHERE sender = s.id LIMIT 1) IS NULL
"""
_POSTPONE = "UPDATE presence SET review_up = uptime() + $2 WHERE session = ANY($1) AND review_up <= uptime()"
# A task is kept as long after its last move, and while that is unread, so that its sender can read how it ended.
_DUE = """
    SELECT m.id, d.states, greatest(
        clock(),
        greatest(m.sent_at, d.last_settled) + $1 * interval '1 second',
        (SELECT clock() + (moved_up + $1 - uptime()) * interval '1 second' FROM tasks WHERE id = m.id),
        (SELECT clock() + interval '1 day' FROM deliveries
         WHERE message_id = (SELECT last_move FROM tasks WHERE id = m.id) AND settled_at IS NULL LIMIT 1),
        CASE WHEN d.pending THEN clock() + $1 * interval '1 second' END,
        CASE WHEN EXISTS (SELECT FROM open_tasks WHERE thread = coalesce(m.thread, m.id))
                  OR (SELECT true FROM backlog WHERE id = ANY(ARRAY[m.id, m.thread]) LIMIT 1)
             THEN clock() + interval '1 hour' END
    ) AS keep_until, clock() AS now
    FROM (SELECT id, thread, sent_at FROM messages WHERE review_at <= clock() ORDER BY review_at LIMIT $2
          FOR UPDATE SKIP LOCKED) m,
    LATERAL (SELECT array_agg(DISTINCT state) AS states, max(settled_at) AS last_settled,
                    bool_or(settled_at IS NULL) AS pending
             FROM deliveries WHERE message_id = m.id) d
"""
_KEEP = """
    UPDATE messages SET review_at = k.until FROM unnest($1::uuid[], $2::timestamptz[]) AS k(id, until)
    WHERE messages.id = k.id
"""
_DROP = """
    WITH remembered AS (
        UPDATE sends SET final_state = f.state, decided_at = clock()
        FROM unnest($1::uuid[], $2::text[]) AS f(id, state)
        WHERE sends.id = f.id
    ), deliveries AS (DELETE FROM deliveries WHERE message_id = ANY($1))
    DELETE FROM messages WHERE id = ANY($1)
"""
# An ID is remembered from its decision, or from when its message is dropped.
# With EXISTS, Postgres would read every message into a hash table.
_FORGET = """
    WITH due AS (
        SELECT id, (SELECT true FROM messages WHERE id = message_id) IS NOT NULL AS kept FROM sends
        WHERE decided_at <= clock() - $1 * interval '1 second' ORDER BY decided_at LIMIT $2 FOR UPDATE SKIP LOCKED
    ), renewed AS (UPDATE sends SET decided_at = clock() WHERE id IN (SELECT id FROM due WHERE kept)),
    forgotten AS (DELETE FROM sends WHERE id IN (SELECT id FROM due WHERE NOT kept))
    SELECT count(*) FROM due
"""
_OLD_MENTIONS = """
    WITH dropped AS (
        DELETE FROM mentions WHERE (entity, number) IN (
            SELECT entity, number FROM mentions m
            WHERE message_id IS NULL AND at <= clock() - $1 * interval '1 second'
              AND NOT EXISTS (SELECT FROM sessions WHERE id = m.session AND m.kind = 'name' AND display_name = m.text)
              AND NOT EXISTS (SELECT FROM claims WHERE owner = m.session AND m.kind = 'claim' AND key = m.text)
            LIMIT $2)
        RETURNING true
    ), stale_waits AS (DELETE FROM waits WHERE until <= clock())
    SELECT count(*) FROM dropped
"""
_OLD_CLAIM_EVENTS = """
    DELETE FROM claim_events WHERE position IN (
        SELECT position FROM claim_events WHERE at <= clock() - $1 * interval '1 second' LIMIT $2)
    RETURNING true
"""


async def expire_messages(tx: Tx) -> int:
    rows = await tx.db.fetch(
        """
        SELECT message_id::text, recipient, sender FROM deliveries JOIN messages ON id = message_id
        WHERE settled_at IS NULL AND expires_at <= clock() LIMIT $1
        """,
        BATCH,
    )
    if rows:
        parties = [session for row in rows for session in (row["recipient"], row["sender"])]
        work = await LockedWork.locking(tx, parties, [row[0] for row in rows])
        await undelivered.fail(work, [(row[0], row[1]) for row in rows], "expired", undelivered.EXPIRY_PASSED)
        await work.flush()
    return len(rows)


async def expire_sessions(tx: Tx) -> int:
    """Expire the registrations of silent sessions. Their rows stay for as long as their mail, for late evidence."""
    seconds = float(tx.policy.registration_seconds)
    if not (found := {row["id"] for row in await tx.db.fetch(_SILENT, seconds, _SESSIONS_BATCH, DEFAULT_SCRIPT)}):
        return 0
    await LockedInboxes.locking(tx, found)  # one of them may be registering right now
    silent = [row for row in await tx.db.fetch(_SILENT, seconds, None, DEFAULT_SCRIPT) if row["id"] in found]
    await lapses.expire(tx, [row["id"] for row in silent if not (row["has_ended"] or row["is_permanent"])])
    kept_for = [
        (row["id"], 0 if row["has_ended"] else math.inf if row["is_permanent"] else tx.policy.retention_seconds)
        for row in silent
    ]
    await tx.db.execute(_REVIEW_IN, *columns(kept_for, 2))
    return len(found)


async def drop_sessions(tx: Tx) -> int:
    """Delete the sessions that ended long ago. One that is still relied on is looked at again a day later."""
    if due := [row[0] for row in await tx.db.fetch(_TO_REVIEW, BATCH)]:
        await LockedInboxes.locking(tx, due)
        await tx.db.execute(_DELETE_SESSIONS, due)
        await tx.db.execute(_POSTPONE, due, float(DAY))
    return len(due)


async def drop_messages(tx: Tx) -> int:
    rows = await tx.db.fetch(_DUE, float(tx.policy.retention_seconds), BATCH)
    if kept := [(row["id"], row["keep_until"]) for row in rows if row["keep_until"] > row["now"]]:
        await tx.db.execute(_KEEP, *columns(kept, 2))
    if done := [(r["id"], states.least_advanced(r["states"] or [])) for r in rows if r["keep_until"] <= r["now"]]:
        await tx.db.execute(_DROP, *columns(done, 2))
    return len(rows)


async def forget_sends(tx: Tx) -> int:
    return int(await tx.db.fetchval(_FORGET, float(tx.policy.remember_seconds), BATCH))


async def drop_mentions(tx: Tx) -> int:
    """Delete old mentions, but for those of a display name or a claim that still stands."""
    return int(await tx.db.fetchval(_OLD_MENTIONS, float(tx.policy.retention_seconds), BATCH))


async def drop_claim_events(tx: Tx) -> int:
    return len(await tx.db.fetch(_OLD_CLAIM_EVENTS, float(tx.policy.retention_seconds), BATCH))
