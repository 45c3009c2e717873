"""Expires and deletes what is old. Each step does one small batch, and returns how much it found."""

from roger_contract import states
from roger_coordinator.db.database import Tx, columns
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.sessions import endings
from roger_coordinator.work import undelivered
from roger_coordinator.work.tasks import LockedWork

BATCH = 500
_SESSIONS_BATCH = 20  # each may have a full inbox

# A person has no process that sends heartbeats, and their mail must outlast a holiday.
_SILENT = """
    SELECT session FROM presence
    WHERE seen_hour <= (SELECT (uptime() - $1) / 3600) AND seen_up + $1 <= (SELECT uptime())
      AND (SELECT kind FROM sessions WHERE id = session) <> 'person'
    LIMIT $2
"""
# A task is kept as long after its last move, so that its sender can read how it ended.
_DUE = """
    SELECT m.id, d.states, greatest(
        clock(),
        d.last_settled + $1 * interval '1 second',
        (SELECT clock() + (moved_up + $1 - uptime()) * interval '1 second' FROM tasks WHERE id = m.id),
        CASE WHEN d.pending THEN clock() + $1 * interval '1 second' END,
        CASE WHEN EXISTS (SELECT FROM open_tasks WHERE thread = coalesce(m.thread, m.id))
             THEN clock() + interval '1 hour' END
    ) AS keep_until, clock() AS now
    FROM (SELECT id, thread FROM messages WHERE review_at <= clock() ORDER BY review_at LIMIT $2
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
        UPDATE sends SET final_state = f.state FROM unnest($1::uuid[], $2::text[]) AS f(id, state)
        WHERE sends.id = f.id
    ), deliveries AS (DELETE FROM deliveries WHERE message_id = ANY($1))
    DELETE FROM messages WHERE id = ANY($1)
"""
# An ID is remembered from its decision; and for as long as its message is kept, which may be longer.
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
        await undelivered.fail(work, [(row[0], row[1]) for row in rows], "expired", "its expiry passed")
        await work.flush()
    return len(rows)


async def expire_sessions(tx: Tx) -> int:
    seconds = float(tx.policy.registration_seconds)
    if silent := {row[0] for row in await tx.db.fetch(_SILENT, seconds, _SESSIONS_BATCH)}:
        await LockedInboxes.locking(tx, silent)  # one of them may be registering right now
        silent &= {row[0] for row in await tx.db.fetch(_SILENT, seconds, None)}
        await endings.end(tx, silent, "its recipient's registration expired")
        await tx.db.execute("DELETE FROM sessions WHERE id = ANY($1)", silent)
    return len(silent)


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
