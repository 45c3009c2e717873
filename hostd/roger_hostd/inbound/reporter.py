"""Tells the coordinator what has been committed here. What gathers during one report goes in the next."""

import asyncio
from contextlib import suppress

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.models.link import Incoming, Receipt, Report, Ring
from roger_contract.operations import REPORT
from roger_hostd.link.client import Link
from roger_hostd.storage import inbox
from roger_hostd.storage.store import Store
from roger_hostd.timing import Backoff, Wakeup

_CATCH_UP_SECONDS = 0.5
# After a report, receipts gather for this long, unless there is an outcome to tell. Each report costs a request and
# locks the very inbox that the next message needs, and nobody waits for a receipt.
_GATHER_SECONDS = 0.1


class Reporter:
    def __init__(self, store: Store, link: Link) -> None:
        self._store, self._link = store, link
        self.wakeup, self._urgent = Wakeup(), Wakeup()
        self._receipts: dict[str, Receipt] = {}
        self._directives: list[int] = []
        self._rings: list[Ring] = []
        self._has_outcomes = True  # outcomes are in SQLite, and some may be left from the last run
        self._reporting = asyncio.Lock()
        self._idle = asyncio.Event()

    def received(self, deliveries: list[Incoming], directives: list[int]) -> None:
        """Have a receipt sent for these deliveries and directives, which are committed."""
        for last in {delivery.session: delivery for delivery in deliveries}.values():
            self._receipts[last.session] = Receipt(last.session, last.epoch, last.seq, last.id)
        self._directives += directives
        self.wakeup.set()

    def rang(self, ring: Ring) -> None:
        """Have a doorbell's outcome reported."""
        self._rings.append(ring)
        self.wakeup.set()

    async def exited(self, sessions: list[str]) -> None:
        """Report exits at once, but after the evidence, so that no successor is shown delivered mail again."""
        await self.flush()
        await self._link.call(REPORT, Report(exited=sessions))

    def settled(self) -> None:
        """Have the inbox's unreported outcomes reported at once."""
        self._has_outcomes = True
        self._idle.clear()
        self._urgent.set()
        self.wakeup.set()

    def start_over(self) -> None:
        """Drop the last stream's receipts. The new one repeats their mail, with other numbers after a restore."""
        self._receipts, self._directives = {}, []
        self.wakeup.set()

    async def caught_up(self) -> None:
        """Wait briefly for outcomes to be reported, so that a caller's next question sees them."""
        if not self._idle.is_set() and self._link.online:
            with suppress(TimeoutError):
                async with asyncio.timeout(_CATCH_UP_SECONDS):
                    await self._idle.wait()

    async def run(self) -> None:
        backoff, pause = Backoff("reporting"), None
        while True:
            try:
                await self.flush()
                backoff.succeeded()
                pause = None
                await self._urgent.wait(_GATHER_SECONDS)
            except RogerError as error:
                pause = backoff.failed(error)
            await self.wakeup.wait(pause)

    async def flush(self) -> None:
        """Report all that is waiting, and raise if that fails."""
        async with self._reporting:
            try:
                await self._report()
                while self._has_outcomes:
                    await self._report()
            except BaseException:
                self._has_outcomes = True
                raise
            self._idle.set()

    async def _report(self) -> None:
        report = Report()
        if self._has_outcomes:
            self._has_outcomes = False
            report.outcomes = await self._store.read(inbox.unreported, limits.BATCH_ITEMS)
            self._has_outcomes |= len(report.outcomes) == limits.BATCH_ITEMS
        report.receipts, report.directives = list(self._receipts.values()), list(self._directives)
        report.rings = list(self._rings)
        if report == Report():
            return
        await self._link.call(REPORT, report)
        self._receipts = {s: r for s, r in self._receipts.items() if r not in report.receipts}
        self._directives = [number for number in self._directives if number not in report.directives]
        del self._rings[: len(report.rings)]
        if report.outcomes:
            await self._store.write(inbox.mark_reported, report.outcomes)
