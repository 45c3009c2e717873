"""Links tasks to the rooms that have heard of them, and shows their moves there."""

import re
from dataclasses import dataclass

from roger_contract import ids
from roger_coordinator.db.database import Tx
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.inboxes.new_mail import NewMessage

_REFERENCE = re.compile(r"(?<![0-9a-f])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{4})?([0-9a-f]{8})(?![0-9a-f])")
_REFERENCES = 20

_OPEN_TASKS = """
    SELECT t.id::text FROM messages m JOIN open_tasks t USING (id) WHERE right(m.id::text, 8) = ANY($1)
    UNION SELECT id::text FROM open_tasks WHERE id = $2
    UNION SELECT id::text FROM open_tasks WHERE id = $3
"""


@dataclass(frozen=True)
class TaskUpdate:
    task: str
    thread: str
    state: str
    words: str | None


async def referred_to(tx: Tx, message: NewMessage) -> list[str]:
    """Find the open tasks that a post names by ID, replies to, or shares a thread with."""
    short_ids = _REFERENCE.findall(message.fields["body"])[:_REFERENCES]
    if not (short_ids or message.re):
        return []
    return [row[0] for row in await tx.db.fetch(_OPEN_TASKS, short_ids, message.re, message.thread)]


async def follow(tx: Tx, tasks: list[str], room: str) -> None:
    await tx.db.execute("INSERT INTO task_flows SELECT unnest($1::uuid[]), $2 ON CONFLICT DO NOTHING", tasks, room)


async def show(inboxes: LockedInboxes, updates: list[TaskUpdate]) -> None:
    """Add tasks' moves to their rooms' history. They are delivered to nobody, and so wake nobody."""
    if not updates:
        return
    flows = await inboxes.tx.db.fetch(
        """
        SELECT task::text, room FROM task_flows JOIN rooms ON name = room
        WHERE task = ANY($1::uuid[]) AND (settings ->> 'taskFlows')::boolean
        """,
        [item.task for item in updates],
    )
    for item in updates:
        text = f"Task {ids.short(item.task)} is {item.state}" + (f": {item.words}" if item.words else ".")
        for room in (room for task, room in flows if task == item.task):
            message = inboxes.coordinator_message("task", text, {"task": item.task, "state": item.state}, quiet=True)
            message.room, message.re, message.thread = room, item.task, item.thread
            inboxes.add(message, [])
