"""Answers `check`: what needs a session, and what it is waiting for."""

from typing import Any

from roger_contract import ids
from roger_contract.addresses import COORDINATOR
from roger_contract.models.tracking import Agenda, Item
from roger_coordinator.attention import needs
from roger_coordinator.db.database import Tx
from roger_coordinator.directory import callers
from roger_coordinator.work import claims

_LONGEST_LIST = 100
_STATUSES: dict[str | None, Any] = {None: "unread", "waiting": "waiting", "open": "unacked", "accepted": "accepted"}

_ITEMS = """
    WITH item AS (
        (SELECT id, true AS mine FROM open_tasks WHERE owner = $1 AND NOT EXISTS (
            SELECT FROM deliveries WHERE message_id = id AND recipient = $1 AND state = 'held')
         ORDER BY opened_up LIMIT $2)
        UNION
        (SELECT message_id, true FROM deliveries WHERE recipient = $1 AND settled_at IS NULL AND seq > 0
         ORDER BY seq LIMIT $2)
        UNION
        (SELECT id, false FROM open_tasks WHERE sender = $1 AND owner <> $1 ORDER BY opened_up LIMIT $2)
        UNION
        (SELECT id, false FROM tasks WHERE sender = $1 AND state = 'waiting' ORDER BY opened_up LIMIT $2)
    )
    SELECT m.id::text, mine, m.subject, m.type, extract(epoch FROM clock() - m.sent_at)::float8 AS age,
           t.state AS task_state, t.progress, t.deadline, t.queue, other,
           coalesce(s.alias || '@' || s.workspace, name_at(other, m.sent_at)) AS alias,
           s.live, s.presence,
           coalesce((SELECT state FROM delivery_states WHERE message_id = m.id
                     AND recipient = CASE WHEN mine THEN $1 ELSE t.owner END),
                    CASE t.state WHEN 'waiting' THEN 'accepted' ELSE 'delivered' END) AS state  -- before a clear
    FROM item JOIN messages m USING (id)
    LEFT JOIN tasks t ON t.id = m.id AND $1 IN (t.owner, t.sender)
                     AND t.state NOT IN ('done', 'declined', 'failed', 'cancelled')
    CROSS JOIN LATERAL (SELECT CASE WHEN mine THEN coalesce(t.sender, m.sender) ELSE t.owner END) AS o(other)
    LEFT JOIN LATERAL (SELECT * FROM session_states WHERE id = other LIMIT 1) s ON true
    ORDER BY t.id IS NULL, t.state = 'waiting', m.position
"""
_ROOMS = "SELECT room, relay FROM members LEFT JOIN room_links USING (room) WHERE session = $1 ORDER BY 1"
_QUEUES = "SELECT queue FROM queue_members WHERE session = $1 ORDER BY queue"


async def check(tx: Tx, _: object) -> Agenda:
    me = await callers.current(tx)
    needs_me: list[Item] = []
    waiting_for: list[Item] = []
    for row in await tx.db.fetch(_ITEMS, me.id, _LONGEST_LIST + 1):
        is_always_there = row["other"] in (COORDINATOR, None)  # none stands for a queue
        name = f"{COORDINATOR}@{tx.namespace}" if row["other"] == COORDINATOR else row["alias"]
        (needs_me if row["mine"] else waiting_for).append(
            Item(
                **{column: row[column] for column in ("id", "subject", "type", "state", "progress", "deadline")},
                short_id=ids.short(row["id"]),
                peer=name or (tx.address(row["other"]) if row["other"] else row["queue"]),
                live=bool(row["live"]) or is_always_there,
                presence=row["presence"] or ("live" if is_always_there else "gone"),
                age=round(max(row["age"], 0), 1),
                status=_STATUSES[row["task_state"]],
            )
        )
    attention = await needs.of(tx, me.user, _LONGEST_LIST) if me.kind == "person" else None
    rooms = await tx.db.fetch(_ROOMS, me.id)
    return Agenda(
        needs_me=needs_me[:_LONGEST_LIST],
        waiting_for=waiting_for[:_LONGEST_LIST],
        claims=await claims.held_by(tx, me.id),
        rooms=[f"#{room}" for room, _ in rooms],
        linked_rooms=[f"#{room}" for room, relay in rooms if relay] or None,
        queues=[row[0] for row in await tx.db.fetch(_QUEUES, me.id)] or None,
        more=max(len(needs_me), len(waiting_for), attention.total if attention else 0) > _LONGEST_LIST,
        attention=attention.listed if attention else None,
    )
