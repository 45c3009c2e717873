"""One LISTEN connection, whose announcements wake streams, blocked requests and the sweeper."""

import asyncio
import logging
import secrets
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import asyncpg

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_coordinator import database, topics
from roger_coordinator.handover import Bundle
from roger_coordinator.pool import TIMEOUT_SECONDS

log = logging.getLogger(__name__)

T = TypeVar("T")

_PROOF_SECONDS = 5
_RETRY_SECONDS = 0.5
_BUNDLES = 2

# `express` announces nothing while its own signature is the only one listed. The lock waits for those that did not.
_ENLIST = """
    WITH gone AS (DELETE FROM listeners WHERE pid NOT IN (SELECT pid FROM pg_stat_activity))
    INSERT INTO listeners SELECT pg_backend_pid(), $1 FROM pg_advisory_xact_lock(listeners_lock())
    ON CONFLICT (pid) DO UPDATE SET signature = excluded.signature
"""
_IS_LISTED = """
    WITH gone AS (DELETE FROM listeners WHERE pid NOT IN (SELECT pid FROM pg_stat_activity))
    SELECT true FROM listeners WHERE pid = pg_backend_pid() AND signature = $1
"""


class Watch:
    """Collects topics between two reads, so that a slow reader costs a small set and two pages."""

    def __init__(self, wanted: set[str]) -> None:
        self.wanted = wanted
        self.broken = False  # announcements may have been missed, or the process is stopping
        self.bundles: deque[Bundle] = deque()  # mail that stands in place of its topic
        self._fired: set[str] = set()
        self._event = asyncio.Event()

    def fire(self, fired: Iterable[str]) -> None:
        self._fired.update(fired)
        self._event.set()

    async def next(self, seconds: float | None = None) -> set[str]:
        """The topics announced since the last call: none, if the time ran out."""
        if seconds is None:
            await self._event.wait()
        else:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._event.wait()
        self._event.clear()
        fired, self._fired = self._fired, set()
        return fired


class Wakeups:
    def __init__(self, url: str, pooled: database.Database) -> None:
        self._url, self._pooled = url, pooled
        self._run, self._stirred = "", asyncio.Event()  # of the listening connection
        pooled.on_commit.append(self._announce)
        pooled.on_doubt.append(self._stirred.set)
        pooled.pool.on_connect.append(self._require_run)
        self._watches: dict[str, set[Watch]] = {}
        self._readings: dict[str, asyncio.Future[Any]] = {}
        self.listening = asyncio.Event()

    @contextmanager
    def watch(self, *wanted: str) -> Iterator[Watch]:
        """Enter this first and read afterwards, or a commit in between is missed."""
        watch = Watch(set(wanted))
        watch.broken = not self.listening.is_set()
        for topic in watch.wanted:
            self._watches.setdefault(topic, set()).add(watch)
        try:
            yield watch
        finally:
            for topic in watch.wanted:
                self._watches[topic].discard(watch)
                if not self._watches[topic]:
                    del self._watches[topic]

    async def read_together(self, topic: str, read: Callable[[], Awaitable[T]]) -> T:
        """For a topic that wakes every stream. They share a reading, unless it began before the latest announcement."""
        if (reading := self._readings.get(topic)) is None or reading.done():
            reading = self._readings[topic] = asyncio.ensure_future(read())
        result: T = await asyncio.shield(reading)
        return result

    def watches(self, topic: str) -> int:
        return len(self._watches.get(topic, ()))

    def break_off(self) -> None:
        self.listening.clear()
        self._readings.clear()
        for watch in set().union(*self._watches.values()):
            watch.broken = True
            watch.fire(watch.wanted)

    def _require_run(self, run: str) -> None:
        """The pool may reach a promoted standby before the listener misses the old primary. Numbers may repeat."""
        if run != self._run and self.listening.is_set():
            self.break_off()
            self._stirred.set()

    async def run(self) -> None:
        """Fails if the first connection does, and afterwards reconnects for ever."""
        await self._listen()
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(RogerError):
                await self._listen()

    async def _listen(self) -> None:
        db = await database.connect(self._url)
        db.add_termination_listener(lambda _: self._stirred.set())
        try:
            with database.translated_errors():
                self._run = await db.fetchval("SELECT run()", timeout=_PROOF_SECONDS)
                await db.add_listener(topics.CHANNEL, self._hear)
                await self._prove()
                await db.execute(_ENLIST, self._pooled.signature, timeout=TIMEOUT_SECONDS)
            self.listening.set()
            log.info("listening to Postgres")
            with suppress(RogerError), database.translated_errors():
                await self._hold(db)
            log.warning("lost the connection to Postgres; reconnecting")
            self._pooled.pool.expire()  # or each dead one costs a request its timeout
        finally:
            self.break_off()
            db.terminate()

    async def _prove(self) -> None:
        """A pooler in transaction mode accepts LISTEN, and then passes on nothing from other connections."""
        topic, other = f"proof:{secrets.token_hex(8)}", await database.connect(self._url)
        try:
            with self.watch(topic) as watch:
                await other.execute("SELECT pg_notify($1, $2)", topics.CHANNEL, topics.payload("proof", {topic}))
                if not await watch.next(_PROOF_SECONDS):
                    raise RogerError(
                        "bad_config",
                        "Postgres passes no notifications on this connection. If databaseUrl names a "
                        "PgBouncer in transaction mode, use session mode or the server itself.",
                    )
        finally:
            await other.close()

    async def _hold(self, db: "asyncpg.Connection[Any]") -> None:
        while self.listening.is_set() and not db.is_closed():
            # It asks now and then, because a half-open connection is as silent as an idle fleet.
            if not await db.fetchval(_IS_LISTED, signature := self._pooled.signature, timeout=_PROOF_SECONDS):
                await db.execute(_ENLIST, signature, timeout=TIMEOUT_SECONDS)
                self._announce({topics.EVERYTHING}, {})  # a commit that was in doubt may have come in silence
            with suppress(TimeoutError):
                async with asyncio.timeout(limits.PING_SECONDS):
                    await self._stirred.wait()
            self._stirred.clear()

    def _hear(self, _db: object, _pid: int, _channel: str, payload: object) -> None:
        signature, *changed = str(payload).split(" ")
        if signature != self._pooled.signature:
            self._pooled.forecast.doubt(topics.sessions_in(changed))
            self._announce(set(changed), {})

    def _announce(self, changed: set[str], bundles: dict[str, Bundle]) -> None:
        if topics.EVERYTHING in changed:
            changed = {*self._watches, *self._readings}
        # A transaction that gave the host a directive may have recalled its own mail.
        handed = {topics.mail(host): mail for host, mail in bundles.items() if topics.directives(host) not in changed}
        for topic in (*changed, topics.ANY):
            self._readings.pop(topic, None)
            for watch in self._watches.get(topic, ()):
                if topic in handed and len(watch.bundles) < _BUNDLES:
                    watch.bundles.append(handed[topic])
                    watch.fire(())
                else:
                    watch.fire((topic,))
