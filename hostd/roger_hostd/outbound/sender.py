"""Takes each send straight to the coordinator, or else to the outbox.

Sends that arrive while one batch is away make up the next, so no timer delays a lone message.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from roger_contract.errors import RogerError
from roger_contract.models.link import Outgoing
from roger_contract.models.sending import Sent
from roger_hostd.outbound.batch_log import BatchLog
from roger_hostd.outbound.batch_sender import BatchSender, first_batch
from roger_hostd.outbound.outbox import Outbox
from roger_hostd.timing import Wakeup


class PendingSend(NamedTuple):
    item: Outgoing
    verdict: asyncio.Future[Sent]


class Sender:
    def __init__(self, batch_sender: BatchSender, batch_log: BatchLog, outbox: Outbox) -> None:
        self._batch_sender, self._batch_log, self._outbox = batch_sender, batch_log, outbox
        self._pending: deque[PendingSend] = deque()
        self._wakeup = Wakeup()

    async def send(self, item: Outgoing) -> Sent:
        """Return once the message is accepted or queued. Sends leave in the order of these calls."""
        return await self.add(item)

    def send_unwatched(self, item: Outgoing) -> None:
        """Send a message whose verdict nobody waits for."""
        self.add(item).add_done_callback(lambda verdict: verdict.cancelled() or verdict.exception())

    def add(self, item: Outgoing) -> asyncio.Future[Sent]:
        """Give a send its place in line, and return its verdict to come."""
        pending = PendingSend(item, asyncio.get_running_loop().create_future())
        self._pending.append(pending)
        self._wakeup.set()
        return pending.verdict

    async def run(self) -> None:
        while True:
            await self._wakeup.wait()
            while self._pending:
                batch = first_batch(send.item for send in self._pending)
                await self._dispatch([self._pending.popleft() for _ in batch])

    async def _dispatch(self, sends: list[PendingSend]) -> None:
        """Send one batch. A session that has mail in the outbox queues behind it, to keep its order."""
        restore_count = self._batch_log.restore_count
        behind, direct = self._split(sends)
        if behind:
            await self._queue(behind)
        if not direct:
            return
        try:
            _answer(direct, await self._batch_sender.send([send.item for send in direct], restore_count))
        except RogerError as error:
            if error.transient:
                await self._queue(direct, error)
            else:
                _answer(direct, [error] * len(direct))

    def _split(self, sends: list[PendingSend]) -> tuple[list[PendingSend], list[PendingSend]]:
        """Part the sends that must be queued from those that can go now.

        A send whose files are still on their way must be queued, and takes its session's others along. An earlier one
        that went on its own and failed would be queued after it.
        """
        uploading = {send.item.session for send in sends if not self._outbox.uploads.ready(send.item)}
        behind, direct = [], []
        for send in sends:
            if send.item.session in uploading or self._outbox.holds(send.item.session):
                behind.append(send)
            else:
                direct.append(send)
        return behind, direct

    async def _queue(self, sends: list[PendingSend], cause: RogerError | None = None) -> None:
        try:
            _answer(sends, await self._outbox.add([send.item for send in sends], cause))
        except RogerError as error:
            _answer(sends, [_not_queued(send.item, error, cause) for send in sends])


def _not_queued(item: Outgoing, error: RogerError, cause: RogerError | None) -> RogerError:
    doubt = f" {cause} It may have got through even so: to try again, give {item.content.id} as its id."
    return RogerError(
        error.code, f"The message was not queued. {error}{doubt if cause else ''}", {"id": item.content.id}
    )


def _answer(sends: list[PendingSend], verdicts: Sequence[Sent | RogerError]) -> None:
    for send, verdict in zip(sends, verdicts, strict=True):
        if send.verdict.cancelled():
            continue
        if isinstance(verdict, Sent):
            send.verdict.set_result(verdict)
        else:
            send.verdict.set_exception(verdict)
