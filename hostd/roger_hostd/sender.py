"""A send goes straight to the coordinator. Those that arrive while one batch is away make up the next."""

import asyncio
from collections import deque

from roger_contract.errors import RogerError
from roger_contract.models.link import Outgoing
from roger_contract.models.messages import Sent
from roger_hostd.courier import Courier, Load, first_batch
from roger_hostd.outbox import Outbox
from roger_hostd.pacing import Prompt

Parcel = tuple[Outgoing, asyncio.Future[Sent]]


class Sender:
    def __init__(self, courier: Courier, outbox: Outbox) -> None:
        self._courier, self._outbox = courier, outbox
        self._waiting: deque[Parcel] = deque()
        self._prompt = Prompt()

    def send(self, item: Outgoing) -> asyncio.Future[Sent]:
        """Takes its place in line before returning, so that sends keep the order in which they were read."""
        verdict: asyncio.Future[Sent] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, verdict))
        self._prompt()
        return verdict

    async def run(self) -> None:
        while True:
            await self._prompt.wait()
            while self._waiting:
                await self._dispatch(first_batch(item for item, _ in self._waiting))

    async def _dispatch(self, load: Load) -> None:
        parcels, era = [self._waiting.popleft() for _ in load], self._courier.series.era
        if behind := set(filter(self._outbox.holds, {item.session for item, _ in load})):
            await self._queue([parcel for parcel in parcels if parcel[0].session in behind])
            parcels = [parcel for parcel in parcels if parcel[0].session not in behind]
            if not (load := [one for one in load if one[0].session not in behind]):
                return
        try:
            _answer(parcels, await self._courier.carry(load, era))
        except RogerError as error:
            if error.transient:
                await self._queue(parcels, error)
            else:
                _answer(parcels, [error] * len(parcels))

    async def _queue(self, parcels: list[Parcel], cause: RogerError | None = None) -> None:
        try:
            _answer(parcels, await self._outbox.add([item for item, _ in parcels], cause))
        except RogerError as error:
            _answer(parcels, [_not_queued(item, error, cause) for item, _ in parcels])


def _not_queued(item: Outgoing, error: RogerError, cause: RogerError | None) -> RogerError:
    doubt = f" {cause} It may have got through even so: to try again, give {item.content.id} as its id."
    return RogerError(
        error.code, f"The message was not queued. {error}{doubt if cause else ''}", {"id": item.content.id}
    )


def _answer(parcels: list[Parcel], verdicts: list[Sent | RogerError]) -> None:
    for (_, future), verdict in zip(parcels, verdicts, strict=True):
        if future.cancelled():
            continue
        if isinstance(verdict, Sent):
            future.set_result(verdict)
        else:
            future.set_exception(verdict)
