"""Locks, opens and moves tasks. A move is written in the same transaction as the reply that makes it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from roger_contract import ids, states
from roger_contract.errors import RogerError
from roger_contract.models.messages import Task
from roger_contract.states import Move, TaskState
from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx, columns
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.work import loans, stale_moves, task_flows
from roger_coordinator.work.locked_claims import LockedClaims, ScopedKey

_LOCK = """
    SELECT id::text, thread::text, sender, owner, state, progress, deadline, last_move::text, last_content
    FROM tasks WHERE id = ANY($1::uuid[]) ORDER BY tasks.id FOR NO KEY UPDATE
"""
_WRITE = """
    INSERT INTO tasks (id, thread, sender, owner, state, progress, deadline, last_move, last_content)
    SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::text[], $4::text[], $5::text[], $6::text[],
                         $7::timestamptz[], $8::uuid[], $9::bytea[])
    ON CONFLICT (id) DO UPDATE SET (state, progress, last_move, last_content, moved_up) =
        (excluded.state, excluded.progress, excluded.last_move, excluded.last_content, excluded.moved_up)
"""


@dataclass
class TaskRow:
    """A row of `tasks`, with its fields in the order of `_LOCK` and `_WRITE`."""

    id: str
    thread: str
    sender: str
    owner: str
    state: TaskState = "open"
    progress: str | None = None
    deadline: datetime | None = None
    last_move: str | None = None
    last_content: bytes | None = None

    def view(self, tx: Tx) -> Task:
        return Task(state=self.state, owner=tx.address(self.owner), progress=self.progress, deadline=self.deadline)

    def after(self, move: Move, by: str) -> TaskState | None:
        """Return the state that a move leads to, or None if it has been made already. Raises if it is not allowed."""
        name = f"Task {ids.short(self.id)}"
        if move == "cancel" and by != self.sender:
            raise RogerError("forbidden", f"{name} can be cancelled only by its sender. Its owner can nack it.")
        if move != "cancel" and by != self.owner:
            raise RogerError("forbidden", f"{name} is not yours to {move}. Reply without a move instead.")
        if (self.state, move) in states.REPEATS:
            return None
        if (self.state, move) not in states.TASK:
            raise RogerError(
                "illegal_move", f"{name} is {self.state}, so it takes no {move}. A plain reply still works."
            )
        return states.TASK[self.state, move]


class LockedWork:
    """The claims, inboxes and tasks of a transaction, which are locked in that order and written together."""

    def __init__(self, claims: LockedClaims, inboxes: LockedInboxes) -> None:
        self.tx, self.claims, self.inboxes = inboxes.tx, claims, inboxes
        self.tasks: dict[str, TaskRow] = {}
        self._changed: dict[str, TaskRow] = {}
        self._updates: list[task_flows.TaskUpdate] = []

    @classmethod
    async def locking(
        cls, tx: Tx, sessions: Iterable[str], task_ids: Collection[str] = (), keys: Iterable[ScopedKey] = ()
    ) -> "LockedWork":
        handed = (
            await tx.db.fetch("SELECT scope, key FROM claims WHERE task = ANY($1::uuid[])", task_ids)
            if task_ids
            else []
        )
        claims = await LockedClaims.locking(tx, [*keys, *(ScopedKey(*row) for row in handed)])
        work = cls(claims, await LockedInboxes.locking(tx, sessions))
        await work.lock(task_ids)
        return work

    async def lock(self, task_ids: Collection[str]) -> None:
        if wanted := set(task_ids) - self.tasks.keys():
            self.tasks |= {row["id"]: TaskRow(*row) for row in await self.tx.db.fetch(_LOCK, wanted)}

    def open(self, task: TaskRow) -> None:
        self.tasks[task.id] = self._changed[task.id] = task
        if task.deadline:
            self.tx.changed.add(topics.TIMERS)

    def move(self, task: TaskRow, state: TaskState, words: str | None = None) -> None:
        task.state = state
        self._updates.append(task_flows.TaskUpdate(task.id, task.thread, state, words))
        self._changed[task.id] = task
        self.tx.changed.add(topics.session(task.sender))

    async def abandon(self, task_id: str) -> TaskRow | None:
        """Cancel a task that can never be answered, if it is still open."""
        await self.lock([task_id])
        task = self.tasks.get(task_id)
        if task is None or task.state not in states.OPEN:
            return None
        await self.inboxes.lock([task.sender])
        self.move(task, "cancelled")
        return task

    async def flush(self) -> None:
        await self.claims.flush()
        if self._changed:
            self.tx.changed.add(topics.ATTENTION_CAUSES)
            await self.tx.db.execute(
                _WRITE, *columns([tuple(vars(task).values()) for task in self._changed.values()], 9)
            )
        await task_flows.show(self.inboxes, self._updates)
        await self.inboxes.flush()
        closed = [task for task in self._changed.values() if task.state not in states.OPEN]
        await loans.take_back(self.inboxes, [task.id for task in closed])
        await stale_moves.withdraw(self.inboxes, {task.sender for task in closed})
