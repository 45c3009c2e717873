"""Pages through all traffic, and what happened to claims meanwhile, for the operator."""

from datetime import datetime

from roger_contract import moments
from roger_contract.models.claims import ClaimEvent
from roger_contract.models.messages import LogQuery, Messages
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import callers, lookup, workspaces
from roger_coordinator.inboxes.locked import LOG_LOCK
from roger_coordinator.search import documents, index
from roger_coordinator.tracking import messages

# With $3 this reads a page of `matching` forwards, and without it the latest page.
_PAGE = """
    (SELECT * FROM matching WHERE $3 ORDER BY position LIMIT $4)
    UNION ALL
    (SELECT * FROM matching WHERE NOT $3 ORDER BY position DESC LIMIT $4)
"""
_MESSAGES = f"""
    WITH matching AS NOT MATERIALIZED (
        SELECT id::text, position FROM {{}} AS m
        WHERE position > $1 AND position <= $2 AND sent_at >= coalesce($5, sent_at) AND sender = coalesce($6, sender)
          AND ($7::text IS NULL OR $7 IN (SELECT * FROM workspaces_of(m.id, m.sender, m.tail)))
          AND ($8::text IS NULL OR type = $8)
          AND (coalesce($9, $10) IS NULL OR EXISTS (
              SELECT FROM delivery_states
              WHERE message_id = m.id AND recipient = coalesce($9, recipient) AND state = coalesce($10, state)))
    ) {_PAGE}
"""
# Dead letters are few and old, so they are found through their own index. OFFSET keeps Postgres to that.
_DEAD = "(SELECT * FROM messages WHERE id IN (SELECT message_id FROM deliveries WHERE state = 'dead') OFFSET 0)"
_CLAIM_EVENTS = f"""
    WITH matching AS NOT MATERIALIZED (
        SELECT * FROM claim_events
        WHERE position > $1 AND position <= $2 AND at >= coalesce($5, at) AND coalesce($6, session) IN (session, other)
          AND workspace = coalesce($7, workspace)
    ) {_PAGE}
"""
_LATEST = "SELECT greatest((SELECT max(position) FROM messages), (SELECT max(position) FROM claim_events), 0)"


async def log(tx: Tx, query: LogQuery) -> Messages | Blocked[Messages]:
    me = await callers.optional(tx)
    sender, to = [name and await lookup.resolve(tx, name, me, ended=True) for name in (query.sender, query.to)]
    latest, since = await horizon(tx), await moment(tx, query.since)
    after, forwards, limit = query.after or 0, query.after is not None or since is not None, query.limit
    filters = (since, sender, query.workspace)

    rows: list[Row] = []
    statement = _MESSAGES.format(_DEAD if query.state == "dead" else "messages")
    label = query.workspace and documents.in_workspace(query.workspace)
    for stretch in sorted(await index.stretches(tx, after, latest, label, since), reverse=not forwards):
        rows += await tx.db.fetch(statement, *stretch, forwards, limit, *filters, query.type, to, query.state)
        if len(rows) >= limit:
            break
    if query.with_claims:
        rows += await tx.db.fetch(_CLAIM_EVENTS, after, latest, forwards, limit, *filters)
    if not (rows or query.after):
        await workspaces.require(tx, query.workspace)
    rows.sort(key=lambda row: row["position"])
    rows = rows[:limit] if forwards else rows[-limit:]

    page = Messages(
        messages=await messages.load(tx, [row["id"] for row in rows if "id" in row]),
        claims=[_claim_event(tx, row) for row in rows if "event" in row] if query.with_claims else None,
        next=rows[-1]["position"] if forwards and len(rows) == limit else latest,
    )
    if not rows:
        query.after = page.next  # so that a follower does not read the same stretch at every commit
    return page if rows else Blocked([topics.LOG], page)


def _claim_event(tx: Tx, row: Row) -> ClaimEvent:
    return ClaimEvent(
        **{name: row[name] for name in ("event", "at", "key")},
        workspace=row["scope"] or None,
        owner=tx.address(row["session"]),
        owner_alias=row["name"] or tx.address(row["session"]),
        by=row["other_name"] or (row["other"] and tx.address(row["other"])),
    )


async def moment(tx: Tx, written: str | None) -> datetime | None:
    """Read a request's `since` by the clock that stamps messages."""
    return moments.parse(written, await tx.db.fetchval("SELECT clock()")) if written else None


async def horizon(tx: Tx) -> int:
    """Return the position up to which no writer is still at work.

    Positions commit out of order, so a follower that went by the highest one that it saw would skip
    some for good. Writers share a lock from taking a position to their commit; this waits them out.
    """
    await tx.db.execute("SAVEPOINT horizon")
    await tx.db.execute("SELECT pg_advisory_xact_lock($1)", LOG_LOCK)
    position: int = await tx.db.fetchval(_LATEST)
    await tx.db.execute("ROLLBACK TO horizon")  # which lets go of the lock
    return position
