"""Writes a file so that it gets its name only once it is whole, and on disk."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from roger_contract.errors import RogerError
from roger_hostd.machine import disk


@contextmanager
def writing(path: str, mode: int) -> Iterator[IO[bytes]]:
    folder = os.path.dirname(os.path.abspath(path))
    with errors_explained(path):
        os.makedirs(folder, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".roger-", delete=False) as file:
            try:
                yield file
                file.flush()
                os.fchmod(file.fileno(), mode)
                disk.sync(file.fileno())
                os.replace(file.name, path)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(file.name)
        disk.sync_path(folder)


@contextmanager
def errors_explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise RogerError("disk_full", f"The disk of {path} is full. Free some space.") from None
        raise RogerError("bad_config", f"Cannot write {path}: {error.strerror}. Choose another place.") from None
