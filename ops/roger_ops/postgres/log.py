"""Writes Postgres's log, and bounds its size. Postgres itself can bound one only by time."""

import os
from contextlib import suppress

from roger_ops.postgres.folder import Folder

NAME = "postgres.log"
LIMIT = 1 << 20  # Bytes in each of two files: months of ordinary running.


def append(folder: Folder, line: str) -> None:
    # A full disk must not stop the caller from reading, or Postgres would block on its pipe.
    with suppress(OSError), open(folder.open(NAME, os.O_WRONLY | os.O_APPEND), "ab") as file:
        file.write(line.encode())
        if file.tell() >= LIMIT:
            os.replace(folder.path / NAME, folder.path / f"{NAME}.1")
