"""Locks a state folder, and binds its socket."""

import fcntl
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from roger_contract.config import SOCKET_NAME
from roger_contract.errors import RogerError
from roger_hostd.machine import disk

_LONGEST_SOCKET_PATH = 100  # the limit is 107 bytes on Linux, and less on macOS
_STAND_IN_PREFIX = "roger-wilco-"


@contextmanager
def owned(state_dir: str) -> Iterator[None]:
    """Lock the folder. The kernel drops the lock with the process, so SIGKILL leaves nothing to clean up.

    It is on a file of its own: closing any descriptor of the database would drop SQLite's locks.
    """
    with disk.translated_errors(state_dir):
        os.makedirs(state_dir, mode=0o700, exist_ok=True)
        lock = os.open(os.path.join(state_dir, "hostd.lock"), os.O_CREAT | os.O_RDWR, 0o600)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            first = os.read(lock, 20).decode(errors="replace").strip() or "unknown"
            raise RogerError(
                "already_exists", f"A daemon (PID {first}) is already running on {state_dir}. Use it, or stop it."
            ) from None
        with disk.translated_errors(state_dir):
            os.pwrite(lock, f"{os.getpid():<20}".encode(), 0)
        yield
    finally:
        os.close(lock)


@contextmanager
def bound_socket(state_dir: str) -> Iterator[socket.socket]:
    """Bind the socket. If its path would be too long, it lives in a private temporary folder, behind a link."""
    known_path = path = os.path.join(os.path.realpath(state_dir), SOCKET_NAME)
    with ExitStack() as stack:
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        stack.callback(_remove, known_path)
        with disk.translated_errors(known_path):
            _remove(known_path)
            if len(os.fsencode(path)) > _LONGEST_SOCKET_PATH:
                path = os.path.join(tempfile.mkdtemp(prefix=_STAND_IN_PREFIX, dir="/tmp"), SOCKET_NAME)
                os.symlink(path, known_path)
            listener.bind(path)
            os.chmod(path, 0o600)  # nobody can connect before `listen`
            listener.listen(socket.SOMAXCONN)
        yield listener


def _remove(known_path: str) -> None:
    if os.path.islink(known_path):
        folder = os.path.dirname(os.readlink(known_path))
        if os.path.basename(folder).startswith(_STAND_IN_PREFIX):
            with suppress(OSError):  # from Python 3.13 on, the server has removed it
                os.unlink(os.path.join(folder, SOCKET_NAME))
            with suppress(OSError):
                os.rmdir(folder)
    with suppress(FileNotFoundError):
        os.unlink(known_path)
