"""Ends sessions, or hands one over to its successor, and deals with their mail, tasks and claims."""

from collections.abc import Collection

from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx, columns
from roger_coordinator.directory import former_names
from roger_coordinator.guards.holds import Holds
from roger_coordinator.inboxes import directives, settling
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.work import claim_changes, claim_history, loans, returns, tasks, undelivered

_CLOSE = """
    WITH inbox AS (UPDATE inboxes SET open = false WHERE session = ANY($1)),
         member AS (DELETE FROM members WHERE session = ANY($1)),
         queue_member AS (DELETE FROM queue_members WHERE session = ANY($1)),
         presence AS (UPDATE presence SET live_until = least(live_until, clock()), exited = true
                      WHERE session = ANY($1))
    UPDATE sessions SET standing = 'ended', alias = NULL WHERE id = ANY($1)
"""
_INHERIT = """
    WITH former AS (SELECT * FROM sessions WHERE id = $1),
         alias AS (UPDATE aliases SET session = $2 WHERE session = $1),
         member AS (INSERT INTO members SELECT room, $2 FROM members WHERE session = $1 ON CONFLICT DO NOTHING),
         queue_member AS (INSERT INTO queue_members SELECT queue, $2, offered_at FROM queue_members WHERE session = $1
                          ON CONFLICT DO NOTHING),
         task AS (UPDATE tasks SET owner = CASE owner WHEN $1 THEN $2 ELSE owner END,
                                   sender = CASE sender WHEN $1 THEN $2 ELSE sender END
                  WHERE id IN (SELECT id FROM unfinished_tasks WHERE owner = $1
                               UNION SELECT id FROM unfinished_tasks WHERE sender = $1)),
         line AS (UPDATE sessions SET successor = $2 WHERE id = $1 OR successor = $1)
    UPDATE sessions s SET (workspace, alias, display_name, rank, visibility) =
        (SELECT workspace, alias, coalesce(s.display_name, display_name), rank, visibility FROM former)
    WHERE id = $2 AND $3
"""
# Starts a new epoch, so that a host that is late in withdrawing the old mail spares what the session has got since.
_NEW_EPOCH = "UPDATE inboxes SET epoch = next_after(epoch), cursor = last_seq WHERE session = $1"
_RENUMBER = """
    UPDATE deliveries SET recipient = $2, seq = n.seq
    FROM unnest($3::uuid[], $4::bigint[]) AS n(id, seq) WHERE message_id = n.id AND recipient = $1
"""


async def end(tx: Tx, sessions: Collection[str], reason: str, *, keep_claims: bool = False) -> None:
    """End sessions: expire their mail, return their jobs, cancel their other tasks, and release their claims."""
    owned = await tx.db.fetch("SELECT id::text, sender FROM unfinished_tasks WHERE owner = ANY($1)", sessions)
    work = await tasks.LockedWork.locking(
        tx, [*sessions, *(task["sender"] for task in owned)], [t["id"] for t in owned]
    )
    inboxes = work.inboxes
    await _close(inboxes, sessions)
    await undelivered.fail(work, await _pending(tx, sessions), "expired", reason)
    # Read again, now that no task can be added.
    for row in await tx.db.fetch("SELECT id::text FROM unfinished_tasks WHERE owner = ANY($1)", sessions):
        await returns.abandon(work, row["id"])
    await work.flush()
    await loans.take_back_from(inboxes, sessions)
    if not keep_claims:
        released = await tx.db.fetch("DELETE FROM claims WHERE owner = ANY($1) RETURNING scope, key, owner", sessions)
        await claim_changes.announce(tx, ((scope, key) for scope, key, _ in released))
        await claim_history.record(tx, (claim_history.Change("released", *row) for row in released))


async def transfer_to_successor(inboxes: LockedInboxes, former: str, successor: str, *, with_name: bool = True) -> None:
    """Give a session's names, mail, tasks, claims, rooms and queues to its successor, after a clear or a restart."""
    tx = inboxes.tx
    holds = Holds(inboxes)
    await holds.after_clear(former)
    await inboxes.flush()
    inboxes.modify(successor).wakes, inboxes[successor].wake_cap = inboxes[former].wakes, inboxes[former].wake_cap
    await tx.db.execute("UPDATE inboxes SET wake_cap = $2 WHERE session = $1", successor, inboxes[successor].wake_cap)
    await former_names.record(tx, [successor])
    await tx.db.execute(_INHERIT, former, successor, with_name)
    await _close(inboxes, [former])
    tx.changed.add(topics.workspaces(inboxes[successor].host))
    claims = await tx.db.fetch("UPDATE claims SET owner = $2 WHERE owner = $1 RETURNING scope, key", former, successor)
    await claim_changes.announce(tx, map(tuple, claims))
    await claim_history.record(
        tx, (claim_history.Change("passed", scope, key, successor, former) for scope, key in claims)
    )
    waiting = await tx.db.fetch(
        """
        SELECT message_id, priority, state FROM deliveries d
        WHERE recipient = $1 AND settled_at IS NULL
          AND NOT EXISTS (SELECT FROM deliveries WHERE message_id = d.message_id AND recipient = $2)
        ORDER BY seq, (SELECT position FROM messages WHERE id = message_id)
        """,
        *(former, successor),
    )
    numbers = []
    for message_id, priority, state in waiting:
        inboxes.remove_waiting(former, priority, state)
        inboxes[successor].held += state == "held"
        numbers.append((message_id, None if state == "held" else inboxes.next_seq(successor, priority)))
    await tx.db.execute(_RENUMBER, former, successor, *columns(numbers, 2))
    await settling.settle(inboxes, await _pending(tx, [former]), "cancelled", "its successor has its own delivery")
    await holds.release([successor])
    await holds.states.flush()
    await directives.issue(tx, [directives.moved(inboxes[former])])
    await tx.db.execute(_NEW_EPOCH, former)
    tx.changed.update((topics.session(former), topics.JOBS))


async def _close(inboxes: LockedInboxes, sessions: Collection[str]) -> None:
    await former_names.record(inboxes.tx, sessions)
    await inboxes.tx.db.execute(_CLOSE, sessions)
    for inbox in inboxes:
        if inbox.session in sessions:
            inbox.open = False
            inboxes.tx.changed.add(topics.workspaces(inbox.host))


async def _pending(tx: Tx, sessions: Collection[str]) -> list[settling.DeliveryKey]:
    rows = await tx.db.fetch(
        "SELECT message_id::text, recipient FROM deliveries WHERE recipient = ANY($1) AND settled_at IS NULL",
        sessions,
    )
    return [(message_id, recipient) for message_id, recipient in rows]
