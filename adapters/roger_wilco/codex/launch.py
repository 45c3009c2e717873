"""Which process is Codex, and how it was started."""

from __future__ import annotations

import json
import os
import select


def process(_event: object) -> int | None:
    """Return a hook's Codex, or None if that has died since it started the hook.

    An orphan's parent is init, which would keep the session live for ever. Nobody reads an orphan's output.
    """
    pid, output = ancestor(), select.poll()
    output.register(1, select.POLLOUT)
    return None if any(events & (select.POLLERR | select.POLLHUP) for _, events in output.poll(0)) else pid


def ancestor() -> int:
    """Return the nearest ancestor that is Codex, past any wrapper. It starts each hook in a session of its own."""
    pid = os.getppid()
    while os.getsid(pid) == os.getsid(0):
        import psutil

        above = psutil.Process(pid)
        if os.path.basename(above.exe()).startswith("codex") or above.ppid() <= 1:
            break
        pid = above.ppid()
    return pid


def source(rollout: str) -> object:
    """Return what started the thread: "exec", "cli" for a terminal's own process, or the name of a server's client."""
    try:
        with open(rollout, "rb") as file:
            return json.loads(file.readline())["payload"]["source"]
    except (OSError, ValueError, KeyError):
        return None


def has_terminal(pid: int) -> bool:
    import psutil

    return psutil.Process(pid).terminal() is not None


def is_exec(pid: int) -> bool:
    """Return whether it may be `codex exec`, for a resumed thread, whose rollout says only how that began."""
    import psutil

    return bool({"exec", "e"} & set(psutil.Process(pid).cmdline()))
