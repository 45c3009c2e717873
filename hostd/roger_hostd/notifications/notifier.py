"""Asks the coordinator what is new on the user's list whenever the stream hints at it, and has one channel show it."""

import asyncio
import logging
from contextlib import suppress
from typing import Literal, NamedTuple, Protocol

from roger_contract import limits, notification_pace
from roger_contract.errors import RogerError
from roger_contract.models.attention import Notifications, Notified, TakeNotifications
from roger_contract.operations import NOTIFICATIONS, NOTIFIED
from roger_hostd.link.client import Link
from roger_hostd.timing import Wakeup, run_when_woken

log = logging.getLogger(__name__)


class Attempt(NamedTuple):
    is_final: bool  # it was shown, or must not be tried again
    failure: str | None = None


class Channel(Protocol):
    @property
    def kind(self) -> Literal["desktop", "command"]: ...

    @property
    def may_appear(self) -> bool:
        """Whether it can come while the daemon runs, as a desktop does when its user logs in."""

    async def name(self) -> str | None:
        """Return the name under which hosts share it, or None while this host does not have it."""

    async def show(self, batch: Notifications) -> Attempt: ...


class Notifier:
    def __init__(self, user: str, channel: Channel, link: Link) -> None:
        self._user, self._channel, self._link = user, channel, link
        self._wakeup = Wakeup()
        self._is_offered: bool | None = None  # as far as the coordinator knows. An earlier run may have offered it
        self._was_put_off = False
        self._failures = 0  # in a row
        self._unrecorded: Notified | None = None

    def reconnected(self) -> None:
        self._wakeup.set()

    def hinted(self) -> None:
        if self._is_offered is None:
            self._is_offered = True
        self._wakeup.set()

    async def run(self) -> None:
        await run_when_woken("notifications", self._wakeup, self._round)

    async def _round(self) -> float | None:
        """Show what is new, if anything is. Returns the seconds after which to look again unasked."""
        await self._record()
        name = await self._channel.name()
        batch = Notifications()
        if name or self._is_offered:
            request = TakeNotifications(self._user, self._channel.kind, name, insist=self._was_put_off)
            batch = await self._link.call(NOTIFICATIONS, request)
            self._is_offered, self._was_put_off = bool(name), False
        if not name:
            return limits.HEARTBEAT_SECONDS if self._channel.may_appear else None
        if batch.again_in:
            await asyncio.sleep(batch.again_in)  # a further hint is for the other host too
            self._was_put_off = True
            return 0
        if not batch.ids:
            return batch.again_in
        showing = asyncio.create_task(self._show(name, batch))
        try:
            await asyncio.shield(showing)
        except asyncio.CancelledError:  # to stop before it is recorded would repeat it after the restart
            with suppress(TimeoutError, RogerError):
                async with asyncio.timeout(notification_pace.GRACE_SECONDS):
                    await showing
            raise
        if self._failures or not batch.envelope:  # a command is run for each entry, so nothing gathers
            await asyncio.sleep(notification_pace.pause(len(batch.ids), self._failures))
        self._was_put_off = request.insist and not self._failures  # the other host has let the rest lie too
        return 0

    async def _show(self, name: str, batch: Notifications) -> None:
        is_final, failure = await self._channel.show(batch)
        if failure and not self._failures:
            log.warning("cannot notify: %s", failure)
        self._failures = 0 if is_final else self._failures + 1
        shown = batch.ids if is_final else []
        self._unrecorded = Notified(self._user, self._channel.kind, name, shown=shown, failure=failure)
        await self._record()

    async def _record(self) -> None:
        if self._unrecorded:
            await self._link.call(NOTIFIED, self._unrecorded)
            self._unrecorded = None
