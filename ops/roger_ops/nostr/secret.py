"""Keeps the bridge's secret, from which every agent's key follows, in the host's state folder."""

import fcntl
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from roger_contract.errors import RogerError
from roger_ops import atomic_files

_BYTES = 32


def path_in(state_dir: str) -> str:
    return os.path.join(state_dir, "nostr.key")


def read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            mode, text = os.fstat(file.fileno()).st_mode, file.read(4 * _BYTES).strip()
    except OSError as error:
        advice = "`roger nostr run` makes it. If it was lost, put your backup there first."
        raise RogerError("bad_config", f"Cannot read the bridge's secret {path}: {error.strerror}. {advice}") from None
    if mode & 0o077:
        raise RogerError("bad_config", f"Other users can open the bridge's secret {path}. Run chmod 600 on it.")
    if not re.fullmatch(rb"[0-9a-f]{%d}" % (2 * _BYTES), text):
        advice = "Put your backup there, or remove it to give every agent a new key."
        raise RogerError("bad_config", f"The bridge's secret {path} is damaged. {advice}")
    return bytes.fromhex(text.decode())


@contextmanager
def owned(path: str) -> Iterator[bytes]:
    """Read the secret, or make the first, and keep a second bridge on this host from using it."""
    with atomic_files.errors_explained(path):
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        lock = os.open(os.path.join(os.path.dirname(path), "nostr.lock"), os.O_CREAT | os.O_RDWR, 0o600)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RogerError("already_exists", "A bridge is running on this host, and carries every link.") from None
        if not os.path.lexists(path):
            with atomic_files.writing(path, 0o600) as file:
                file.write(f"{secrets.token_hex(_BYTES)}\n".encode())
        yield read(path)
    finally:
        os.close(lock)
