"""Reads a file that is to be attached, and refuses what is no plain file, is too big, or changes meanwhile."""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.models.attachments import TOO_BIG, NewAttachment, check_name

CHUNK_BYTES = limits.MIB

_NO_FILE = "is a pipe or a device. Save its output to a file, and attach that"


def refusal(path: str, problem: str, code: str = "validation_failed") -> RogerError:
    return RogerError(code, f"attach: {path!r} {problem}. Nothing was sent.", {"field": "attach"})


def check(path: str) -> os.stat_result:
    """Refuse a path that cannot be attached. It is not opened, because opening a pipe or a device has effects."""
    # Such a path names a descriptor of whichever process opens it, and that is not the one that it was meant for.
    if os.path.normpath(path).startswith(("/dev/fd/", "/dev/std", "/proc/")):
        raise refusal(path, _NO_FILE)
    with _explained(path):
        info = os.stat(path)
    if stat.S_ISDIR(info.st_mode):
        raise refusal(path, "is a folder. Pack it in an archive, and attach that")
    if not stat.S_ISREG(info.st_mode):
        raise refusal(path, _NO_FILE)
    if info.st_size > limits.ATTACHMENT_BYTES:
        raise refusal(path, f"is {TOO_BIG}", "oversized_content")
    try:
        check_name(os.path.basename(path))
    except ValueError as error:
        raise refusal(path, f"cannot be attached: {error}") from None
    return info


def copy(path: str, target: BinaryIO) -> NewAttachment:
    """Copy a file as it stands, and describe the copy."""
    before, digest, size = check(path), hashlib.sha256(), 0
    with _explained(path):
        source = open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)  # noqa: SIM115
    with source:
        while size <= before.st_size and (chunk := _read(path, source.read)):
            digest.update(chunk)
            size += target.write(chunk)
        after = os.fstat(source.fileno())
    if size != before.st_size or _version(after) != _version(before):
        raise refusal(path, "changed while it was read. Attach a copy, or wait until it is finished")
    return NewAttachment(os.path.basename(path), size, digest.hexdigest())


def _read(path: str, read: Callable[[int], bytes]) -> bytes:
    with _explained(path):
        return read(CHUNK_BYTES)


def _version(info: os.stat_result) -> tuple[int, ...]:
    return info.st_dev, info.st_ino, info.st_size, info.st_mtime_ns


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError:
        raise refusal(path, "cannot be spelt in the daemon's locale. Rename it") from None
    except OSError as error:
        if error.errno == errno.ENOENT:
            raise refusal(path, "does not exist. Check the path", "not_found") from None
        raise refusal(path, f"cannot be read: {error.strerror}") from None
