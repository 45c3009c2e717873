"""What the reader and the publisher of one link share: the group as it is now, and how the two are doing."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, Literal, TypeVar

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_wilco.async_client import AsyncClient
from roger_wilco.nostr.group import Group
from roger_wilco.nostr.relay import RelayTrouble

log = logging.getLogger(__name__)

T = TypeVar("T")
Side = Literal["reading", "writing"]

_FIRST_PAUSE = 0.1


class Link:
    def __init__(self, client: AsyncClient, group: Group) -> None:
        self.client, self.group = client, group
        self.members_changed, self.must_reread = asyncio.Event(), asyncio.Event()
        self._problems: dict[Side, str] = {"reading": "the bridge has yet to reach the relay"}
        self._pauses: dict[Side, float] = {}

    def update(self, group: Group) -> None:
        before, self.group = self.group, group
        if (group.members, group.invite) != (before.members, before.invite):
            self.members_changed.set()
        if (group.guest_keys, group.invite) != (before.guest_keys, before.invite):
            self.must_reread.set()

    async def unless_members_change(self, work: Coroutine[Any, Any, T]) -> T | None:
        return await _race(self.members_changed, work, None)

    async def unless_rereading(self, work: Coroutine[Any, Any, T], seconds: float) -> T | None:
        return await _race(self.must_reread, work, seconds)

    async def keep_running(self, side: Side, run: Callable[[], Awaitable[None]]) -> None:
        """Run one side for good, through outages of the relay, the daemon and the coordinator."""
        while True:
            try:
                await run()
            except (RelayTrouble, RogerError) as error:
                problem = str(error) if isinstance(error, RelayTrouble) else f"the coordinator failed ({error.code})"
                if self._problems.get(side) != problem:
                    log.warning("%s %s: %s. Trying again", side, self.group.room, problem)
                self._problems[side] = problem
                with suppress(RogerError):
                    await self.report()
                self._pauses[side] = min(2 * self._pauses.get(side, _FIRST_PAUSE), limits.BACKOFF_SECONDS)
                await asyncio.sleep(self._pauses[side])

    def has_trouble(self, side: Side) -> bool:
        return side in self._problems

    async def recovered(self, side: Side, read_until: int | None = None) -> None:
        """Report that a side works."""
        if self._problems.pop(side, None):
            log.info("%s %s through %s", side, self.group.room, self.group.relay)
        self._pauses.pop(side, None)
        await self.report(read_until)

    async def report(self, read_until: int | None = None) -> int:
        """Tell the coordinator how the link is doing, and return the time from which to read."""
        problem = self._problems.get("reading") or self._problems.get("writing")
        return (await self.client.nostr_report(self.group.link, problem=problem, read_until=read_until)).since


async def _race(change: asyncio.Event, work: Coroutine[Any, Any, T], seconds: float | None) -> T | None:
    """Return the result of some work, or cancel it and return None after a change, or once the time is up."""
    working, changed = asyncio.create_task(work), asyncio.create_task(change.wait())
    try:
        await asyncio.wait([working, changed], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        return working.result() if working.done() else None
    finally:
        working.cancel()
        changed.cancel()
