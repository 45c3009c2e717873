"""Looks at a harness's process. Linux says it all in files, which spares a hook the import of psutil."""

from __future__ import annotations

import os

_HAS_PROC = os.path.isdir("/proc/self/fd")


def unless_orphaned(pid: int) -> int | None:
    """Return the process that was found above this hook, or None if the harness has died since it started the hook.

    An orphan's parent is init, which would keep the session live for ever. Nobody reads an orphan's output.
    """
    import select

    output = select.poll()
    output.register(1, select.POLLOUT)
    return None if any(events & (select.POLLERR | select.POLLHUP) for _, events in output.poll(0)) else pid


def arguments(pid: int) -> list[str]:
    if _HAS_PROC:
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            return os.fsdecode(file.read()).split("\0")[:-1]
    import psutil

    return psutil.Process(pid).cmdline()


def reads_terminal(pid: int) -> bool:
    """Return whether its input is a terminal. Other systems can only say that it has one."""
    if _HAS_PROC:
        return os.readlink(f"/proc/{pid}/fd/0").startswith(("/dev/pts/", "/dev/tty"))
    import psutil

    return psutil.Process(pid).terminal() is not None
