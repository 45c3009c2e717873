"""Reads what is the signed-in person's own: what needs them, their other unread mail, and their rooms."""

from typing import Any

from roger_coordinator.attention import needs
from roger_coordinator.db.database import Tx
from roger_coordinator.directory import callers
from roger_coordinator.web import names, traffic

_LISTED = 200

_UNREAD = """
    SELECT message_id FROM deliveries WHERE recipient = $1 AND settled_at IS NULL AND seq > 0
    AND message_id <> ALL($2::uuid[]) ORDER BY seq DESC LIMIT $3
"""
_ROOMS = "SELECT '#' || room FROM members WHERE session = $1 ORDER BY room"


async def read(tx: Tx) -> dict[str, Any]:
    me = await callers.current(tx)
    listed, total = await needs.of(tx, me.user, _LISTED)
    on_the_list = [need.message_id for need in listed if need.message_id]
    unread = await traffic.lines(tx, await tx.db.fetch(_UNREAD, me.id, on_the_list, traffic.PAGE), me.id)
    return {
        "needs": listed,
        "total": total,
        "unread": unread,
        "rooms": [row[0] for row in await tx.db.fetch(_ROOMS, me.id)],
        "former": await names.former(tx, (need.address for need in listed)),
    }
