"""Pages through all traffic, for the operator."""

from roger_contract.models.messages import LogQuery, Messages
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Tx
from roger_coordinator.directory import callers, lookup
from roger_coordinator.inboxes.locked import LOG_LOCK
from roger_coordinator.tracking import messages

# Dead letters are few and old, so they are found through their own index. With $8 this reads
# forwards from a position, and without it the latest page.
_MATCHING = """
    WITH dead AS (
        SELECT * FROM messages WHERE $6 = 'dead' AND id IN (SELECT message_id FROM deliveries WHERE state = 'dead')
    ), matching AS NOT MATERIALIZED (
        SELECT id::text, position
        FROM (SELECT id, position, sender, type FROM dead
              UNION ALL SELECT id, position, sender, type FROM messages WHERE $6 IS DISTINCT FROM 'dead') AS m
        WHERE position > $1 AND position <= $2 AND sender = coalesce($3, sender) AND ($4::text IS NULL OR type = $4)
          AND (coalesce($5, $6) IS NULL OR EXISTS (
              SELECT FROM delivery_states
              WHERE message_id = m.id AND recipient = coalesce($5, recipient) AND state = coalesce($6, state)))
    )
    (SELECT * FROM matching WHERE $8 ORDER BY position LIMIT $7)
    UNION ALL
    (SELECT * FROM matching WHERE NOT $8 ORDER BY position DESC LIMIT $7)
    ORDER BY position
"""


async def log(tx: Tx, query: LogQuery) -> Messages | Blocked[Messages]:
    me = await callers.optional(tx)
    sender, to = [name and await lookup.resolve(tx, name, me, ended=True) for name in (query.sender, query.to)]
    latest, forwards = await horizon(tx), query.after is not None
    rows = await tx.db.fetch(
        _MATCHING, query.after or 0, latest, sender, query.type, to, query.state, query.limit, forwards
    )
    page = Messages(
        messages=await messages.load(tx, [row["id"] for row in rows]),
        next=rows[-1]["position"] if forwards and len(rows) == query.limit else latest,
    )
    if not rows:
        query.after = page.next  # so that a follower does not read the same stretch at every commit
    return page if rows else Blocked([topics.LOG], page)


async def horizon(tx: Tx) -> int:
    """Return the position up to which no writer is still at work.

    Positions commit out of order, so a follower that went by the highest one that it saw would skip
    some for good. Writers share a lock from taking a position to their commit; this waits them out.
    """
    await tx.db.execute("SAVEPOINT horizon")
    await tx.db.execute("SELECT pg_advisory_xact_lock($1)", LOG_LOCK)
    position: int = await tx.db.fetchval("SELECT coalesce(max(position), 0) FROM messages")
    await tx.db.execute("ROLLBACK TO horizon")  # which lets go of the lock
    return position
