"""Makes sure that something is on disk."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from roger_contract.errors import RogerError

_UNSUPPORTED = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL)


def sync(descriptor: int) -> None:
    if not full_sync(descriptor):
        os.fsync(descriptor)


def needs_full_sync() -> bool:
    """Whether this system's fsync stops at the drive's cache, as that of macOS does."""
    return hasattr(fcntl, "F_FULLFSYNC")


def full_sync(descriptor: int) -> bool:
    """Sync through the drive's cache. Returns False if the system has no such call, or the file system refuses it."""
    if (command := getattr(fcntl, "F_FULLFSYNC", None)) is None:
        return False
    try:
        fcntl.fcntl(descriptor, command)
    except OSError as error:
        if error.errno in _UNSUPPORTED:  # as on a network share. Any other error is a failed write
            return False
        raise
    return True


def sync_path(path: str) -> None:
    """Sync a file or a folder. A new file can vanish in a power cut until its folder is synced too."""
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
