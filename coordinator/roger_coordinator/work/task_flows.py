"""Links tasks to the rooms that have heard of them, and shows their moves there."""

import re
from dataclasses import dataclass

from roger_contract import envelope, ids, wire
from roger_contract.models.messages import Flow
from roger_contract.states import TaskState
from roger_coordinator.db.database import Tx
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.inboxes.new_mail import NewMessage

TYPE = "task"  # of the coordinator's messages that show a move, whose data is a `Flow`

_REFERENCE = re.compile(r"(?<![0-9a-f])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{4})?([0-9a-f]{8})(?![0-9a-f])")
_REFERENCES = 20

_UNFINISHED_TASKS = """
    SELECT t.id::text FROM messages m JOIN tasks t USING (id)
    WHERE right(m.id::text, 8) = ANY($1) AND t.state IN ('waiting', 'open', 'accepted')
    UNION SELECT id::text FROM open_tasks WHERE id = $2
    UNION SELECT id::text FROM open_tasks WHERE id = $3
"""
# A row for each update and each room that follows its task. `n` counts the updates from 1.
_FOLLOWERS = """
    SELECT n, f.room, name_at(u.owner, clock()) AS owner_name,
           EXISTS (SELECT FROM messages WHERE id = u.task AND room = f.room) AS opened_here
    FROM unnest($1::uuid[], $2::text[]) WITH ORDINALITY AS u(task, owner, n)
    JOIN task_flows f USING (task) JOIN rooms ON rooms.name = f.room
    WHERE (settings ->> 'taskFlows')::boolean ORDER BY n
"""


@dataclass(frozen=True)
class TaskUpdate:
    task: str
    thread: str
    state: TaskState
    owner: str | None
    words: str | None


async def referred_to(tx: Tx, message: NewMessage) -> list[str]:
    """Find the unfinished tasks that a post names by ID, replies to, or shares a thread with."""
    short_ids = _REFERENCE.findall(message.fields["body"])[:_REFERENCES]
    if not (short_ids or message.re):
        return []
    return [row[0] for row in await tx.db.fetch(_UNFINISHED_TASKS, short_ids, message.re, message.thread)]


async def follow(tx: Tx, tasks: list[str], room: str) -> None:
    await tx.db.execute("INSERT INTO task_flows SELECT unnest($1::uuid[]), $2 ON CONFLICT DO NOTHING", tasks, room)


async def show(inboxes: LockedInboxes, updates: list[TaskUpdate]) -> None:
    """Add tasks' moves to their rooms' history. They are delivered to nobody, and so wake nobody."""
    if not updates:
        return
    tasks, owners = [update.task for update in updates], [update.owner for update in updates]
    for n, room, owner_name, opened_here in await inboxes.tx.db.fetch(_FOLLOWERS, tasks, owners):
        update = updates[n - 1]
        flow = Flow(task=update.task, state=update.state, owner_name=owner_name, opened_here=opened_here)
        message = inboxes.coordinator_message(TYPE, _line(flow, update.words), wire.dump(flow), quiet=True)
        message.room, message.re, message.thread = room, update.task, update.thread
        inboxes.add(message, [])


def _line(flow: Flow, words: str | None) -> str:
    owner = f" ({flow.owner_name})" if flow.owner_name else ""
    ending = f": {envelope.subject_of(words)}" if words else "."
    return f"Task {ids.short(flow.task)}{owner} is {flow.state}{ending}"
