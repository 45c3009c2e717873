"""Reads how a checkout's HEAD has moved, to tell the commits that were made there from those that were brought in."""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from roger_hostd.machine.workdirs import Workdir

_ENTRY = re.compile(rb"^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t\n]* (\d+) [+-]\d+(?:\t(.*))?$", re.MULTILINE)
_BRINGS_IN = re.compile(r"(checkout|merge|pull|rebase|reset|clone)\b(?![^:]*\(continue\))|Branch: renamed|$")


class Move(NamedTuple):
    old: str | None
    new: str | None
    at: int  # in seconds since the epoch
    reason: str
    end: int  # of its line, in bytes

    @property
    def is_own(self) -> bool:
        """Whether it records work that was done here: a commit, or a conflict that was resolved in a rebase."""
        return not _BRINGS_IN.match(self.reason)


def size(checkout: Workdir) -> int:
    with suppress(OSError):
        return os.path.getsize(_path(checkout))
    return 0


def moves(checkout: Workdir, start: int = 0) -> list[Move]:
    """List the moves after this many bytes of the log, oldest first."""
    if not os.path.isfile(_path(checkout)):
        return []
    try:
        with open(_path(checkout), "rb") as file:
            file.seek(start)
            entries = _ENTRY.finditer(file.read())
    except OSError:
        return []
    return [
        Move(_commit(e[1]), _commit(e[2]), int(e[3]), (e[4] or b"").decode(errors="replace"), start + e.end() + 1)
        for e in entries
    ]


def _commit(name: bytes) -> str | None:
    return name.decode() if name.strip(b"0") else None


def _path(checkout: Workdir) -> str:
    return os.path.join(checkout.git_dir or "", "logs", "HEAD")
