"""Adapts asyncpg: opens connections and the pool, and translates the driver's errors into ours."""

import json
import re
import socket
import ssl
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import asyncpg

from roger_contract.errors import RogerError
from roger_coordinator.db import url

if TYPE_CHECKING:
    Pool: TypeAlias = asyncpg.Pool[asyncpg.Record]

TIMEOUT_SECONDS = 20  # asyncpg has none for a statement or for the pool, and would hang on a dead server
_CLOSE_SECONDS = 1
_POOL_SIZE = 10
_IDLE_SECONDS = 300  # after which a firewall may have forgotten a connection

# Every query here walks an index. Queue-like tables swing between empty and huge faster than their
# statistics do, and a plan that was cached for the one is ruinous for the other. With the choice made
# here, planning anew for each call would only cost time. A replica that is frozen or cut off in the middle of
# a transaction holds inboxes locked, and so all mail to them, until Postgres takes it for idle.
_SESSION_SETTINGS = """
    SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET enable_bitmapscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
    SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = '10s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""

OUTAGES = (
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
)
# What the server says of a parameter that it was sent as a setting. Each message names the parameter.
_BAD_SETTINGS = (asyncpg.UndefinedObjectError, asyncpg.InvalidParameterValueError, asyncpg.CantChangeRuntimeParamError)


class Connection(asyncpg.Connection):
    async def close(self, *, timeout: float | None = None) -> None:
        """Close politely if the link allows. Whatever was committed stands, so a link that has broken is no failure."""
        with suppress(*OUTAGES):
            await super().close(timeout=_CLOSE_SECONDS)

    def set_socket_options(self, options: list[tuple[int, int, int]]) -> None:
        endpoint = self._transport.get_extra_info("socket")  # type: ignore[attr-defined]
        for option in options if endpoint.family != socket.AF_UNIX else ():
            endpoint.setsockopt(*option)


async def connect(database_url: str, *, command_timeout: float | None = None) -> Connection:
    """Open a connection. Raises `bad_config` if the URL is at fault, and `unavailable` for an outage."""
    parsed = url.parse(database_url)
    with translated_errors(), _blaming_the_url():
        db = await asyncpg.connect(
            parsed.dsn,
            timeout=parsed.connect_timeout or TIMEOUT_SECONDS,
            command_timeout=command_timeout,
            connection_class=Connection,
        )
        if parsed.socket_options:
            db.set_socket_options(parsed.socket_options)
    return db


async def create_pool(database_url: str, on_connect: Callable[[Connection], Awaitable[None]]) -> "Pool":
    """Make a pool that connects on demand, and so outlasts any outage."""

    async def open_one(*_: object, **__: object) -> Connection:
        return await connect(database_url, command_timeout=TIMEOUT_SECONDS)

    async def initialise(db: Any) -> None:
        await db.execute(_SESSION_SETTINGS)  # and not as `server_settings`, which PgBouncer would refuse
        for kind in ("json", "jsonb"):
            await db.set_type_codec(kind, encoder=json.dumps, decoder=json.loads, schema="pg_catalog")
        await on_connect(cast(Connection, db))

    async def keep_settings(_: object) -> None:
        """Do nothing, in place of the pool's RESET ALL. Only the settings outlast a transaction, and they should."""

    return await asyncpg.create_pool(
        min_size=0,
        max_size=_POOL_SIZE,
        max_inactive_connection_lifetime=_IDLE_SECONDS,
        connect=open_one,
        init=initialise,
        reset=keep_settings,
    )


@contextmanager
def translated_errors() -> Iterator[None]:
    """Turn the errors that an operator or time can mend into a `RogerError`. Any other is a bug, and passes."""
    try:
        yield
    except asyncpg.DiskFullError:
        raise RogerError("disk_full", "The disk of the coordinator's database is full. Free some space.") from None
    except (asyncpg.InvalidCatalogNameError, asyncpg.InvalidAuthorizationSpecificationError) as error:
        raise RogerError("bad_config", f"Postgres refused: {error}. Check databaseUrl.") from None
    except asyncpg.InsufficientPrivilegeError as error:
        raise RogerError("bad_config", f"Postgres refused: {error}. Use the database's owner.") from None
    except OUTAGES as error:
        cause = str(error) or "no answer in time"
        raise RogerError("unavailable", f"The coordinator cannot use Postgres: {cause}.") from error


@contextmanager
def _blaming_the_url() -> Iterator[None]:
    try:
        yield
    except _BAD_SETTINGS as error:
        cause = str(error).partition("\n")[0]
        raise RogerError("bad_config", f"Postgres refused: {cause}. Mend or remove that in databaseUrl.") from None
    except ssl.SSLCertVerificationError as error:
        cause = f"The certificate of Postgres is not trusted: {error.verify_message.rstrip('.')}."
        raise RogerError("bad_config", f"{cause} Check the host and sslrootcert in databaseUrl.") from None
    except ValueError as error:  # asyncpg's message may quote the password, so only a parameter's name is taken from it
        if str(error).startswith("root certificate file"):
            raise url.refusal("sslmode", "it needs a CA. Add sslrootcert=system, or sslrootcert=FILE.") from None
        if named := re.search(r"\b(sslmode|sslnegotiation|target_session_attrs|gsslib)\b", str(error)):
            raise url.refusal(named[1], "its value is unknown, or does not go with the others.") from None
        raise url.malformed() from None
