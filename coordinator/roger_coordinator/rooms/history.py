"""Pages through every accepted post of a room, whoever it was delivered to."""

from roger_contract.models.rooms import History, HistoryQuery
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Tx
from roger_coordinator.rooms.audience import RoomState
from roger_coordinator.tracking import log, messages

_FORWARDS = """
    SELECT id::text, position FROM messages WHERE room = $1 AND position > $2 AND position <= $3
    ORDER BY position LIMIT $4
"""
POSTS_BEFORE = """
    SELECT id::text, position FROM messages WHERE room = $1 AND position < $2 AND NOT is_reaction
    ORDER BY position DESC LIMIT $3
"""


async def history(tx: Tx, query: HistoryQuery) -> History | Blocked[History]:
    await RoomState.load(tx, query.room)
    page = History(messages=[], next=(horizon := await log.horizon(tx)))
    if query.after is None:
        before = horizon + 1 if query.before is None else min(query.before, horizon + 1)
        found = await tx.db.fetch(POSTS_BEFORE, query.room, before, query.limit + 1)
        rows, page.next = found[: query.limit][::-1], before - 1
        page.earlier = rows[0]["position"] if len(found) > query.limit else None
    elif len(rows := await tx.db.fetch(_FORWARDS, query.room, query.after, horizon, query.limit)) == query.limit:
        page.next = rows[-1]["position"]
    page.messages = await messages.load(tx, [row["id"] for row in rows])
    return page if rows else Blocked([topics.room(query.room)], page)
