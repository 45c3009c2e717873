"""A backup: a zip file with a manifest, and each table's rows in Postgres's COPY format.

It holds no SQL. The tables come from our own migrations, so it loads into any supported Postgres, even an
older one, with no superuser and no client programs. pg_dump promises none of that.
"""

import zipfile
import zlib
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, PositiveInt

from roger_contract.errors import RogerError
from roger_contract.limits import MIB

MANIFEST = "manifest.json"
_COUNTED: tuple[str, ...] = ("hosts", "sessions", "messages")


class Table(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    format: Literal["roger-wilco-backup-1"] = "roger-wilco-backup-1"
    version: str
    made: str
    namespace: str
    migrations: PositiveInt
    tables: dict[str, Table]
    sequences: dict[str, int]

    def summary(self) -> dict[str, object]:
        counts: dict[str, int] = {name: self.tables[name].rows for name in _COUNTED if name in self.tables}
        return {"namespace": self.namespace, "madeAt": self.made, "schema": self.migrations, **counts}

    def __str__(self) -> str:
        counts = ", ".join(f"{name}: {self.summary().get(name, 0)}" for name in _COUNTED)
        return f"the namespace {self.namespace} as of {self.made} ({counts})"


def member(table: str) -> str:
    return f"tables/{table}"


@dataclass(frozen=True)
class Archive:
    manifest: Manifest
    _zip: zipfile.ZipFile

    async def rows(self, table: str) -> AsyncIterator[bytes]:
        with self._zip.open(member(table)) as file:
            while chunk := file.read(MIB):
                yield chunk


@contextmanager
def opened(path: str) -> Iterator[Archive]:
    """Open a backup. Every checksum is tested first, so that a damaged file is refused before anything happens."""
    try:
        file = zipfile.ZipFile(path)
        manifest = Manifest.model_validate_json(file.read(MANIFEST))
        if file.testzip() or not set(map(member, manifest.tables)) <= set(file.namelist()):
            raise zipfile.BadZipFile
    except OSError as error:
        raise RogerError("not_found", f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError):
        advice = "Nothing was changed. Use another backup."
        raise RogerError("validation_failed", f"{path} is damaged, or is not from `roger backup`. {advice}") from None
    with file:
        yield Archive(manifest, file)
