"""Listens for every replica's commits on one connection, and wakes the streams, requests and timers that watch them."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_coordinator.db import driver, topics
from roger_coordinator.db.database import Database
from roger_coordinator.db.driver import Connection
from roger_coordinator.db.shielding import shield

log = logging.getLogger(__name__)

T = TypeVar("T")

_ANSWER_SECONDS = 5
_RETRY_SECONDS = 0.5


class Watch:
    """Collects the topics that are announced between two reads, so that a slow reader costs only a small set."""

    def __init__(self, wanted: set[str]) -> None:
        self.wanted = wanted
        self.broken = False  # announcements may have been missed, or the process is stopping
        self._fired: set[str] = set()
        self._event = asyncio.Event()

    def fire(self, fired: Iterable[str]) -> None:
        self._fired.update(fired)
        self._event.set()

    async def next(self, seconds: float | None = None) -> set[str]:
        """Wait for an announcement, and return the topics since the last call: none, if the time ran out."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()
        self._event.clear()
        fired, self._fired = self._fired, set()
        return fired


class Wakeups:
    def __init__(self, url: str, database: Database) -> None:
        self._url, self._database = url, database
        self._watches: dict[str, set[Watch]] = {}
        self._shared_reads: dict[str, dict[int, asyncio.Future[Any]]] = {}
        self._postgres_run = ""  # the `run()` of the server that it listens to
        self._must_reconnect = asyncio.Event()
        self.listening = asyncio.Event()
        database.on_connect.append(self._require_same_server)

    @contextmanager
    def watch(self, *wanted: str) -> Iterator[Watch]:
        """Watch these topics. Enter this first and read afterwards, or a commit in between is missed."""
        watch = Watch(set())
        watch.broken = not self.listening.is_set()
        self.rewatch(watch, set(wanted))
        try:
            yield watch
        finally:
            self.rewatch(watch, set())

    def rewatch(self, watch: Watch, wanted: set[str]) -> None:
        """Change the topics that a watch is for."""
        for topic in wanted - watch.wanted:
            self._watches.setdefault(topic, set()).add(watch)
        for topic in watch.wanted - wanted:
            self._watches[topic].discard(watch)
            if not self._watches[topic]:
                del self._watches[topic]
        watch.wanted = wanted

    def watches(self, topic: str) -> int:
        return len(self._watches.get(topic, ()))

    def require_listening(self) -> None:
        if not self.listening.is_set():
            raise RogerError("unavailable", "The coordinator is stopping, or has no connection to Postgres yet.")

    async def read_together(self, topic: str, cursor: int, read: Callable[[], Awaitable[T]]) -> T:
        """Share one read among all whom a topic wakes at the same cursor, unless it began before the latest wakeup."""
        readings = self._shared_reads.setdefault(topic, {})
        if (reading := readings.get(cursor)) is None or reading.done():
            reading = readings[cursor] = asyncio.ensure_future(read())
        result: T = await shield(reading)
        return result

    async def run(self) -> None:
        """Listen until cancelled. Fails if the first connection does, and afterwards reconnects for ever."""
        await self._listen()
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(RogerError):
                await self._listen()

    async def _listen(self) -> None:
        db = await driver.connect(self._url, command_timeout=_ANSWER_SECONDS)
        self._must_reconnect = lost = asyncio.Event()
        try:
            with driver.translated_errors():
                db.add_termination_listener(lambda _: lost.set())
                self._postgres_run = await db.fetchval("SELECT run()")
                await db.add_listener(topics.CHANNEL, self._on_notification)
                await self._require_notifications()
            self.listening.set()
            log.info("listening to Postgres")
            await _until_lost(db, lost)
            log.warning("lost the connection to Postgres; reconnecting")
            await self._database.pool.expire_connections()  # or each dead one costs a request its timeout
        finally:
            self._break_watches()
            db.terminate()

    async def _require_notifications(self) -> None:
        """Check that another connection's NOTIFY arrives. A pooler in transaction mode accepts LISTEN, but drops it."""
        topic, other = f"proof:{secrets.token_hex(8)}", await driver.connect(self._url, command_timeout=_ANSWER_SECONDS)
        try:
            with self.watch(topic) as watch:
                await other.execute("SELECT pg_notify($1, $2)", topics.CHANNEL, topic)
                if not await watch.next(_ANSWER_SECONDS):
                    raise RogerError(
                        "bad_config",
                        "Postgres passes no notifications on this connection. If databaseUrl names a "
                        "PgBouncer in transaction mode, use session mode or the server itself.",
                    )
        finally:
            await other.close()

    async def _require_same_server(self, pooled: Connection) -> None:
        """Start over if the pool reaches a promoted standby before the listener misses the old primary.

        The standby may reuse delivery numbers, which an open stream would skip.
        """
        if await pooled.fetchval("SELECT run()") != self._postgres_run and self.listening.is_set():
            self._break_watches()
            self._must_reconnect.set()

    def _break_watches(self) -> None:
        self.listening.clear()
        self._shared_reads.clear()
        for watch in set().union(*self._watches.values()):
            watch.broken = True
            watch.fire(watch.wanted)

    def _on_notification(self, _db: object, _pid: int, _channel: str, payload: object) -> None:
        changed = {*self._watches, *self._shared_reads} if payload == topics.EVERYTHING else str(payload).split(" ")
        for topic in (*changed, topics.ANY):
            self._shared_reads.pop(topic, None)
            for watch in self._watches.get(topic, ()):
                watch.fire((topic,))


async def _until_lost(db: Connection, lost: asyncio.Event) -> None:
    """Return once a connection is lost. It is pinged, because a half-open one is as silent as an idle fleet."""
    with suppress(*driver.OUTAGES):
        while not lost.is_set():
            try:
                async with asyncio.timeout(limits.PING_SECONDS):
                    await lost.wait()
            except TimeoutError:
                await db.execute("SELECT 1")
