"""Connections to Postgres, lent for one transaction at a time.

asyncpg's own pool starts a task to lend one and another to take it back, which every send would wait for.
"""

import asyncio
import json
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import asyncpg

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.Connection[Any]

TIMEOUT_SECONDS = 20  # asyncpg has none of its own, and would hang on a dead server
_CONNECTIONS = 10
_IDLE_SECONDS = 300  # after which a firewall may have forgotten it

# Every query here walks an index. Queue-like tables swing between empty and huge faster than their
# statistics do, and a plan that was cached for the one is ruinous for the other. With the choice made
# here, planning anew for each call would only cost time. A replica that is frozen or cut off in the middle of
# a transaction holds inboxes locked, and so all mail to them, until Postgres takes it for idle.
_SESSION_SETTINGS = """
    SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET enable_bitmapscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
    SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = '10s';
    PREPARE admit(text) AS SELECT FROM credentials WHERE digest = decode($1, 'hex') AND expires_at > clock();
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""


class Pool:
    def __init__(self, url: str) -> None:
        self._url, self._room = url, asyncio.Semaphore(_CONNECTIONS)
        self._idle: dict[Connection, float] = {}  # since when, the latest last
        self._lent: set[Connection] = set()  # and fit to be lent again
        self.on_connect: list[Callable[[str], None]] = []  # with the run of Postgres that a new one has reached

    async def take(self) -> "Connection":
        if self._room.locked():
            async with asyncio.timeout(TIMEOUT_SECONDS):
                await self._room.acquire()
        else:
            await self._room.acquire()
        try:
            self._lent.add(db := self._last_used() or await self._connect())
        except BaseException:
            self._room.release()
            raise
        return db

    def give_back(self, db: "Connection", *, is_sound: bool) -> None:
        """One that was interrupted may still be working, or be told to cancel its next statement."""
        if is_sound and db in self._lent and not (db.is_closed() or db.is_in_transaction()):
            self._idle[db] = time.monotonic()
        else:
            db.terminate()
        self._lent.discard(db)
        self._room.release()

    def expire(self) -> None:
        """None that is open now will be lent again."""
        self._lent.clear()
        while self._idle:
            self._idle.popitem()[0].terminate()

    def _last_used(self) -> "Connection | None":
        while self._idle:
            db, since = self._idle.popitem()
            if not db.is_closed() and time.monotonic() - since < _IDLE_SECONDS:
                return db
            db.terminate()
        return None

    async def _connect(self) -> "Connection":
        db: Connection = await asyncpg.connect(self._url, timeout=TIMEOUT_SECONDS, command_timeout=TIMEOUT_SECONDS)
        try:
            await db.execute(_SESSION_SETTINGS)
            for kind in ("json", "jsonb"):
                await db.set_type_codec(kind, encoder=json.dumps, decoder=json.loads, schema="pg_catalog")
            run = await db.fetchval("SELECT run()")
        except BaseException:
            db.terminate()
            raise
        for callback in self.on_connect:
            callback(run)
        return db
