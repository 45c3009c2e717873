"""Tasks under lock. A move is written in the same transaction as the reply that makes it."""

from collections.abc import Collection, Iterable
from dataclasses import astuple, dataclass
from datetime import datetime

from roger_contract import ids, states
from roger_contract.errors import RogerError
from roger_contract.models.messages import Task
from roger_contract.states import Move, TaskState
from roger_coordinator import topics
from roger_coordinator.database import Tx, columns
from roger_coordinator.inboxes import Mailbag
from roger_coordinator.rooms import flows
from roger_coordinator.work.claim_table import ClaimTable, Slot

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
class Assignment:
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
        """The state that a move leads to, or None if it has been made already."""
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


class Desk:
    """Claims, inboxes and tasks, which are locked in that order and written together."""

    def __init__(self, claims: ClaimTable, bag: Mailbag) -> None:
        self.tx, self.claims, self.bag = bag.tx, claims, bag
        self.tasks: dict[str, Assignment] = {}
        self._changed: dict[str, Assignment] = {}
        self._news: list[flows.News] = []

    @classmethod
    async def locking(
        cls,
        tx: Tx,
        sessions: Iterable[str],
        task_ids: Collection[str] = (),
        slots: Iterable[Slot] = (),
        bag: Mailbag | None = None,
    ) -> "Desk":
        handed = (
            await tx.db.fetch("SELECT scope, key FROM claims WHERE task = ANY($1::uuid[])", task_ids)
            if task_ids
            else []
        )
        claims = await ClaimTable.locking(tx, [*slots, *((scope, key) for scope, key in handed)])
        desk = cls(claims, bag or Mailbag(tx))
        await desk.bag.lock(sessions)
        await desk.lock(task_ids)
        return desk

    async def lock(self, task_ids: Collection[str]) -> None:
        if wanted := set(task_ids) - self.tasks.keys():
            self.tasks |= {row["id"]: Assignment(*row) for row in await self.tx.db.fetch(_LOCK, wanted)}

    def open(self, task: Assignment) -> None:
        self.tasks[task.id] = self._changed[task.id] = task
        if task.deadline:
            self.tx.changed.add(topics.TIMERS)

    def move(self, task: Assignment, state: TaskState, words: str | None = None) -> None:
        task.state = state
        self._news.append(flows.News(task.id, task.thread, state, words))
        self._changed[task.id] = task
        self.tx.changed.add(topics.session(task.sender))
        if state in ("declined", "cancelled"):
            self._hand_back(task)

    async def abandon(self, task_id: str) -> Assignment | None:
        """Cancel a task that can never be answered, if it is still open."""
        await self.lock([task_id])
        task = self.tasks.get(task_id)
        if task is None or task.state not in states.OPEN:
            return None
        await self.bag.lock([task.sender])
        self.move(task, "cancelled")
        return task

    def _hand_back(self, task: Assignment) -> None:
        handed = [
            slot for slot, grant in self.claims.held.items() if (grant.task, grant.owner) == (task.id, task.owner)
        ]
        # The owner may have claimed more since, which the sender's claim must not overlap.
        try:
            returns = self.bag.is_open(task.sender) and not self.claims.conflict(handed, task.sender, giver=task.owner)
        except RogerError:  # too intricate to compare, which must not keep the task from closing
            returns = False
        for slot in handed:
            if returns:
                self.claims.grant(slot, task.sender, None, None)
            else:
                self.claims.drop(slot)

    async def flush(self) -> None:
        await self.claims.flush()
        if self._changed:
            await self.tx.db.execute(_WRITE, *columns([astuple(task) for task in self._changed.values()], 9))
        await flows.show(self.bag, self._news)
        await self.bag.flush()
