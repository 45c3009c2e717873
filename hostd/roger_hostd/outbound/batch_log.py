"""Posts this host's batches one at a time, and journals each with its answer.

Each batch names the position of the last. A coordinator whose database has lost commits no longer knows that
position, and takes nothing until what it has forgotten is back in the outbox. So new mail never overtakes the old.
"""

import asyncio
from contextlib import suppress

from roger_contract import wire
from roger_contract.errors import RogerError
from roger_contract.models.link import Batch, Outgoing, Position, Verdicts
from roger_contract.models.sending import Caution, Sent
from roger_contract.operations import SENDS
from roger_hostd.link.client import Link
from roger_hostd.outbound.outbox import Outbox
from roger_hostd.storage.journal import Change, Journal
from roger_hostd.timing import Wakeup, run_when_woken

_START = Position("", 0)
_UNJOURNALLED = Caution(
    code="unjournalled",
    message="This host cannot write its journal, so a restore of the coordinator's database could lose this message.",
)


class BatchLog:
    def __init__(self, link: Link, journal: Journal, outbox: Outbox) -> None:
        self._link, self._journal, self._outbox = link, journal, outbox
        self._position = journal.position() or _START
        self._one_at_a_time = asyncio.Lock()
        self.restore_count = 0  # how often the coordinator's database was found to have gone back

    async def post(
        self, items: list[Outgoing], restore_count: int, *, caught_up: bool = False
    ) -> list[Sent | RogerError]:
        """Post a batch, and return a verdict for each item.

        `restore_count` is that of when the items were chosen. If it has grown since, older mail must go first.
        """
        async with self._one_at_a_time:
            if restore_count != self.restore_count:
                raise _restored()
            batch = Batch(items, after=self._position, caught_up=caught_up)
            try:
                answer = await self._link.call(SENDS, batch)
            except RogerError as error:
                if error.code != "history_lost":
                    raise
                await self._rewind_to(wire.load(Position, (error.details or {})["position"]))
                raise _restored() from None
            if len(answer.verdicts) != len(items) or not answer.position:
                raise RogerError("unavailable", "Something other than the coordinator answered in its place.")
            self._journal.add_batch(batch, answer)
            self._position = answer.position
        for item in items:
            self._outbox.uploads.forget(item.content.id)
        if self._journal.is_behind:
            for sent in filter(None, (verdict.sent for verdict in answer.verdicts)):
                sent.cautions = [*(sent.cautions or []), _UNJOURNALLED]
        return [verdict.sent or RogerError.from_wire(wire.dump(verdict)) for verdict in answer.verdicts]

    async def checkpoint(self, *, caught_up: bool = False) -> None:
        """Post an empty batch. It finds out whether the last is still known, and gives later changes a position."""
        await self.post([], self.restore_count, caught_up=caught_up)

    async def record_change(self, change: Change) -> None:
        """Journal something other than a send, so that a restore which undoes it is noticed."""
        async with self._one_at_a_time:  # a batch that is under way may have been committed before the change
            self._journal.add_change(change)
        with suppress(RogerError):  # the change stands all the same
            await self.checkpoint()

    async def checkpoint_after(self, changed: Wakeup) -> None:
        """Post a checkpoint whenever this is set, for changes whose caller cannot wait for one."""
        await run_when_woken("checkpoint", changed, self.checkpoint)

    async def _rewind_to(self, known: Position) -> None:
        await self._outbox.requeue_forgotten(known, latest=self._position)
        # An empty batch marks the place. A restart must go on from here, since later numbers may be used again.
        self._journal.add_batch(Batch([], after=known), Verdicts(verdicts=[], position=known))
        self._position = known
        self.restore_count += 1


def _restored() -> RogerError:
    return RogerError("unavailable", "The coordinator's database went back to an older state. Older mail goes first.")
