"""Applies the numbered migrations. `schema.sql` shows what they add up to."""

from importlib.resources import files

from roger_contract.errors import RogerError
from roger_coordinator.db import driver
from roger_coordinator.db.driver import Connection

_LOCK = 0x526F6765_00000001  # replicas may start at once
_OLDEST_POSTGRES = 14


def migrations() -> list[str]:
    folder = files("roger_coordinator.db") / "migrations"
    return [file.read_text("utf-8") for file in sorted(folder.iterdir(), key=lambda file: file.name)]


async def migrate(url: str, namespace: str) -> None:
    """Bring a database up to date, in one transaction."""
    db = await driver.connect(url)
    try:
        with driver.translated_errors():
            async with db.transaction():
                await lock(db)
                await apply(db, migrations())
                await _bind_namespace(db, namespace)
    finally:
        await db.close()


async def lock(db: Connection) -> None:
    """Refuse a server that will not do, and keep others from changing the schema until the commit."""
    settings, major = db.get_settings(), db.get_server_version().major
    if major < _OLDEST_POSTGRES or settings.server_encoding != "UTF8":
        raise RogerError(
            "bad_config",
            f"The database is Postgres {major} in {settings.server_encoding}. "
            f"Use Postgres {_OLDEST_POSTGRES} or newer, and a database in UTF8.",
        )
    await db.execute("SELECT pg_advisory_xact_lock($1)", _LOCK)


async def apply(db: Connection, known: list[str]) -> None:
    """Run those of these migrations that have not run yet."""
    await db.execute("CREATE TABLE IF NOT EXISTS migrations (number integer PRIMARY KEY)")
    applied = await db.fetchval("SELECT coalesce(max(number), 0) FROM migrations")
    if applied > len(known):
        raise RogerError(
            "bad_config",
            f"The database is at schema {applied}, from a newer Roger-Wilco. This one knows {len(known)}: "
            "upgrade it. Nothing was changed.",
        )
    for number, script in enumerate(known[applied:], applied + 1):
        await db.execute(script)
        await db.execute("INSERT INTO migrations VALUES ($1)", number)


async def _bind_namespace(db: Connection, namespace: str) -> None:
    """Record the namespace in a new database, and refuse a database that has another."""
    await db.execute("INSERT INTO coordinator (namespace) VALUES ($1) ON CONFLICT DO NOTHING", namespace)
    stored = await db.fetchval("SELECT namespace FROM coordinator")
    if stored != namespace:
        raise RogerError(
            "bad_config",
            f"The database holds the namespace {stored!r}, which is part of every address in it. "
            f"Set namespace to that, or use another database for {namespace!r}.",
        )
