"""Starts and stops a daemon. If one of its loops dies, the whole of it stops."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from roger_contract.settings import HostSettings
from roger_hostd.api import server
from roger_hostd.host import Host
from roger_hostd.link.client import open_link
from roger_hostd.machine import state_folder
from roger_hostd.outbound import recovery
from roger_hostd.storage import store
from roger_hostd.storage.journal import Journal
from roger_hostd.timing import Clock
from roger_hostd.upkeep import tickets

_CATCH_UP_SECONDS = 1
_RESTART_SECONDS = 0.2


@asynccontextmanager
async def kept_running(settings: HostSettings, reread: Callable[[], HostSettings]) -> AsyncIterator[None]:
    """Run a daemon, and restart it if its SQLite file turns out damaged. To clients that is like any restart."""
    started = asyncio.Event()

    async def keep() -> None:
        while True:
            try:
                async with running(settings, reread=reread) as host:
                    started.set()
                    await asyncio.wait([host.store.damage])
            except* store.Damaged:
                pass
            await asyncio.sleep(_RESTART_SECONDS)

    async with asyncio.TaskGroup() as group:
        keeping = group.create_task(keep(), name="daemon")
        try:
            await started.wait()
            yield
        finally:
            keeping.cancel()


@asynccontextmanager
async def running(
    settings: HostSettings, clock: Clock = time.time, reread: Callable[[], HostSettings] | None = None
) -> AsyncIterator[Host]:
    """Run a daemon, and yield its parts once it serves its socket."""
    async with AsyncExitStack() as stack:
        stack.enter_context(state_folder.owned(settings.state_dir))
        listener = stack.enter_context(state_folder.bound_socket(settings.state_dir))
        journal = Journal(settings.state_dir, clock)
        initialise = partial(recovery.initialise, journal=journal)
        database = await stack.enter_async_context(store.opened(settings.state_dir, initialise))
        link = await stack.enter_async_context(open_link(settings, reread))
        host = Host(settings, database, journal, link, clock, reread)
        await host.load()
        await tickets.take(database, link)
        stack.push_async_callback(tickets.leave, database, link)
        if settings.metrics_listen:
            from roger_hostd.api import metrics  # most hosts do without, and the library is not small

            await stack.enter_async_context(metrics.served(host, settings.metrics_listen))
        group = await stack.enter_async_context(asyncio.TaskGroup())
        for name, loop in host.loops().items():
            stack.callback(group.create_task(loop(), name=name).cancel)

        # Clients wait in the backlog meanwhile, so that the first is not offered what was cancelled overnight.
        with suppress(TimeoutError):
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                await host.link.first_attempt.wait()
        await stack.enter_async_context(server.serving(host, listener))
        yield host
