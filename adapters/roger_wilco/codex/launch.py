"""Which process is Codex, and how it was started."""

from __future__ import annotations

import json
import os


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
