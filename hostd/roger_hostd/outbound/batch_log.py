"""This host's batches, one after another. Each names the position of the last, and is journalled with its own.

A coordinator whose database has lost commits no longer knows that position, and takes nothing until what it
has forgotten is back in the outbox. So a sender's new mail never overtakes the old.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from roger_contract import wire
from roger_contract.errors import RogerError
from roger_contract.models.link import Position
from roger_contract.models.messages import Caution, Sent
from roger_contract.operations import SENDS
from roger_hostd.link.client import Link
from roger_hostd.storage.journal import Change, Journal

_NOWHERE = Position("", 0)
_UNJOURNALLED = Caution(
    code="unjournalled",
    message="This host cannot write its journal, so a restore of the coordinator's database could lose this message.",
)


class BatchLog:
    on_history_lost: Callable[[Position, Position], Awaitable[None]]  # with the position known, and the latest

    def __init__(self, link: Link, journal: Journal) -> None:
        self._link, self._journal = link, journal
        self._position = journal.position() or _NOWHERE
        self._one_at_a_time = asyncio.Lock()
        self.restore_count = 0  # counts recoveries. Sends that were chosen in an earlier one must line up again

    async def post(self, items: list[bytes], restore_count: int) -> list[Sent | RogerError]:
        async with self._one_at_a_time:
            if restore_count != self.restore_count:
                raise _went_back()
            batch = b'{"items":[%b],"after":%b}' % (b",".join(items), wire.encode(self._position))
            try:
                answer, raw = await self._link.post(SENDS, batch)
            except RogerError as error:
                if error.code != "history_lost":
                    raise
                known = wire.load(Position, (error.details or {})["position"])
                await self.on_history_lost(known, self._position)
                self._position, self.restore_count = known, restore_count + 1
                raise _went_back() from None
            if len(answer.verdicts) != len(items) or not answer.position:
                raise RogerError("unavailable", "Something other than the coordinator answered in its place.")
            self._journal.add_batch(batch, raw)
            self._position = answer.position
        for verdict in answer.verdicts if self._journal.is_behind else []:
            if verdict.sent:
                verdict.sent.cautions = [*(verdict.sent.cautions or []), _UNJOURNALLED]
        return [verdict.sent or RogerError.from_wire(wire.dump(verdict)) for verdict in answer.verdicts]

    async def confirm(self) -> None:
        """An empty batch finds out whether the last is still known, and stands for all that has happened since."""
        await self.post([], self.restore_count)

    async def record_change(self, change: Change) -> None:
        """So that a restore which undoes it is noticed."""
        async with self._one_at_a_time:  # a batch that is under way may have been committed before it
            self._journal.add_change(change)
        with suppress(RogerError):  # the change stands all the same
            await self.confirm()


def _went_back() -> RogerError:
    return RogerError("unavailable", "The coordinator's database went back to an older state. Older mail goes first.")
