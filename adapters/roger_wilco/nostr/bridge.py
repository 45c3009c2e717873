"""Carries every room whose link this host has, and follows links and members as they come and go.

A bridge keeps nothing but its secret. What waits, what has crossed and how far it has read are with the coordinator.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from roger_contract.errors import RogerError
from roger_contract.models.nostr import BRIDGE, BridgedRoom
from roger_wilco.async_client import AsyncClient
from roger_wilco.nostr.group import Group
from roger_wilco.nostr.link import Link
from roger_wilco.nostr.publisher import Publisher
from roger_wilco.nostr.reader import Reader

log = logging.getLogger(__name__)

_POLL_SECONDS = 30  # for which one request blocks, so that a connection that has died is soon noticed
_RETRY_SECONDS = 1
_LAST_REPORT_SECONDS = 1


@asynccontextmanager
async def running(secret: bytes, config: str | None) -> AsyncIterator[None]:
    async with AsyncClient(script=BRIDGE, config=config) as client, asyncio.TaskGroup() as tasks:
        bridge = Bridge(client, secret, tasks)
        following = tasks.create_task(bridge.follow())
        try:
            yield
        finally:
            following.cancel()
            await bridge.stop()


class Bridge:
    def __init__(self, client: AsyncClient, secret: bytes, tasks: asyncio.TaskGroup) -> None:
        self._client, self._secret, self._tasks = client, secret, tasks
        self._carried: dict[str, tuple[Link, asyncio.Task[None]]] = {}

    async def follow(self) -> None:
        """Follow the coordinator's list of links. It outlasts an outage, and raises if this may not be a bridge."""
        version, problem = None, None
        while True:
            try:
                answer = await self._client.nostr_links(since=version, wait=_POLL_SECONDS)
                if version is None:
                    await self._client.archive()  # it reads no mail, so it stays off lists and broadcasts
            except RogerError as error:
                if not error.transient:
                    raise
                if problem != error.code:
                    log.warning("waiting for the daemon or the coordinator: %s", error)
                problem = error.code
                for link, _ in self._carried.values():  # the coordinator may come back from a backup
                    link.must_reread.set()
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            if answer.version != version and not answer.rooms:
                log.info("no room is linked, or another host's bridge has it: see `roger room list`")
            version, problem = answer.version, None
            self._carry(answer.rooms)

    def _carry(self, rooms: list[BridgedRoom]) -> None:
        for link_id in self._carried.keys() - {room.id for room in rooms}:
            self._carried.pop(link_id)[1].cancel()
        for room in rooms:
            group = Group(room, self._secret)
            if room.id in self._carried:
                self._carried[room.id][0].update(group)
            else:
                link = Link(self._client, group)
                self._carried[room.id] = link, self._tasks.create_task(_run_link(link))

    async def stop(self) -> None:
        carried = list(self._carried)
        self._carry([])
        with suppress(RogerError, TimeoutError):
            async with asyncio.timeout(_LAST_REPORT_SECONDS):
                for link_id in carried:
                    await self._client.nostr_report(link_id, problem="the bridge has stopped")


async def _run_link(link: Link) -> None:
    async with asyncio.TaskGroup() as sides:
        sides.create_task(link.keep_running("reading", Reader(link).run))
        sides.create_task(link.keep_running("writing", Publisher(link).run))
