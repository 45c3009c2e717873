"""Tasks that a room has heard of, and their moves shown there."""

import re
from dataclasses import dataclass

from roger_contract import ids
from roger_coordinator.database import Tx
from roger_coordinator.inboxes import Letter, Mailbag

_REFERENCE = re.compile(r"(?<![0-9a-f])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{4})?([0-9a-f]{8})(?![0-9a-f])")
_REFERENCES = 20

_OPEN_TASKS = """
    SELECT t.id::text FROM messages m JOIN open_tasks t USING (id) WHERE right(m.id::text, 8) = ANY($1)
    UNION SELECT id::text FROM open_tasks WHERE id = $2
    UNION SELECT id::text FROM open_tasks WHERE id = $3
"""


@dataclass(frozen=True)
class News:
    task: str
    thread: str
    state: str
    words: str | None


async def referred_to(tx: Tx, letter: Letter) -> list[str]:
    """The open tasks that a post names by ID, replies to, or shares a thread with."""
    short_ids = _REFERENCE.findall(letter.fields["body"])[:_REFERENCES]
    if not (short_ids or letter.re):
        return []
    return [row[0] for row in await tx.db.fetch(_OPEN_TASKS, short_ids, letter.re, letter.thread)]


async def follow(tx: Tx, tasks: list[str], room: str) -> None:
    await tx.db.execute("INSERT INTO task_flows SELECT unnest($1::uuid[]), $2 ON CONFLICT DO NOTHING", tasks, room)


async def show(bag: Mailbag, news: list[News]) -> None:
    """In the history alone: it is delivered to nobody, and so wakes nobody."""
    if not news:
        return
    flows = await bag.tx.db.fetch(
        """
        SELECT task::text, room FROM task_flows JOIN rooms ON name = room
        WHERE task = ANY($1::uuid[]) AND (settings ->> 'taskFlows')::boolean
        """,
        [item.task for item in news],
    )
    for item in news:
        text = f"Task {ids.short(item.task)} is {item.state}" + (f": {item.words}" if item.words else ".")
        for room in (room for task, room in flows if task == item.task):
            letter = bag.own_letter("task", text, {"task": item.task, "state": item.state}, quiet=True)
            letter.room, letter.re, letter.thread = room, item.task, item.thread
            bag.add(letter, [])
