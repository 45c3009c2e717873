"""Turns failures of the system and of Postgres's programs into errors that name the next step."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roger_contract.errors import RogerError

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def translated(folder: Path, remedy: str) -> Iterator[None]:
    """Translate the system's errors during work in `folder`."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_SPACE:
            raise RogerError("disk_full", _no_space(folder)) from error
        raise RogerError("bad_config", f"Cannot use {folder} for Postgres: {error}. {remedy}") from error


def of_program(what: str, output: str, folder: Path, remedy: str) -> RogerError:
    """Make the error for a program that failed in `folder`, quoting the end of its output."""
    quote = "".join(f"\n    {line}" for line in output.strip().splitlines()[-12:])
    # Postgres reports a lack of shared memory or semaphores with the words for a full disk.
    about_disk = (line for line in output.splitlines() if "shared memory" not in line and "semaph" not in line)
    if any(os.strerror(code) in line for line in about_disk for code in _NO_SPACE):
        return RogerError("disk_full", f"{what}. {_no_space(folder)}{quote}")
    return RogerError("unavailable", f"{what}. {remedy}{quote}")


def _no_space(folder: Path) -> str:
    return f"The disk that holds {folder} is full. Free some space, then try again."
