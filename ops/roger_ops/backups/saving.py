"""Writing one consistent moment of the database to a file, while mail goes on flowing."""

import zipfile
from datetime import UTC, datetime
from importlib.metadata import version
from typing import IO

from roger_contract.errors import RogerError
from roger_coordinator.db import driver
from roger_ops import atomic_files
from roger_ops.backups import archive, introspection
from roger_ops.backups.archive import Manifest, Table

_SEQUENCES = """
    SELECT sequencename::text, last_value FROM pg_sequences
    WHERE schemaname = current_schema() AND last_value IS NOT NULL
"""


def stamp() -> str:
    return datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%f")[:-3] + "Z"


async def save(url: str, path: str) -> Manifest:
    with atomic_files.writing(path, 0o600) as file:
        async with introspection.connected(url) as db:
            # It ends with the connection. After a COPY that was cut short, a rollback can hang.
            await db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            return await _write(db, file, path)


async def _write(db: driver.Connection, file: IO[bytes], path: str) -> Manifest:
    tables = await introspection.tables(db)
    if not {"coordinator", "migrations"} <= tables.keys():
        raise RogerError("not_found", "No coordinator has used this database. Name the right one with --config.")
    manifest = Manifest(
        version=version("roger-wilco"),
        made=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        namespace=await db.fetchval("SELECT namespace FROM coordinator"),
        migrations=await db.fetchval("SELECT max(number) FROM migrations"),
        tables={},
        sequences={row[0]: row[1] for row in await db.fetch(_SEQUENCES)},
    )

    async def keep(chunk: bytes) -> None:
        with atomic_files.errors_explained(path):  # or a full disk would be blamed on Postgres
            rows.write(chunk)

    with (
        atomic_files.errors_explained(path),
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as output,
    ):
        for name, columns in tables.items():
            with output.open(archive.member(name), "w", force_zip64=True) as rows, driver.translated_errors():
                status = await db.copy_from_table(name, columns=columns, output=keep)
            manifest.tables[name] = Table(columns=columns, rows=int(status.split()[-1]))
        output.writestr(archive.MANIFEST, manifest.model_dump_json(indent=2))
    return manifest
