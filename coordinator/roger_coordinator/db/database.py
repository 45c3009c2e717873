"""Runs transactions on the pool, and announces what each has changed."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar, cast

import asyncpg

from roger_contract.errors import RogerError
from roger_contract.guards.rewordings import Entailment
from roger_contract.settings import Policy
from roger_coordinator.db import driver, topics
from roger_coordinator.db.driver import Connection
from roger_coordinator.metrics import Metrics

log = logging.getLogger(__name__)

T = TypeVar("T")
Row: TypeAlias = asyncpg.Record

_ATTEMPTS = 8


class StaleRead(Exception):
    """What was read before taking a lock has changed since. The transaction is run again."""


_RACES = (StaleRead, asyncpg.TransactionRollbackError, asyncpg.UniqueViolationError)


@dataclass(frozen=True)
class Origin:
    """Who sent a request: an authenticated host, and the session that it says it acts for."""

    host: str = ""
    session: str | None = None
    workspace: str | None = None
    call: str | None = None  # names a request that blocks, across its transactions
    daemon: str | None = None  # its ticket
    onlooker: str | None = None  # the user of a session that only looks, and need not be registered
    secret: str = field(default="", repr=False)  # the credential, token or invitation that it presented


@dataclass
class Tx:
    """An open transaction, and the request that it serves."""

    db: Connection
    namespace: str
    policy: Policy
    origin: Origin
    entailment: Entailment | None = None  # the model that `echoModel` names
    changed: set[str] = field(default_factory=set)  # topics, which the commit announces
    settled: list[tuple[str, float]] = field(default_factory=list)  # deliveries' states and ages, for the metrics

    def address(self, session: str) -> str:
        return f"{self.namespace}:{session}"


@dataclass
class Database:
    pool: "driver.Pool"
    namespace: str
    policy: Policy
    on_connect: list[Callable[[Connection], Awaitable[None]]]  # each is given the pool's new connections
    metrics: Metrics = field(default_factory=Metrics)
    entailment: Entailment | None = None

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        """Borrow a connection from the pool, with its errors translated."""
        with driver.translated_errors():
            db = await self.pool.acquire(timeout=driver.TIMEOUT_SECONDS)
            try:
                yield cast(Connection, db)
            except BaseException as error:
                if not isinstance(error, RogerError):  # it may be dead, or still at work, and must hold up nobody else
                    with suppress(asyncpg.InterfaceError):  # the pool has dropped it already
                        db.terminate()
                raise
            finally:
                with suppress(*driver.OUTAGES):  # a commit stands, even if its connection breaks afterwards
                    await self.pool.release(db)

    async def transact(self, work: Callable[[Tx], Awaitable[T]], origin: Origin | None = None) -> T:
        """Run `work` in a transaction, and return after the commit.

        It is run again if it loses a race, so it must have no other effect. It must not catch SQL errors.
        """
        async with self.connection() as db:
            for _ in range(_ATTEMPTS):
                try:
                    tx = Tx(db, self.namespace, self.policy, origin or Origin(), self.entailment)
                    return await self._attempt(tx, work)
                except _RACES as race:
                    log.debug("running a transaction again after %s", type(race).__name__)
        raise RogerError("unavailable", "The request kept colliding with others. Try again.")

    async def _attempt(self, tx: Tx, work: Callable[[Tx], Awaitable[T]]) -> T:
        db = tx.db
        try:
            await db.execute("BEGIN")
            result = await work(tx)
            if tx.changed:
                await db.execute("SELECT pg_notify($1, $2)", topics.CHANNEL, topics.payload(tx.changed))
        except BaseException:
            with suppress(asyncpg.InterfaceError):  # the connection is gone, and the first error says why
                await db.execute("ROLLBACK")
            raise
        if await db.execute("COMMIT") != "COMMIT":  # asyncpg's `transaction()` would pass this for a success
            raise AssertionError("an SQL error was caught, and the transaction is rolled back")
        self.metrics.observe(tx.settled)
        return result


@asynccontextmanager
async def opened(url: str, namespace: str, policy: Policy) -> AsyncIterator[Database]:
    async def on_connect(db: Connection) -> None:
        for callback in database.on_connect:
            await callback(db)

    database = Database(await driver.create_pool(url, on_connect), namespace, policy, on_connect=[])
    try:
        yield database
    finally:
        database.pool.terminate()


def columns(rows: Iterable[tuple[Any, ...]], width: int) -> list[tuple[Any, ...]]:
    """Turn rows into one array for each column, for `unnest`."""
    return list(zip(*rows, strict=True)) or [()] * width
