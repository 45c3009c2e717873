"""Tells whether a loopback port belongs to the coordinator of `roger up`, or to whoever took it while that was down.

The coordinator holds a lock on a private file for as long as it listens, and the file names its port. Plain HTTP
proves nothing about a server, so a client looks at the lock once it has connected, and before it sends a credential.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from roger_contract.errors import RogerError

NAME = "port.lock"


@contextmanager
def held(path: str, port: int) -> Iterator[None]:
    """Say that this process listens on a port, until the block ends or the process dies."""
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RogerError(
                "bad_config", f"Another coordinator holds {path}. Stop it, or use another folder."
            ) from None
        fcntl.flock(file, fcntl.LOCK_EX)  # this waits only for clients, which hold it for an instant
        file.write(str(port))
        file.truncate()
        file.flush()
        yield


def port_of(path: str) -> int | None:
    try:
        with open(path) as file:
            return int(file.read())
    except (OSError, ValueError):
        return None


def is_abandoned(path: str, port: int) -> bool:
    """Whether the lock is for this port, and nobody holds it."""
    try:
        with open(path) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return file.read() in ("", str(port))
    except BlockingIOError:
        return False
    except OSError:  # with its folder gone, the coordinator cannot be running either
        return True
