"""Making sure that something is on disk."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from roger_contract.errors import RogerError


def sync(descriptor: int) -> None:
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):  # on macOS, fsync stops at the drive's cache
        fcntl.fcntl(descriptor, full_sync)
    else:
        os.fsync(descriptor)


def sync_path(path: str) -> None:
    """A file or a folder. A new file can vanish in a power cut until its folder is synced too."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def translated_errors(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise RogerError("disk_full", f"The disk of {path} is full. Free some space.") from None
        raise RogerError("bad_config", f"Cannot use {path}: {error.strerror}. Check stateDir.") from None
