"""The queue of sends that could not reach the coordinator. It is kept in SQLite, and repeated in the journal."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from roger_contract.errors import RogerError
from roger_contract.models.link import Outgoing, Position
from roger_contract.models.local import Notification
from roger_contract.models.sending import Caution, Sent
from roger_contract.models.tracking import Cancel, Status
from roger_hostd.link.client import Link
from roger_hostd.outbound import recovery
from roger_hostd.outbound.deferrals import Deferrals
from roger_hostd.outbound.uploads import Uploads
from roger_hostd.sessions.roster import Roster
from roger_hostd.storage import outbox_rows
from roger_hostd.storage.journal import Change, Journal
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Clock, Wakeup

log = logging.getLogger(__name__)

T = TypeVar("T")


class Outbox:
    def __init__(
        self, store: Store, journal: Journal, link: Link, roster: Roster, uploads: Uploads, clock: Clock
    ) -> None:
        self._store, self._journal, self._link, self._roster, self._clock = store, journal, link, roster, clock
        self.uploads = uploads
        self.changed = Wakeup()
        self._queued: Counter[str] = Counter()  # by session
        self.deferrals = Deferrals(clock)

    async def load(self) -> None:
        self._queued = await self._store.read(outbox_rows.count)

    def holds(self, session: str) -> bool:
        return self._queued[session] > 0

    @property
    def is_empty(self) -> bool:
        return not self._queued.total()

    async def add(self, items: list[Outgoing], cause: RogerError | None = None) -> list[Sent | RogerError]:
        """Queue these sends, and return their verdicts once they are on disk. `cause` is why they could not go."""
        verdicts = await self._write(partial(outbox_rows.add, items=items, now=self._clock()))
        queued = [(i, v) for i, v in zip(items, verdicts, strict=True) if isinstance(v, Sent) and v.state == "queued"]
        # Repeats are journalled too: the last daemon may have died between its commit and its journal.
        self._journal.add_queued([item for item, sent in queued if sent.id == item.content.id])
        for item, verdict in zip(items, verdicts, strict=True):
            if isinstance(verdict, Sent) and (verdict.id, verdict.state) != (item.content.id, "queued"):
                self.uploads.forget(item.content.id)  # it repeats another
        self._queued.update(item.session for item, sent in queued if not sent.repeat)
        self.changed.set()
        if (cause := cause or self._link.problem) and cause.upgrade:  # unlike an outage, it does not pass by itself
            for _, sent in queued:
                sent.cautions = [Caution(code="version_mismatch", message=cause.message)]
        return verdicts

    async def remove(self, decided: outbox_rows.Decided) -> None:
        """Take out sends that have a final verdict."""
        self._journal.catch_up()
        removed = await self._store.write(outbox_rows.remove, decided)
        self._queued -= removed

    async def withdraw(self, session: str, request: Cancel) -> Status | None:
        """Cancel a send that this session has queued. Return None if there is no such send.

        The coordinator is told later, because an attempt whose answer was lost may have been committed.
        """
        if not (message_id := await self._write(partial(outbox_rows.withdraw, session=session, request=request))):
            return None
        change = Change(session=session, operation="cancel", cancelled=message_id, reason=request.reason)
        self._journal.add_change(change)
        self._queued[session] -= 1
        self.uploads.forget(message_id)
        self.changed.set()
        return await self.status(request.id)

    async def status(self, reference: str) -> Status | None:
        """Describe a send that is queued or has ended here. Return None if there is no such send."""
        if (row := await self._store.read(outbox_rows.find, reference)) is None:
            return None
        why = self._why_queued(row["session"], row["id"]) if row["state"] == "queued" else None
        return Status(id=row["id"], state=outbox_rows.public_state(row), reason=row["reason"], why=why, deliveries=[])

    async def requeue_forgotten(self, known: Position, latest: Position) -> None:
        """Queue again, in front, all that the coordinator was sent after `known` and has lost in a restore."""
        plan = await asyncio.to_thread(recovery.forgotten, self._journal.entries(), known, latest, self._clock())
        for successor, former in plan.successions.items():
            await self._roster.succeed_again(successor, former)
        self._queued = await self._write(partial(recovery.apply, plan=plan, sessions=list(self._roster.sessions)))
        resent = [row.item for row in plan.rows.values() if row.item]
        self._journal.add_resent(resent)
        for name in plan.exits:  # only now, since an exit waits for its session's queued mail
            await self._roster.leave_again(name)
        log.warning("the coordinator's database went back to an older state: sending %d messages again", len(resent))
        if plan.has_gap:
            log.error("the journal does not reach back to that state, so some mail from this host may be lost")
        for session in self._roster.sessions.loaded():
            session.registered = None
            if session.id in plan.undone:
                session.notify(Notification(priority="normal", ids=[]))
        self.changed.set()

    async def _write(self, change: Callable[[Db], T]) -> T:
        """Commit a change that the journal is about to repeat."""
        result, self._journal.tally = await self._store.write(recovery.tallied, change)
        return result

    def _why_queued(self, session: str, message_id: str) -> str:
        if problem := self._link.problem:
            return problem.message
        if why := self.uploads.why(message_id) or self.deferrals.why(session, message_id):
            return why
        return "the coordinator has not taken it yet. If that lasts, the daemon's log says why"
