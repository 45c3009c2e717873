"""Runs a coordinator: the HTTP server and the background loops. If one of them dies, all of it stops."""

import asyncio
import resource
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import uvicorn

from roger_contract.connection_limit import ConnectionLimit, Evictable
from roger_contract.errors import RogerError
from roger_contract.settings import CoordinatorSettings, split_listen
from roger_coordinator import app, entailment
from roger_coordinator.api import connections, port
from roger_coordinator.attention import channels, services
from roger_coordinator.db import database, schema
from roger_coordinator.db.database import Database
from roger_coordinator.db.wakeups import Wakeups
from roger_coordinator.trust import tls
from roger_coordinator.upkeep import attention, sweeper
from roger_coordinator.upkeep.notifier import Notifier

_KEEP_ALIVE_SECONDS = 75  # longer than a daemon's, so that the server never closes what a client is reusing
_SHUTDOWN_SECONDS = 2


@dataclass(frozen=True)
class Coordinator:
    database: Database
    wakeups: Wakeups
    port: int
    certificate: tls.Certificate | None


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to whoever runs this, which may run a daemon as well."""
        yield

    def protocol(self) -> asyncio.Protocol:
        """Make the protocol for a connection that `port` has accepted. It is shut down with the others."""
        build: Callable[..., asyncio.Protocol] = self.config.http_protocol_class
        return build(config=self.config, server_state=self.server_state, app_state={})


def bind(listen: str) -> socket.socket:
    host, port = split_listen(listen)
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        advice = "Choose another port, with `roger up --port N` or `listen` in the coordinator's config."
        raise RogerError("bad_config", f"Cannot listen on {listen}: {cause}. {advice}") from None


@asynccontextmanager
async def running(settings: CoordinatorSettings, url: str, listener: socket.socket) -> AsyncIterator[Coordinator]:
    """Migrate the database, and serve on `listener` until the block ends."""
    outside = services.load(settings.notify_urls or {})
    model = await asyncio.to_thread(entailment.load, settings.echo_model) if settings.echo_model else None
    await schema.migrate(url, settings.namespace)
    async with database.opened(url, settings.namespace, settings.policy) as db, asyncio.TaskGroup() as group:
        db.entailment = model
        wakeups = Wakeups(url, db)
        certificate = await tls.certificate(db, settings)
        await db.transact(lambda tx: channels.set_services(tx, [service.offer for service in outside]))
        loops = [group.create_task(wakeups.run(), name="wakeups")]
        await wakeups.listening.wait()
        loops.append(group.create_task(sweeper.run_timers(db, wakeups), name="timers"))
        loops.append(group.create_task(sweeper.run_dispatch(db, wakeups), name="dispatch"))
        loops.append(group.create_task(sweeper.run_cleanup(db), name="clean-up"))
        loops.append(group.create_task(attention.watch(db, wakeups), name="attention"))
        loops.append(group.create_task(sweeper.run_indexing(db, wakeups), name="indexing"))
        loops += [group.create_task(Notifier(each, db, wakeups, settings).run(), name="notifier") for each in outside]
        limit = ConnectionLimit[Evictable](resource.getrlimit(resource.RLIMIT_NOFILE)[0])
        loops.append(group.create_task(connections.supervise(limit), name="connections"))
        bounded: Any = partial(connections.Connection, limit)
        config = uvicorn.Config(
            app.create(db, wakeups, settings),
            http=bounded,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=settings.tls == "proxy",  # for the scheme, and the addresses of clones
            forwarded_allow_ips="*",
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        config.load()
        server, number = _Server(config), listener.getsockname()[1]
        group.create_task(server.serve([] if certificate else [listener]), name="http")
        if certificate:
            loops.append(group.create_task(port.serve(listener, certificate, limit, server.protocol), name="https"))
        try:
            yield Coordinator(db, wakeups, number, certificate)
        finally:
            server.should_exit = True
            for loop in loops:  # without its listener, every stream and blocked request ends
                loop.cancel()
