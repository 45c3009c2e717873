"""Postgres: connections, transactions, and the driver's errors translated into ours."""

import json
import logging
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import asyncpg

from roger_contract.errors import RogerError
from roger_contract.settings import Policy
from roger_coordinator import topics
from roger_coordinator.handover import Bundle, Handover
from roger_coordinator.metrics import Metrics

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.Connection[Any] | asyncpg.pool.PoolConnectionProxy[Any]

log = logging.getLogger(__name__)

T = TypeVar("T")
Row: TypeAlias = asyncpg.Record
Fields: TypeAlias = Row | dict[str, Any]  # a row, which may have come as JSON

TIMEOUT_SECONDS = 20  # asyncpg has none of its own, and would hang on a dead server
_CONNECTIONS = 10
_ATTEMPTS = 8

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


class Stale(Exception):
    """What was read before taking a lock has changed since. The transaction is run again."""


class Lapsed(RogerError):
    """The origin's unchecked credential is no longer valid. Nothing was done."""


@dataclass(frozen=True)
class Origin:
    """Who asks: a host that proved itself, and the session that it says it acts for."""

    host: str = ""
    session: str | None = None
    workspace: str | None = None
    call: str | None = None  # names a request that blocks, across its transactions
    daemon: str | None = None  # its ticket
    unchecked: bytes | None = None  # the digest of a credential that was valid before, and may have lapsed since


@dataclass
class Tx:
    db: "Connection"
    namespace: str
    policy: Policy
    origin: Origin
    signature: str
    changed: set[str] = field(default_factory=set)  # topics, announced with the commit
    settled: list[tuple[str, float]] = field(default_factory=list)  # states and ages, counted after it
    announced: set[str] = field(default_factory=set)
    handover: Handover = field(default_factory=Handover)

    def announcement(self) -> str:
        """A NOTIFY's payload, with what has changed since the last."""
        payload = topics.payload(self.signature, self.changed)
        self.announced |= self.changed
        self.changed.clear()
        return payload

    def address(self, session: str) -> str:
        return f"{self.namespace}:{session}"


def _new_signature() -> str:
    return secrets.token_hex(6)


@dataclass
class Database:
    pool: "asyncpg.Pool[Any]"
    namespace: str
    policy: Policy
    metrics: Metrics = field(default_factory=Metrics)
    # This process hears of its own commits at once, and knows their NOTIFY by its first word.
    on_commit: Callable[[set[str], dict[str, Bundle]], None] = lambda *_: None
    signature: str = field(default_factory=_new_signature)
    on_connect: Callable[[str], None] = lambda _: None  # with the run of Postgres that a new connection has reached

    @asynccontextmanager
    async def connection(self) -> "AsyncIterator[Connection]":
        with translated_errors():
            async with self.pool.acquire(timeout=TIMEOUT_SECONDS) as connection:
                yield connection

    async def transact(self, work: Callable[[Tx], Awaitable[T]], origin: Origin | None = None) -> T:
        """Return only after the commit. `work` may run more than once, and must not catch SQL errors."""
        async with self.connection() as db:
            for _ in range(_ATTEMPTS):
                tx = Tx(db, self.namespace, self.policy, origin or Origin(), self.signature)
                try:
                    return await self._attempt(tx, work)
                except (Stale, asyncpg.TransactionRollbackError, asyncpg.UniqueViolationError) as race:
                    log.debug("running a transaction again after %s", type(race).__name__)
        raise RogerError("unavailable", "The request kept colliding with others. Try again.")

    async def _attempt(self, tx: Tx, work: Callable[[Tx], Awaitable[T]]) -> T:
        db, digest = tx.db, tx.origin.unchecked
        try:
            if await db.execute(f"BEGIN; EXECUTE admit('{digest.hex()}')" if digest else "BEGIN") == "SELECT 0":
                raise Lapsed("unauthorized", "The credential is no longer valid.")
            result = await work(tx)
            if tx.changed:
                await db.execute("SELECT pg_notify($1, $2)", topics.CHANNEL, tx.announcement())
        except BaseException:
            with suppress(asyncpg.InterfaceError):  # the connection is gone, and the first error says why
                await db.execute("ROLLBACK")
            raise
        try:
            if await db.execute("COMMIT") != "COMMIT":
                raise AssertionError("an SQL error was caught, and the transaction is rolled back")
        except BaseException:
            # It may have been committed, or may be yet. Under a new signature, its own NOTIFY will be heeded.
            self.signature = _new_signature()
            self.on_commit(tx.announced, {})
            raise
        if tx.announced:
            self.on_commit(tx.announced, tx.handover.whole())
        self.metrics.observe(tx.settled)
        return result


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except asyncpg.DiskFullError:
        raise RogerError("disk_full", "The disk of the coordinator's database is full. Free some space.") from None
    except (asyncpg.InvalidCatalogNameError, asyncpg.InvalidAuthorizationSpecificationError) as error:
        raise RogerError("bad_config", f"Postgres refused: {error}. Check databaseUrl.") from None
    except asyncpg.InsufficientPrivilegeError as error:
        raise RogerError("bad_config", f"Postgres refused: {error}. Use the database's owner.") from None
    except asyncpg.ClientConfigurationError:  # its message may quote the password
        raise _bad_url() from None
    except (
        OSError,
        asyncpg.InterfaceError,
        asyncpg.PostgresConnectionError,
        asyncpg.OperatorInterventionError,
        asyncpg.InsufficientResourcesError,
        asyncpg.ReadOnlySQLTransactionError,
        asyncpg.LockNotAvailableError,
        asyncpg.TransactionRollbackError,
        asyncpg.IdleInTransactionSessionTimeoutError,
        asyncpg.InternalClientError,
    ) as error:
        cause = str(error) or "no answer in time"
        raise RogerError("unavailable", f"The coordinator cannot use Postgres: {cause}.") from error


async def connect(url: str) -> "asyncpg.Connection[Any]":
    with translated_errors():
        try:
            return await asyncpg.connect(url, timeout=TIMEOUT_SECONDS)
        except ValueError:
            raise _bad_url() from None


class _Pooled(asyncpg.Connection):
    async def close(self, *, timeout: float | None = None) -> None:
        """The pool closes in a task that nobody awaits, and a polite farewell to a dead server would fail there."""
        self.terminate()


@asynccontextmanager
async def opened(url: str, namespace: str, policy: Policy) -> AsyncIterator[Database]:
    async def prepare(db: "asyncpg.Connection[Any]") -> None:
        await _prepare(db)
        database.on_connect(await db.fetchval("SELECT run()"))

    pool = await asyncpg.create_pool(
        url,
        min_size=0,
        max_size=_CONNECTIONS,
        timeout=TIMEOUT_SECONDS,
        command_timeout=TIMEOUT_SECONDS,
        connection_class=_Pooled,
        init=prepare,
        reset=_keep,
    )
    database = Database(pool, namespace, policy)
    try:
        yield database
    finally:
        pool.terminate()


async def _prepare(db: "asyncpg.Connection[Any]") -> None:
    await db.execute(_SESSION_SETTINGS)
    for kind in ("json", "jsonb"):
        await db.set_type_codec(kind, encoder=json.dumps, decoder=json.loads, schema="pg_catalog")


async def _keep(db: "asyncpg.Connection[Any]") -> None:
    """Nothing outlives a transaction here, so asyncpg's reset would only cost a round trip."""


def _bad_url() -> RogerError:
    return RogerError("bad_config", "databaseUrl should look like postgresql://user:password@host/database.")


def columns(rows: list[tuple[Any, ...]], width: int) -> list[tuple[Any, ...]]:
    """Rows turned into one array per column, for `unnest`."""
    return list(zip(*rows, strict=True)) or [()] * width
