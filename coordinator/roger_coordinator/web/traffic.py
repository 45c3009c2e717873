"""Reads lists of messages for the board.

`log` and `room_history` wait out every writer, so that a follower skips nothing. A board reads its page
afresh each time, so it needs no such lock, and must not make senders queue behind one.
"""

from typing import Any

from pydantic.alias_generators import to_camel

from roger_contract import states, wire
from roger_contract.models.fields import Count, SessionId
from roger_contract.models.rooms import InRoom
from roger_contract.models.search import Search
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.rooms.audience import RoomState
from roger_coordinator.rooms.history import POSTS_BEFORE
from roger_coordinator.tracking import messages, search
from roger_coordinator.web import names

PAGE = 50
END = 2**63 - 1

_BEFORE = "SELECT id FROM messages WHERE position < $1 ORDER BY position DESC LIMIT $2"
# What waits comes first, oldest first: the head of a backlog is what explains it.
_INBOX = """
    (SELECT message_id FROM deliveries WHERE recipient = $1 AND state = 'held' LIMIT $2)
    UNION ALL (SELECT message_id FROM deliveries WHERE recipient = $1 AND settled_at IS NULL AND seq > 0
               ORDER BY seq LIMIT $2)
    UNION ALL (SELECT message_id FROM deliveries WHERE recipient = $1 AND seq > 0 ORDER BY seq DESC LIMIT $2)
"""
_LINES = """
    SELECT m.id::text, position, m.sender, subject, type, move, room, sent_at, d.*,
           name_at(m.sender, sent_at) AS sender_name, t.queue, t.state AS task_state,
           name_at(coalesce(t.owner, d.recipient), sent_at) AS recipient_name
    FROM unnest($1::uuid[]) WITH ORDINALITY AS w(id, n) JOIN messages m USING (id) LEFT JOIN tasks t USING (id),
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
    before: Count = END


async def lines(tx: Tx, found: list[Row], recipient: str | None = None) -> list[dict[str, Any]]:
    """Describe the messages whose IDs these rows begin with. A state is that of one recipient, or the least of all."""
    rows = await tx.db.fetch(_LINES, list(dict.fromkeys(row[0] for row in found)), recipient)
    return [
        {to_camel(column): value for column, value in row.items() if column != "states" and value is not None}
        | {"state": states.least_advanced(row["states"] or [])}
        for row in rows
    ]


async def latest(tx: Tx, before: int = END) -> list[dict[str, Any]]:
    return await lines(tx, await tx.db.fetch(_BEFORE, before, PAGE))


async def earlier(tx: Tx, query: Earlier) -> dict[str, Any]:
    return {"messages": await latest(tx, query.before)}


async def inbox(tx: Tx, query: Inbox) -> dict[str, Any]:
    return {"messages": await lines(tx, await tx.db.fetch(_INBOX, query.session, PAGE // 2), query.session)}


async def found(tx: Tx, query: Search) -> dict[str, Any]:
    hits = await search.search(tx, query)
    return {
        "messages": hits.messages,
        "next": hits.next,
        "former": await names.former(tx, (hit.to for hit in hits.messages)),
    }


async def posts(tx: Tx, query: Posts) -> dict[str, Any]:
    members = (await RoomState.load(tx, query.room)).members
    found = await tx.db.fetch(POSTS_BEFORE, query.room, query.before, PAGE + 1)
    page = await messages.load(tx, [row["id"] for row in found[:PAGE]])
    return {
        "members": sorted(members),
        "posts": page,
        "earlier": found[PAGE - 1]["position"] if len(found) > PAGE else None,
        "former": await names.former(tx, (post.sender for post in page)),
    }
