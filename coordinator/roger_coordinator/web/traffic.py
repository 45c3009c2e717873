"""Reads lists of messages for the board, and one message's timeline.

`log` and `room_history` wait out every writer, so that a follower skips nothing. A board reads its page
afresh each time, so it needs no such lock, and must not make senders queue behind one.
"""

from typing import Any

from pydantic.alias_generators import to_camel

from roger_contract import states, wire
from roger_contract.models.fields import Count, SessionId
from roger_contract.models.messages import About
from roger_contract.models.rooms import InRoom
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.rooms.audience import RoomState
from roger_coordinator.tracking import messages

PAGE = 50
_END = 2**63 - 1

_BEFORE = "SELECT id FROM messages WHERE position < $1 ORDER BY position DESC LIMIT $2"
# What waits comes first, oldest first: the head of a backlog is what explains it.
_INBOX = """
    (SELECT message_id FROM deliveries WHERE recipient = $1 AND state = 'held' LIMIT $2)
    UNION ALL (SELECT message_id FROM deliveries WHERE recipient = $1 AND settled_at IS NULL AND seq > 0
               ORDER BY seq LIMIT $2)
    UNION ALL (SELECT message_id FROM deliveries WHERE recipient = $1 AND seq > 0 ORDER BY seq DESC LIMIT $2)
"""
_THREAD = """
    SELECT id FROM messages WHERE id = $1
    UNION ALL (SELECT id FROM (SELECT id, position FROM messages WHERE thread = $1 ORDER BY position DESC LIMIT $2) t
               ORDER BY position)
"""
_POSTS = """
    SELECT id::text, position FROM messages WHERE room = $1 AND position < $2 AND NOT is_reaction
    ORDER BY position DESC LIMIT $3
"""
# `sent_at` is earlier for what waited in an outbox. A notice has no decision, and clean-up renews an old one's time.
_COMMITTED = """
    SELECT coalesce(decided_at, sent_at) FROM messages LEFT JOIN sends USING (id)
    WHERE id = $1 AND sent_at > clock() - $2 * interval '1 second'
"""
_LINES = """
    SELECT m.id::text, position, sender, subject, type, move, room, sent_at, d.*
    FROM unnest($1::uuid[]) WITH ORDINALITY AS w(id, n) JOIN messages m USING (id),
    LATERAL (SELECT count(*) AS recipients, min(recipient) AS recipient,
                    array_agg(DISTINCT state) FILTER (WHERE recipient = coalesce($2, recipient)) AS states
             FROM delivery_states WHERE message_id = m.id) d
    ORDER BY n
"""


@wire.request
class Earlier:
    before: Count


@wire.request
class Inbox:
    session: SessionId


@wire.request
class Posts(InRoom):
    before: Count = _END


async def _lines(tx: Tx, found: list[Row], recipient: str | None = None) -> list[dict[str, Any]]:
    rows = await tx.db.fetch(_LINES, list(dict.fromkeys(row[0] for row in found)), recipient)
    return [
        {to_camel(column): value for column, value in row.items() if column != "states" and value is not None}
        | {"state": states.least_advanced(row["states"] or [])}
        for row in rows
    ]


async def latest(tx: Tx, before: int = _END) -> list[dict[str, Any]]:
    return await _lines(tx, await tx.db.fetch(_BEFORE, before, PAGE))


async def earlier(tx: Tx, query: Earlier) -> dict[str, Any]:
    return {"messages": await latest(tx, query.before)}


async def inbox(tx: Tx, query: Inbox) -> dict[str, Any]:
    return {"messages": await _lines(tx, await tx.db.fetch(_INBOX, query.session, PAGE // 2), query.session)}


async def posts(tx: Tx, query: Posts) -> dict[str, Any]:
    members = (await RoomState.load(tx, query.room)).members
    found = await tx.db.fetch(_POSTS, query.room, query.before, PAGE + 1)
    page = await messages.load(tx, [row["id"] for row in found[:PAGE]])
    return {
        "joined": tx.origin.session in members,
        "members": sorted(members),
        "posts": page,
        "earlier": found[PAGE - 1]["position"] if len(found) > PAGE else None,
    }


async def timeline(tx: Tx, request: About) -> dict[str, Any]:
    """Return a message with its status and its thread. One that is no longer kept still has a status."""
    status = await messages.status(tx, request)
    message = next(iter(await messages.load(tx, [status.id])), None)
    thread = await tx.db.fetch(_THREAD, message.thread or message.id, PAGE) if message else []
    return {
        "status": status,
        "message": message,
        "committedAt": await tx.db.fetchval(_COMMITTED, status.id, float(tx.policy.remember_seconds)),
        "thread": await _lines(tx, thread),
    }
