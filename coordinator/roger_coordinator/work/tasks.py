"""Locks, opens and moves tasks. A move is written in the same transaction as the reply that makes it."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from roger_contract import ids, states
from roger_contract.errors import RogerError
from roger_contract.jobs import Wanted
from roger_contract.models.sending import Task
from roger_contract.states import Move, TaskState
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx, columns
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.work import backlog, loans, stale_moves, task_flows
from roger_coordinator.work.locked_claims import LockedClaims, ScopedKey

_LOCK = """
    SELECT id::text, thread::text, sender, owner, state, progress, deadline, last_move::text, last_content, queue,
           lost_attempts, reason, has_dependents, former_owners, declined_by, claims
    FROM tasks WHERE id = ANY($1::uuid[]) ORDER BY tasks.id FOR NO KEY UPDATE
"""
_WRITE = """
    INSERT INTO tasks (id, thread, sender, owner, state, progress, deadline, last_move, last_content, queue,
                       lost_attempts, reason, former_owners, declined_by, claims, opened_up, moved_up)
    SELECT id, thread, sender, owner, state, progress, deadline, last_move, last_content, queue, lost_attempts, reason,
           string_to_array(former_owners, ' '), string_to_array(declined_by, ' '), claims::jsonb,
           (SELECT uptime()), (SELECT uptime())  -- as defaults, each would be a query for every row
    FROM unnest($1::uuid[], $2::uuid[], $3::text[], $4::text[], $5::text[], $6::text[], $7::timestamptz[], $8::uuid[],
                $9::bytea[], $10::text[], $11::integer[], $12::text[], $13::text[], $14::text[], $15::text[])
         AS t(id, thread, sender, owner, state, progress, deadline, last_move, last_content, queue, lost_attempts,
              reason, former_owners, declined_by, claims)
    ON CONFLICT (id) DO UPDATE SET
        (owner, state, progress, last_move, last_content, moved_up, queue, lost_attempts, reason, former_owners,
         declined_by) =
        (excluded.owner, excluded.state, excluded.progress, excluded.last_move, excluded.last_content,
         excluded.moved_up, excluded.queue, excluded.lost_attempts, excluded.reason, excluded.former_owners,
         excluded.declined_by)
"""
_FORGET_OWNER = """
    UPDATE tasks SET reminded_up = NULL, silence_told = false, stall_told = false WHERE id = ANY($1::uuid[])
"""


@dataclass
class TaskRow:
    """A row of `tasks`."""

    id: str
    thread: str
    sender: str
    owner: str | None  # of a waiting task: its addressee, if it has one
    state: TaskState = "open"
    progress: str | None = None
    deadline: datetime | None = None
    last_move: str | None = None
    last_content: bytes | None = None
    queue: str | None = None  # which makes it a job
    lost_attempts: int = 0
    reason: str | None = None  # why it has come back or ended, if that was by no result or failure
    has_dependents: bool = False
    former_owners: Sequence[str] = ()
    declined_by: Sequence[str] = ()
    claims: Sequence[Wanted] = ()  # that each of its owners is lent

    @classmethod
    def of(cls, row: Row) -> "TaskRow":
        lists = {name: row[name] or () for name in ("former_owners", "declined_by")}
        return cls(**{**row, **lists, "claims": [Wanted(*claim) for claim in row["claims"] or ()]})

    def as_written(self) -> tuple[object, ...]:
        """Return the arguments of `_WRITE`, with lists as text, because an array of arrays would have to be square."""
        return (
            *(self.id, self.thread, self.sender, self.owner, self.state, self.progress, self.deadline, self.last_move),
            *(self.last_content, self.queue, self.lost_attempts, self.reason),
            *(" ".join(self.former_owners) or None, " ".join(self.declined_by) or None),
            json.dumps(self.claims) if self.claims else None,
        )

    def view(self, tx: Tx) -> Task:
        owner = self.owner and tx.address(self.owner)
        return Task(state=self.state, owner=owner, progress=self.progress, deadline=self.deadline, queue=self.queue)

    def after(self, move: Move, by: str, *, is_person: bool = False) -> TaskState | None:
        """Return the state that a move leads to, or None if it has been made already. Raises if it is not allowed."""
        name = f"Task {ids.short(self.id)}"
        if move == "cancel" and by != self.sender and not is_person:
            raise RogerError(
                "forbidden", f"{name} can be cancelled only by its sender or a person. Its owner can nack it."
            )
        if move != "cancel" and by != self.owner:
            raise RogerError("forbidden", f"{name} is not yours, so it takes no {move} from you. A plain reply works.")
        if (self.state, move) in states.REPEATS:
            return None
        if (self.state, move) not in states.TASK:
            raise RogerError(
                "illegal_move", f"{name} is {self.state}, so it takes no {move}. A plain reply still works."
            )
        return "waiting" if self.queue and move == "nack" else states.TASK[self.state, move]


class LockedWork:
    """The claims, inboxes and tasks of a transaction, which are locked in that order and written together."""

    def __init__(self, claims: LockedClaims, inboxes: LockedInboxes) -> None:
        self.tx, self.claims, self.inboxes = inboxes.tx, claims, inboxes
        self.tasks: dict[str, TaskRow] = {}
        self._changed: dict[str, TaskRow] = {}
        self._written: dict[str, TaskState] = {}  # the state of each task's row
        self._entries: dict[str, backlog.Entry] = {}
        self._endings: dict[str, str] = {}  # for each task that is not done: why those that wait for it are cancelled
        self._updates: list[task_flows.TaskUpdate] = []

    @classmethod
    async def locking(
        cls, tx: Tx, sessions: Iterable[str], task_ids: Collection[str] = (), keys: Iterable[ScopedKey] = ()
    ) -> "LockedWork":
        """Lock these keys with the claims that the tasks carry, then the sessions' inboxes, then the tasks."""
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
            for row in await self.tx.db.fetch(_LOCK, wanted):
                self.tasks[row["id"]], self._written[row["id"]] = TaskRow.of(row), row["state"]

    def open(self, task: TaskRow) -> None:
        self.tasks[task.id] = self._changed[task.id] = task
        if task.deadline:
            self.tx.changed.add(topics.TIMERS)

    def open_waiting(self, task: TaskRow, entry: backlog.Entry) -> None:
        """Open a task that nobody has yet. Those that it comes after must be locked."""
        task.state, self._entries[task.id] = "waiting", entry
        for needs in entry.after:
            self.tasks[needs].has_dependents = True
        self.open(task)

    def give(self, task: TaskRow, owner: str) -> None:
        """Open a waiting task for its new owner."""
        task.owner, task.progress, task.reason = owner, None, None
        self.move(task, "open")

    def move(self, task: TaskRow, state: TaskState, words: str | None = None) -> None:
        """Change a task's state. `words` are shown in the rooms that follow it, and in its dependents' reason."""
        task.state = state
        if state not in ("done", *states.UNFINISHED):
            self._endings[task.id] = backlog.dependency_failure(task.id, state, words)
        if state not in states.OPEN and (task.queue or self._written.get(task.id) == "waiting"):
            self.tx.changed.add(topics.JOBS)
        self._updates.append(task_flows.TaskUpdate(task.id, task.thread, state, task.owner, words))
        self._changed[task.id] = task
        self.tx.changed.add(topics.session(task.sender))

    async def abandon(self, task_id: str, reason: str) -> TaskRow | None:
        """Cancel a task that can never be answered, if it has not ended."""
        await self.lock([task_id])
        task = self.tasks.get(task_id)
        if task is None or task.state not in states.UNFINISHED:
            return None
        await self.inboxes.lock([task.sender])
        task.reason = reason
        self.move(task, "cancelled", reason)
        return task

    async def flush(self) -> None:
        """Write claims, tasks and mail, and then what follows from them: the backlog, loans and stale moves."""
        changed, updates = list(self._changed.values()), self._updates
        self._changed, self._updates = {}, []
        await self.claims.flush()
        if changed:
            self.tx.changed.add(topics.ATTENTION_CAUSES)
            await self.tx.db.execute(_WRITE, *columns([task.as_written() for task in changed], 15))
        await task_flows.show(self.inboxes, updates)
        await self.inboxes.flush()
        await self._update_backlog(changed)
        released = [task for task in changed if task.state not in states.OPEN and task.id in self._written]
        await loans.take_back(self.inboxes, [task.id for task in released])
        await stale_moves.withdraw(self.inboxes, {t.id: t.sender for t in released if t.state != "waiting"})
        self._written |= {task.id: task.state for task in changed}

    async def _update_backlog(self, changed: list[TaskRow]) -> None:
        """Follow these tasks' changes in the backlog. For one that never waits, and has no dependents, that is free."""
        tx, written = self.tx, self._written
        await backlog.leave(tx, [t.id for t in changed if written.get(t.id) == "waiting" != t.state])
        await backlog.record_done(tx, [t.id for t in changed if t.has_dependents and t.state == "done"])
        waiting = [task.id for task in changed if task.state == "waiting"]
        await backlog.enter(tx, {task_id: self._entries.pop(task_id, backlog.Entry()) for task_id in waiting})
        if returned := [task_id for task_id in waiting if written.get(task_id) in states.OPEN]:
            await tx.db.execute(_FORGET_OWNER, returned)
        for task in changed:
            if task.has_dependents and task.id in self._endings:
                await backlog.cancel_dependents(self.inboxes, task.id, self._endings[task.id])
