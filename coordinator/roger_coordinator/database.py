"""Postgres: transactions, and the driver's errors translated into ours."""

import asyncio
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
from roger_coordinator.forecast import Forecast, Seen
from roger_coordinator.handover import Bundle, Handover
from roger_coordinator.metrics import Metrics
from roger_coordinator.pool import TIMEOUT_SECONDS, Pool

if TYPE_CHECKING:
    from roger_coordinator.pool import Connection as Connection

log = logging.getLogger(__name__)

T = TypeVar("T")
Row: TypeAlias = asyncpg.Record
Fields: TypeAlias = Row | dict[str, Any]  # a row, which may have come as JSON

_ATTEMPTS = 8
_RACES = (asyncpg.TransactionRollbackError, asyncpg.UniqueViolationError)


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
    forecast: Forecast
    changed: set[str] = field(default_factory=set)  # topics, announced with the commit
    settled: list[tuple[str, float]] = field(default_factory=list)  # states and ages, counted after it
    announced: set[str] = field(default_factory=set)
    handover: Handover = field(default_factory=Handover)
    seen: Seen = field(default_factory=Seen)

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
    pool: Pool
    namespace: str
    policy: Policy
    metrics: Metrics = field(default_factory=Metrics)
    forecast: Forecast = field(default_factory=Forecast)
    # This process hears of its own commits at once, and knows their NOTIFY by its first word.
    on_commit: list[Callable[[set[str], dict[str, Bundle]], None]] = field(default_factory=list)
    on_doubt: list[Callable[[], None]] = field(default_factory=list)
    signature: str = field(default_factory=_new_signature)

    def connection(self) -> "_Loan":
        return _Loan(self.pool)

    async def transact(self, work: Callable[[Tx], Awaitable[T]], origin: Origin | None = None) -> T:
        """Return only after the commit. `work` may run more than once, and must not catch SQL errors."""
        async with self.connection() as db:
            for _ in range(_ATTEMPTS):
                tx = Tx(db, self.namespace, self.policy, origin or Origin(), self.signature, self.forecast)
                try:
                    return await self._attempt(tx, work)
                except (Stale, *_RACES) as race:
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
            self._in_doubt()
            raise
        await self._committed(tx)
        return result

    async def try_once(self, work: Callable[[Tx], Awaitable[T]], origin: Origin) -> T:
        """No transaction is begun: the work's only statement is its `commit_in_one`."""
        async with self.connection() as db:
            return await work(Tx(db, self.namespace, self.policy, origin, self.signature, self.forecast))

    async def commit_in_one(self, tx: Tx, statement: str, arguments: tuple[object, ...]) -> Any:
        """The statement's value, which is None if it wrote no mail."""
        asyncio.get_running_loop().call_soon(tx.handover.prepare)
        try:
            value = await tx.db.fetchval(statement, *arguments)
        except _RACES:
            return None
        except BaseException:
            self._in_doubt()
            raise
        if value is not None:
            await self._committed(tx)
        return value

    async def _committed(self, tx: Tx) -> None:
        if tx.announced:
            for hear in self.on_commit:
                hear(tx.announced, tx.handover.whole())
            await asyncio.sleep(0)  # the streams go first
        self.forecast.learn(tx.seen)
        self.metrics.observe(tx.settled)

    def _in_doubt(self) -> None:
        """It may have been committed, or may be yet. Under a new signature, its own NOTIFY will be heeded."""
        self.signature = _new_signature()
        for look_again in self.on_doubt:
            look_again()


class _Loan:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    async def __aenter__(self) -> "Connection":
        try:
            self._db = await self._pool.take()
        except Exception:
            with translated_errors():
                raise
        return self._db

    async def __aexit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._pool.give_back(self._db, is_sound=error is None or isinstance(error, RogerError))
        if error:
            with translated_errors():
                raise error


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


@asynccontextmanager
async def opened(url: str, namespace: str, policy: Policy) -> AsyncIterator[Database]:
    pool = Pool(url)
    try:
        yield Database(pool, namespace, policy)
    finally:
        pool.expire()


def _bad_url() -> RogerError:
    return RogerError("bad_config", "databaseUrl should look like postgresql://user:password@host/database.")


def columns(rows: list[tuple[Any, ...]], width: int) -> list[tuple[Any, ...]]:
    """Rows turned into one array per column, for `unnest`."""
    return list(zip(*rows, strict=True)) or [()] * width
