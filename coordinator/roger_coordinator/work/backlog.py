"""Keeps the backlog, which has a row for each waiting task, in step with tasks and their dependencies.

A task's row is locked both to end it and to add a dependency on it, so neither can miss the other.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from roger_contract import ids
from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx, columns
from roger_coordinator.inboxes.locked import LockedInboxes

_NAMED_IN_A_NOTICE = 10

_DEPEND = """
    WITH marked AS (UPDATE tasks SET has_dependents = true WHERE id = ANY($2) AND NOT has_dependents)
    INSERT INTO dependencies SELECT * FROM unnest($1::uuid[], $2::uuid[])
"""
# A task that was waiting already keeps its count, which a dependency may be lowering right now.
_ENTER = """
    INSERT INTO backlog (id, queue, rank, unmet, refusal, expires_at)
    SELECT t.id, CASE WHEN t.owner IS NULL THEN t.queue ELSE '' END,
           m.position - CASE m.priority WHEN 'now' THEN 1::bigint << 62 ELSE 0 END,
           (SELECT count(*) FROM dependencies
            WHERE task = t.id AND (SELECT state FROM tasks WHERE id = needs) <> 'done'),
           CASE WHEN t.declined_by IS NOT NULL THEN 'some' END, w.expires_at
    FROM unnest($1::uuid[], $2::timestamptz[]) AS w(id, expires_at),
    LATERAL (SELECT * FROM tasks WHERE id = w.id LIMIT 1) t, LATERAL (SELECT * FROM messages WHERE id = w.id LIMIT 1) m
    ON CONFLICT (id) DO UPDATE SET (queue, refusal, claim, behind) = (excluded.queue, excluded.refusal, NULL, NULL)
"""
_COUNT_DOWN = """
    UPDATE backlog SET unmet = unmet - met
    FROM (SELECT task, count(*) AS met FROM dependencies WHERE needs = ANY($1::uuid[]) GROUP BY task ORDER BY task) d
    WHERE id = task
"""
_CANCEL_DEPENDENTS = """
    WITH RECURSIVE dependent(id) AS (
        SELECT task FROM dependencies WHERE needs = ANY($1::uuid[])
        UNION SELECT task FROM dependent JOIN dependencies ON needs = id
    ), gone AS (DELETE FROM backlog WHERE id = ANY(ARRAY(SELECT id FROM dependent)) RETURNING id)
    UPDATE tasks SET state = 'cancelled', reason = $2, moved_up = uptime() WHERE id = ANY(ARRAY(SELECT id FROM gone))
    RETURNING id::text, sender, has_dependents
"""


class Entry(NamedTuple):
    """What the backlog needs to know of a task that begins to wait."""

    after: Collection[str] = ()
    expires_at: datetime | None = None


async def enter(tx: Tx, entries: dict[str, Entry]) -> None:
    """Add tasks that have been written as waiting, or that now wait for somebody else."""
    if pairs := [(task, needs) for task, entry in entries.items() for needs in entry.after]:
        await tx.db.execute(_DEPEND, *columns(pairs, 2))
    if entries:
        await tx.db.execute(_ENTER, list(entries), [entry.expires_at for entry in entries.values()])
        tx.changed.add(topics.JOBS)
    if any(entry.expires_at for entry in entries.values()):
        tx.changed.add(topics.TIMERS)


async def leave(tx: Tx, task_ids: Collection[str]) -> None:
    """Take out tasks that wait no longer. The foreign key lets go of those that were behind them."""
    if task_ids:
        await tx.db.execute("DELETE FROM backlog WHERE id = ANY($1::uuid[])", task_ids)


async def record_done(tx: Tx, task_ids: Collection[str]) -> None:
    """Bring the tasks that wait for these one step closer to being ready."""
    if task_ids:
        await tx.db.execute(_COUNT_DOWN, task_ids)
        tx.changed.add(topics.JOBS)


def dependency_failure(task_id: str, state: str, words: str | None) -> str:
    """Word the reason for cancelling what waits for a task that has ended, and is not done."""
    ended = state if state == "failed" else f"was {state}"
    return f"it waited for {ids.short(task_id)}, which {ended}" + (f": {words[:200]}" if words else "")


async def cancel_dependents(inboxes: LockedInboxes, task_id: str, reason: str) -> None:
    """Cancel all that waits for a task, at any remove, and tell each sender once."""
    tx, causes = inboxes.tx, [task_id]
    by_sender: dict[str, list[str]] = defaultdict(list)
    while causes:  # again, for any dependency that was committed while the statement waited for a lock
        rows = await tx.db.fetch(_CANCEL_DEPENDENTS, causes, reason)
        causes = [row["id"] for row in rows if row["has_dependents"]]
        for row in rows:
            by_sender[row["sender"]].append(row["id"])
    await inboxes.lock(by_sender)
    for sender, cancelled in by_sender.items():
        named = list(map(ids.short, sorted(cancelled)[:_NAMED_IN_A_NOTICE]))
        more = f" and {len(cancelled) - len(named)} more" if len(cancelled) > len(named) else ""
        text = f"Cancelled, because what they waited for was not done ({ids.short(task_id)}): {', '.join(named)}{more}."
        inboxes.add_notice(sender, "dependency_failed", text, messages=sorted(cancelled)[:100])
        tx.changed.update((topics.session(sender), topics.BOARD))
    await inboxes.flush()
