"""Records which sessions are live, and what they are doing, as their hosts report it."""

from roger_contract import limits
from roger_contract.models.link import Beat
from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx, columns

_OVERDUE_SECONDS = limits.HEARTBEAT_SECONDS + limits.BACKOFF_SECONDS  # a heartbeat, and one more try

_MARK_LIVE = f"""
    WITH host AS (
        UPDATE hosts SET seen_at = clock(), live_until = clock() + $2 * interval '1 second',
                         reachable_until_up = uptime() + least($2, {_OVERDUE_SECONDS})
        WHERE name = $1
    )
    INSERT INTO presence AS p (session, seen_at, seen_up, live_until, live_until_up, activity, activity_up)
    SELECT s.id, clock(), up, clock() + $2 * interval '1 second', up + $2, b.activity, up
    FROM uptime() AS up, unnest($3::text[], $4::text[]) AS b(session, activity)
    JOIN sessions s ON s.id = b.session AND s.host = $1 AND s.standing NOT IN ('ended', 'awaited')
    ORDER BY s.id
    ON CONFLICT (session) DO UPDATE SET
        (seen_at, seen_up, live_until, live_until_up, exited, activity) =
        (excluded.seen_at, excluded.seen_up, excluded.live_until, excluded.live_until_up, false,
         coalesce(excluded.activity, p.activity)),
        activity_up = CASE WHEN excluded.activity <> coalesce(p.activity, '')
                           THEN excluded.activity_up ELSE p.activity_up END
    RETURNING session
"""
_HEARTBEAT = """
    UPDATE hosts SET heartbeat_at = clock(), heartbeat_up = uptime() WHERE name = $1
    RETURNING EXISTS (SELECT FROM open_tasks WHERE owner = ANY($2)),
              EXISTS (SELECT FROM queue_members WHERE session = ANY($3))
"""
# It is renewed when half of its time is left, so that a busy board does not write at every change.
_MARK_AT_BOARD = """
    UPDATE presence p SET seen_at = clock(), seen_up = up, exited = false,
        live_until = clock() + $2 * interval '1 second', live_until_up = up + $2
    FROM uptime() AS up, presence before
    WHERE p.session = $1 AND before.session = $1 AND p.live_until < clock() + $2 * interval '0.5 second'
    RETURNING before.live_until <= clock()
"""
_MARK_EXITED = """
    UPDATE presence SET exited = true, activity = NULL,
        live_until = least(live_until, clock()), live_until_up = least(live_until_up, uptime())
    WHERE session IN (SELECT id FROM sessions WHERE id = ANY($2) AND host = $1)
    RETURNING session
"""


async def record_heartbeat(tx: Tx, beats: list[Beat]) -> None:
    """Note that the asking host has registered its live sessions.

    An idle owner may be due for a reminder, and a member that is not busy for a job.
    """
    idle = [beat.session for beat in beats if beat.activity == "idle"]
    not_busy = [beat.session for beat in beats if beat.activity in ("idle", None)]
    [(has_owner, has_member)] = await tx.db.fetch(_HEARTBEAT, tx.origin.host, idle, not_busy)
    if has_owner:
        tx.changed.add(topics.TIMERS)
    if has_member:
        tx.changed.add(topics.JOBS)


async def mark_live(tx: Tx, beats: list[Beat]) -> set[str]:
    """Mark the asking host and these sessions as live. Returns those that really are the host's."""
    activities = list({beat.session: beat.activity for beat in beats}.items())
    rows = await tx.db.fetch(_MARK_LIVE, tx.origin.host, float(tx.policy.live_seconds), *columns(activities, 2))
    return {row["session"] for row in rows}


async def mark_at_board(tx: Tx) -> None:
    """Mark the asking person as live, because they have the web board open. That says nothing about their host."""
    if await tx.db.fetchval(_MARK_AT_BOARD, tx.origin.session, float(tx.policy.live_seconds)):
        tx.changed.add(topics.BOARD)


async def mark_exited(tx: Tx, sessions: list[str]) -> set[str]:
    """Mark these sessions' processes as gone. Returns those that really are the asking host's."""
    if not sessions:
        return set()
    tx.changed.add(topics.WAITS)
    return {row["session"] for row in await tx.db.fetch(_MARK_EXITED, tx.origin.host, sessions)}
