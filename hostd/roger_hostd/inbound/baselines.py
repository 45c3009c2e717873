"""Keeps a baseline of its owner's checkout for each task, from when the task is first shown.

A delivery notes only the time and the commit. Behind it, git lists the dirty files: at once for a lone task, and then
at most once a second while more keep coming.
"""

import asyncio
import json
import logging
import sqlite3
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from roger_contract import addresses
from roger_contract.errors import RogerError
from roger_contract.models.messages import Message
from roger_hostd.git.changes import Baseline, Snapshot
from roger_hostd.git.checkouts import LONGEST_SECONDS, Checkouts
from roger_hostd.git.commands import NoAnswer
from roger_hostd.machine.workdirs import Workdir
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Session
from roger_hostd.storage import baseline_rows
from roger_hostd.storage.store import Store
from roger_hostd.timing import Clock, Latch, Wakeup

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 1


class ShownTask(NamedTuple):
    shown_at: float
    claims: list[str]
    shared: bool
    checkout: Baseline


@dataclass
class _Backlog:
    """The tasks that one session has been shown in one checkout, until their baselines are complete."""

    session: Session
    checkout: Workdir
    unstored: list[tuple[Baseline, dict[str, list[str]]]] = field(default_factory=list)  # with claims by task
    storing: asyncio.Lock = field(default_factory=asyncio.Lock)
    snapshots: list[int] = field(default_factory=list)  # that are stored, and wait for git
    needed: Latch = field(default_factory=Latch)  # a result waits, so there is no more pausing
    deadline: float = 0  # until which results wait, so that a hung git costs them once
    done: Latch = field(default_factory=Latch)


@dataclass
class Baselines:
    store: Store
    roster: Roster
    checkouts: Checkouts
    clock: Clock
    _backlogs: dict[tuple[str, str], _Backlog] = field(default_factory=dict)  # by session and root
    _new: list[_Backlog] = field(default_factory=list)
    _wakeup: Wakeup = field(default_factory=Wakeup)

    def note_shown(self, session: Session, envelopes: Iterable[str]) -> None:
        """Begin a baseline for each of these that is a task for this session. Only the first for a task is kept."""
        tasks = dict(task for line in envelopes if '"task":{' in line and (task := _task_for(session, line)))
        if not (tasks and (checkout := session.workdir) and checkout.git_dir):
            return
        if not (backlog := self._backlogs.get((session.id, checkout.root))):
            backlog = self._backlogs[session.id, checkout.root] = _Backlog(session, checkout)
            self._new.append(backlog)
            self._wakeup.set()
        backlog.unstored.append((Baseline.begin(checkout), tasks))

    def note_read(self, session: Session, message: Message) -> None:
        """Do the same for a message that was read by its ID. If it was delivered earlier, the moment has passed."""
        if message.task and message.envelope and message.state != "delivered":
            self.note_shown(session, [message.envelope])

    async def find(self, session: Session, reference: str, seconds: float) -> ShownTask | None:
        """Return a task as this session was shown it, or else its last owner. git has this long to complete that."""
        for backlog in [b for b in self._backlogs.values() if self.roster.latest(b.session) is session]:
            await self._store(backlog)
            backlog.needed.set()
            backlog.deadline = backlog.deadline or time.monotonic() + seconds
            await backlog.done.wait(backlog.deadline - time.monotonic())
        rows = await self.store.read(baseline_rows.matching, reference)
        owners = ((row, self.roster.sessions.get(row["session"])) for row in rows)
        rows = [row for row, owner in owners if owner and self.roster.latest(owner) is session] or rows[::-1]
        return _shown_task(rows[0]) if len({row["id"] for row in rows}) == 1 else None

    def is_shared(self, session: Session, checkout: Workdir, since: float) -> bool:
        """Tell whether another agent works in this checkout, or has since that time."""
        now = self.clock()
        folders = {
            other.profile.folder
            for other in self.roster.sessions.used_since(since)
            if other.profile.kind == "agent"
            and (other.profile.folder or "").startswith(checkout.root)
            and (other.is_live(now) or other.last_used_at > since)
            and self.roster.latest(other) is not self.roster.latest(session)
        }
        return any(folder and Workdir.of(folder).root == checkout.root for folder in folders)

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                while True:
                    await self._wakeup.wait()
                    while self._new:
                        group.create_task(self._work_off(self._new.pop()))
        finally:
            for backlog in list(self._backlogs.values()):
                await self._store(backlog)

    async def _work_off(self, backlog: _Backlog) -> None:
        while backlog.unstored or backlog.snapshots:
            await self._store(backlog)
            numbers, backlog.snapshots = backlog.snapshots, []
            if numbers:
                with suppress(NoAnswer, RogerError):
                    await self._complete(backlog.checkout.root, numbers)
                await backlog.needed.wait(_PAUSE_SECONDS)
        del self._backlogs[backlog.session.id, backlog.checkout.root]
        backlog.done.set()

    async def _store(self, backlog: _Backlog) -> None:
        async with backlog.storing:
            # The standard encoder here and below, because a file's name need not be UTF-8.
            shows = [(json.dumps(vars(baseline)), tasks) for baseline, tasks in backlog.unstored]
            if not shows:
                return
            session, now = backlog.session, self.clock()
            shared = self.is_shared(session, backlog.checkout, now)
            try:
                if number := await self.store.write(baseline_rows.add, session.id, shows, shared, now):
                    backlog.snapshots.append(number)
            except RogerError as error:
                log.warning("the results of some tasks will not name their changes: %s", error.message)
            del backlog.unstored[: len(shows)]

    async def _complete(self, root: str, numbers: list[int]) -> None:
        status = await self.checkouts.status(root, LONGEST_SECONDS)
        if snapshot := await asyncio.to_thread(Snapshot.of, root, status):
            for number in numbers:
                await self.store.write(baseline_rows.complete, number, json.dumps(vars(snapshot)))


def _task_for(session: Session, envelope: str) -> tuple[str, list[str]] | None:
    """Return the ID and the claims of a task that is this session's to do."""
    fields = json.loads(envelope)
    terms = fields.get("task")
    if terms is None or addresses.session_of(terms.get("owner", fields["to"])) != session.id:
        return None
    return fields["id"], terms.get("claims", [])


def _shown_task(row: sqlite3.Row) -> ShownTask:
    snapshot = Snapshot(**json.loads(row["dirty"])) if row["dirty"] else None
    baseline = Baseline(**json.loads(row["checkout"])).completed(snapshot)
    return ShownTask(row["taken_at"], json.loads(row["claims"]), bool(row["shared"]), baseline)
