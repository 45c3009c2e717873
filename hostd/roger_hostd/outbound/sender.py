"""A send goes straight to the coordinator. Those that arrive while one batch is away make up the next."""

import asyncio
from collections import deque

from roger_contract.errors import RogerError
from roger_contract.models.link import Outgoing
from roger_contract.models.messages import Sent
from roger_hostd.outbound.batch_sender import BatchSender, Load, first_batch
from roger_hostd.outbound.outbox import Outbox
from roger_hostd.timing import Wakeup

PendingSend = tuple[Outgoing, asyncio.Future[Sent]]


class Sender:
    def __init__(self, batch_sender: BatchSender, outbox: Outbox) -> None:
        self._batch_sender, self._outbox = batch_sender, outbox
        self._waiting: deque[PendingSend] = deque()
        self._wakeup = Wakeup()

    def send(self, item: Outgoing) -> asyncio.Future[Sent]:
        """Takes its place in line before returning, so that sends keep the order in which they were read."""
        verdict: asyncio.Future[Sent] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, verdict))
        self._wakeup.set()
        return verdict

    async def run(self) -> None:
        while True:
            await self._wakeup.wait()
            while self._waiting:
                await self._dispatch(first_batch(item for item, _ in self._waiting))

    async def _dispatch(self, load: Load) -> None:
        parcels, restore_count = [self._waiting.popleft() for _ in load], self._batch_sender.batch_log.restore_count
        if behind := set(filter(self._outbox.holds, {item.session for item, _ in load})):
            await self._queue([parcel for parcel in parcels if parcel[0].session in behind])
            parcels = [parcel for parcel in parcels if parcel[0].session not in behind]
            if not (load := [one for one in load if one[0].session not in behind]):
                return
        try:
            _answer(parcels, await self._batch_sender.carry(load, restore_count))
        except RogerError as error:
            if error.transient:
                await self._queue(parcels, error)
            else:
                _answer(parcels, [error] * len(parcels))

    async def _queue(self, parcels: list[PendingSend], cause: RogerError | None = None) -> None:
        try:
            _answer(parcels, await self._outbox.add([item for item, _ in parcels], cause))
        except RogerError as error:
            _answer(parcels, [_not_queued(item, error, cause) for item, _ in parcels])


def _not_queued(item: Outgoing, error: RogerError, cause: RogerError | None) -> RogerError:
    doubt = f" {cause} It may have got through even so: to try again, give {item.content.id} as its id."
    return RogerError(
        error.code, f"The message was not queued. {error}{doubt if cause else ''}", {"id": item.content.id}
    )


def _answer(parcels: list[PendingSend], verdicts: list[Sent | RogerError]) -> None:
    for (_, future), verdict in zip(parcels, verdicts, strict=True):
        if future.cancelled():
            continue
        if isinstance(verdict, Sent):
            future.set_result(verdict)
        else:
            future.set_exception(verdict)
