"""Loading a backup in one transaction: all of it, or nothing."""

from typing import NamedTuple

from roger_contract.errors import RogerError
from roger_coordinator.db import driver, schema
from roger_ops.backups import credentials, introspection
from roger_ops.backups.archive import Archive

# Statements that turn foreign keys and triggers off, and on again, so that tables load in any order.
# Putting a key back checks every row.
_CHECKS = """
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) AS before,
           format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname,
                  pg_get_constraintdef(c.oid)) AS after
    FROM pg_constraint c JOIN pg_namespace n ON n.oid = connamespace WHERE contype = 'f' AND nspname = current_schema()
    UNION ALL
    SELECT format('ALTER TABLE %I DISABLE TRIGGER USER; DELETE FROM %1$I', tablename),
           format('ALTER TABLE %I ENABLE TRIGGER USER; ANALYZE %1$I', tablename)
    FROM pg_tables WHERE schemaname = current_schema()
"""
_SINGLE_USE = {"invitations", "sign_ins"}  # left empty: they may have been used since the backup
_SEQUENCE = """
    SELECT setval(quote_ident(sequencename), $2) FROM pg_sequences
    WHERE schemaname = current_schema() AND sequencename = $1
"""


class Loaded(NamedTuple):
    skipped: list[str]  # the tables that were not ours
    unconfirmed: credentials.Unconfirmed


async def is_empty(url: str) -> bool:
    async with introspection.connected(url) as db:
        return not await introspection.tables(db)


async def load(url: str, backup: Archive, current: credentials.Current | None, *, replace: bool = False) -> Loaded:
    """Load a backup. The schema stays the backup's, until a coordinator starts."""
    manifest = backup.manifest
    async with introspection.connected(url) as db:
        await db.execute("BEGIN")  # any failure closes the connection, which undoes it all
        await schema.lock(db)
        if replace:
            await db.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        elif await introspection.tables(db):
            raise RogerError("already_exists", "The database has tables, and was left alone. Restore into a new one.")
        await schema.apply(db, schema.migrations()[: manifest.migrations])
        ours = await introspection.tables(db)
        if missing := ours.keys() - manifest.tables.keys():
            advice = "Nothing was changed. Use another backup."
            raise RogerError("validation_failed", f"The backup lacks the table {min(missing)}. {advice}")
        checks = await db.fetch(_CHECKS)
        for check in sorted(checks, key=lambda row: "DROP CONSTRAINT" not in row["before"]):
            await db.execute(check["before"])
        for name in ours.keys() - _SINGLE_USE:
            await _copy(db, backup, name)
        for check in checks:
            await db.execute(check["after"])
        for name, value in manifest.sequences.items():
            await db.execute(_SEQUENCE, name, value)
        unconfirmed = await credentials.settle(db, manifest, current)
        await db.execute("UPDATE coordinator SET run = 'restored'")  # so that jobs wait for every host to report
        await db.execute("COMMIT")
    return Loaded(sorted(manifest.tables.keys() - ours.keys()), unconfirmed)


async def _copy(db: driver.Connection, backup: Archive, name: str) -> None:
    table = backup.manifest.tables[name]
    status = await db.copy_to_table(name, columns=table.columns, source=backup.rows(name))
    if status != f"COPY {table.rows}":
        raise RogerError("validation_failed", f"The backup lacks rows of {name}. Nothing was changed. Use another.")
