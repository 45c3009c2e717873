"""Sends that could not reach the coordinator. They wait in SQLite, and leave in their senders' order."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.models.link import Outgoing, Position
from roger_contract.models.local import Notification
from roger_contract.models.messages import Cancel, Caution, Sent, Status
from roger_contract.operations import CANCEL
from roger_hostd.link.client import Link
from roger_hostd.outbound import outbox_rows, recovery
from roger_hostd.outbound.batch_sender import BatchSender, Load, first_batch, is_put_off
from roger_hostd.sessions.roster import Roster
from roger_hostd.storage.journal import Change, Journal
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Backoff, Clock, Wakeup

log = logging.getLogger(__name__)

T = TypeVar("T")

# The coordinator records any other refusal of a queued send, and sends the notice itself.
_UNRECORDED = {"forbidden", "unknown_session", "session_busy"}


class Outbox:
    def __init__(
        self, store: Store, link: Link, batch_sender: BatchSender, journal: Journal, roster: Roster, clock: Clock
    ) -> None:
        self._store, self._link, self._batch_sender, self._clock = store, link, batch_sender, clock
        self._journal, self._roster = journal, roster
        self._batch_log = batch_sender.batch_log
        self._confirmed = False  # that the coordinator still knows the last batch
        self.wakeup = Wakeup()
        self._waiting: Counter[str] = Counter()
        self._deferred: dict[str, float] = {}  # until when each sender rests
        self._too_new: dict[str, RogerError] = {}  # senders whose oldest send waits for the coordinator's upgrade
        self._one_by_one = False  # a batch failed although the coordinator is there, so one sender may be the cause

    async def load(self) -> None:
        self._waiting = await self._store.read(outbox_rows.count)

    def holds(self, session: str) -> bool:
        return self._waiting[session] > 0

    async def add(self, items: list[Outgoing], cause: RogerError | None = None) -> list[Sent | RogerError]:
        verdicts = await self._change(partial(outbox_rows.add, items=items, now=self._clock()))
        waiting = [(i, v) for i, v in zip(items, verdicts, strict=True) if isinstance(v, Sent) and v.state == "queued"]
        # Repeats too: the last daemon may have died between its commit and its journal.
        self._journal.add_queued([item for item, sent in waiting if sent.id == item.content.id])
        self._waiting.update(item.session for item, sent in waiting if not sent.repeat)
        self.wakeup.set()
        for item, verdict in zip(items, verdicts, strict=True):
            # An outage passes by itself. This does not, so somebody has to hear of it.
            if (why := cause or self._obstacle(item.session)) and why.upgrade and isinstance(verdict, Sent):
                verdict.cautions = [Caution(code="version_mismatch", message=why.message)]
        return verdicts

    async def _change(self, change: Callable[[Db], T]) -> T:
        result, self._journal.tally = await self._store.write(recovery.tallied, change)
        return result

    def reconnected(self) -> None:
        self._confirmed = False
        self.wakeup.set()

    def record_succession(self, successor: str, former: str) -> None:
        """The batch that stands for it goes in the background, because a harness is waiting for its hello."""
        self._journal.add_change(Change(session=successor, operation="register", succeeds=former))
        self._confirmed = False
        self.wakeup.set()

    async def recover(self, known: Position, latest: Position) -> None:
        plan = await asyncio.to_thread(recovery.forgotten, self._journal.entries(), known, latest, self._clock())
        for successor, former in plan.successions.items():
            await self._roster.succeed_again(successor, former)
        self._waiting = await self._change(partial(outbox_rows.enter, plan=plan, sessions=list(self._roster.sessions)))
        resent = [row.item for row in plan.rows.values() if row.item]
        self._journal.add_resent(resent)
        log.warning("the coordinator's database went back to an older state: sending %d messages again", len(resent))
        if plan.has_gap:
            log.error("the journal does not reach back to that state, so some mail from this host may be lost")
        for name, session in self._roster.sessions.items():
            session.registered = None
            if name in plan.undone:
                session.notify(Notification(priority="normal", ids=[]))
        self.wakeup.set()

    async def status(self, reference: str) -> Status | None:
        row = await self._store.read(outbox_rows.find, reference)
        if row is None:
            return None
        why = self._why(row["session"]) if row["state"] == "queued" else None
        return Status(id=row["id"], state=outbox_rows.state_of(row), reason=row["reason"], why=why, deliveries=[])

    def _obstacle(self, session: str) -> RogerError | None:
        return self._link.problem or (self._too_new.get(session) if session in self._deferred else None)

    def _why(self, session: str) -> str:
        if obstacle := self._obstacle(session):
            return obstacle.message
        if session in self._deferred and not self._one_by_one:
            return "it waits for a rate limit, its session's arrival, a message that it answers, or an earlier send"
        return "the coordinator has not taken it yet. If that lasts, the daemon's log says why"

    async def withdraw(self, session: str, request: Cancel) -> Status | None:
        """The coordinator is told too, once it can be: an attempt whose answer was lost may have been committed."""
        if not (message_id := await self._change(partial(outbox_rows.withdraw, session=session, request=request))):
            return None
        self._journal.add_change(
            Change(session=session, operation="cancel", cancelled=message_id, reason=request.reason)
        )
        self._waiting[session] -= 1
        if self._too_new.pop(session, None):  # it may be this one that held up the others
            self._deferred.pop(session, None)
        self.wakeup.set()
        return await self.status(request.id)

    async def run(self) -> None:
        backoff = Backoff("outbox")
        while True:
            try:
                await self._confirm()
                await self._tell_of_withdrawals()
                while await self._drain():
                    backoff.succeeded()
                pause = min(self._deferred.values()) - self._clock() if self._deferred else None
            except RogerError as error:
                pause = backoff.failed(error)
            await self.wakeup.wait(pause)

    async def _confirm(self) -> None:
        if not self._confirmed:
            self._confirmed = True
            try:
                await self._batch_log.confirm()
            except RogerError:
                self._confirmed = False
                raise

    async def _tell_of_withdrawals(self) -> None:
        """The send goes too if it is at hand, so that its end is known beyond this host."""
        for message_id, session, reason, stored, queued_at in await self._store.read(outbox_rows.withdrawn):
            try:
                if stored:
                    item = replace(outbox_rows.item_of(stored, self._clock() - queued_at), cancelled=reason)
                    [verdict] = await self._batch_sender.carry(first_batch([item]), self._batch_log.restore_count)
                    if isinstance(verdict, RogerError) and is_put_off(item, verdict) and not verdict.upgrade:
                        self._defer(session, verdict)
                        continue
                else:
                    await self._link.call(CANCEL, Cancel(message_id, reason), session)
            except RogerError as error:
                if error.transient or error.code == "unauthorized":
                    raise
            await self._store.write(outbox_rows.end, message_id, "cancelled", reason)

    async def _drain(self) -> bool:
        now, restore_count = self._clock(), self._batch_log.restore_count
        self._deferred = {s: until for s, until in self._deferred.items() if 0 < until - now <= limits.MINUTE}
        if not (self._waiting.total() and (load := await self._next_batch(now))):
            self._one_by_one &= bool(self._deferred)
            return False
        items = [item for item, _ in load]
        try:
            verdicts = await self._batch_sender.carry(load, restore_count)
        except RogerError:
            if restore_count != self._batch_log.restore_count:
                return True
            if self._one_by_one and self._link.online:
                self._deferred[items[0].session] = self._clock() + limits.BACKOFF_SECONDS
            self._one_by_one = self._link.online
            raise
        decided: list[tuple[str, RogerError | None]] = []
        for item, verdict in zip(items, verdicts, strict=True):
            if isinstance(verdict, Sent):
                decided.append((item.content.id or "", None))
            elif is_put_off(item, verdict):
                self._defer(item.session, verdict)
            else:
                log.warning("queued message %s was refused: %s", item.content.id, verdict.code)
                decided.append((item.content.id or "", verdict if verdict.code in _UNRECORDED else None))
        await self._remove(decided)
        return True

    def _defer(self, session: str, verdict: RogerError) -> None:
        seconds = limits.BACKOFF_SECONDS if verdict.upgrade else (verdict.details or {}).get("retryAfter", 1)
        self._deferred[session] = self._clock() + seconds
        if verdict.upgrade:
            self._too_new[session] = verdict
        else:
            self._too_new.pop(session, None)

    async def _next_batch(self, now: float) -> Load:
        while True:
            load, unreadable = await self._store.read(outbox_rows.oldest, list(self._deferred), now)
            if not unreadable:
                return [one for one in load if one[0].session == load[0][0].session or not self._one_by_one]
            await self._remove(unreadable)

    async def _remove(self, decided: list[tuple[str, RogerError | None]]) -> None:
        self._journal.catch_up()
        removed = await self._store.write(outbox_rows.remove, decided)
        self._waiting -= removed
