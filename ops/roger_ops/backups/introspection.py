"""What a database holds, by Postgres's own catalogue, so that a new migration needs no change here."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg

from roger_contract.errors import RogerError
from roger_coordinator.db import driver

_TABLES = """
    SELECT relname::text, array_agg(attname::text ORDER BY attnum)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid
    WHERE nspname = current_schema() AND relkind = 'r' AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    GROUP BY relname ORDER BY relname
"""
# Values must be spelt the same way at both ends, and a server's own time limits are meant for other work.
_SETTINGS = """
    SET DateStyle = ISO; SET IntervalStyle = postgres; SET extra_float_digits = 3;
    SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET synchronous_commit = on
"""


@asynccontextmanager
async def connected(url: str) -> AsyncIterator[driver.Connection]:
    db = await driver.connect(url)
    try:
        with driver.translated_errors():
            await db.execute(_SETTINGS)
            yield db
    except asyncpg.PostgresError as error:  # its text may quote a row
        cause = f"{type(error).__name__} ({getattr(error, 'sqlstate', '')})"
        raise RogerError("unavailable", f"Postgres refused with {cause}. Nothing was changed. See its log.") from None
    finally:
        db.terminate()


async def tables(db: driver.Connection) -> dict[str, list[str]]:
    """Each table, with its columns."""
    return {row[0]: row[1] for row in await db.fetch(_TABLES)}
