"""Notifies an outside service of what is new on a person's list. Every replica runs this, and they take turns."""

import asyncio
import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import asyncpg

from roger_contract import notification_pace, notification_text
from roger_contract.errors import RogerError
from roger_contract.models.attention import Notifications
from roger_contract.settings import CoordinatorSettings
from roger_coordinator.attention import channels
from roger_coordinator.attention.services import Service
from roger_coordinator.db import topics
from roger_coordinator.db.database import Database, Tx
from roger_coordinator.db.wakeups import Wakeups
from roger_coordinator.trust import sign_ins

log = logging.getLogger(__name__)

_RETRY_SECONDS = 2


@dataclass
class Notifier:
    service: Service
    database: Database
    wakeups: Wakeups
    settings: CoordinatorSettings
    _failures: int = 0  # in a row
    _unrecorded: tuple[list[str], str | None] | None = None  # what was shown, and why not

    async def run(self) -> None:
        with self.wakeups.watch(topics.ATTENTION) as changes:
            while True:
                try:
                    again_in = await self._round()
                except (RogerError, asyncpg.PostgresError) as error:
                    log.debug("notifications are delayed: %s", type(error).__name__)
                    again_in = _RETRY_SECONDS
                await changes.next(again_in)

    async def _round(self) -> float | None:
        """Send what is new, if anything is. Returns the seconds after which to look again unasked."""
        await self._record()
        batch, bodies = await self.database.transact(self._take)
        if not batch.ids:
            return batch.again_in
        sending = asyncio.create_task(self._send(batch, bodies))
        try:
            await asyncio.shield(sending)
        except asyncio.CancelledError:  # to stop before it is recorded would repeat it after the restart
            with suppress(TimeoutError, RogerError):
                async with asyncio.timeout(notification_pace.GRACE_SECONDS):
                    await sending
            raise
        await asyncio.sleep(notification_pace.pause(len(batch.ids), self._failures))
        return 0

    async def _take(self, tx: Tx) -> tuple[Notifications, dict[str, str]]:
        batch, bodies = await channels.take(tx, self.service.offer), {}
        for need in batch.needs if self.settings.notify_bodies else ():
            if tail := await tx.db.fetchval("SELECT tail FROM messages WHERE id = $1", need.message_id):
                fields = json.loads("{" + tail)
                bodies[need.id] = ": ".join(filter(None, (fields.get("subject"), fields["body"])))
        return batch, bodies

    async def _send(self, batch: Notifications, bodies: dict[str, str]) -> None:
        board_url = self.settings.public_url and f"{self.settings.public_url}{sign_ins.PATH}"
        failure = await asyncio.to_thread(self.service.send, notification_text.for_service(batch, bodies, board_url))
        if failure and not self._failures:
            log.warning("cannot notify through %s, and will keep trying: %s", self.service.offer.kind, failure)
        self._failures = self._failures + 1 if failure else 0
        self._unrecorded = [] if failure else batch.ids, failure
        await self._record()

    async def _record(self) -> None:
        if self._unrecorded:
            shown, failure = self._unrecorded
            await self.database.transact(
                partial(channels.record, offer=self.service.offer, shown=shown, failure=failure)
            )
            self._unrecorded = None
