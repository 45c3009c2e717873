"""Waking an idle Codex with `codex queue`.

Only a fixed line is queued, and the hook for that prompt brings the mail. Codex's queue cannot take a message back,
keeps it through Esc, and would give a body the standing of the user's own words.
"""

from __future__ import annotations

import os
import time

from roger_wilco.hooks import harness, turns, waiter
from roger_wilco.hooks.slate import Slate
from roger_wilco.hooks.visit import Visit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

PROMPT = "Roger-Wilco: you have mail."

_FIRST_PAUSE, _LONGEST_PAUSE = 1, 300
_TAIL_BYTES = 1 << 16


def await_mail(slate: Slate) -> None:
    """Leave a waiter behind, unless the session has one."""
    if (lock := slate.lock()) is not None:
        _detach(lambda: _wake(slate, lock))


def watch_turn(visit: Visit) -> None:
    """A turn that fails fires no Stop, so something else must notice that the session is idle."""
    _detach(lambda: _wake(visit.slate, visit.slate.lock()) if turns.ends_unannounced(visit, _status) else None)


def _detach(work: Callable[[], None]) -> None:
    """Codex waits until a hook's pipes close, and may end its process group."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            nothing = os.open(os.devnull, os.O_RDWR)
            for stream in range(3):
                os.dup2(nothing, stream)
            work()
    finally:
        os._exit(0)


def _status(visit: Visit) -> str | None:
    with open(visit.event["transcript_path"], "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
        tail = file.read()
    # Text that merely quotes these has its quotes escaped.
    return "idle" if tail.rfind(b'"type":"task_complete"') > tail.rfind(b'"type":"task_started"') else None


def _wake(slate: Slate, lock: int | None) -> None:
    pause = _FIRST_PAUSE
    while lock is not None and waiter.await_mail(slate, peek=True, limit=1, budget=1000):
        os.close(lock)  # the turn may be over before the command is, and its end must be able to start a waiter
        if harness.run("codex", slate.pid, "queue", "--thread", slate.session, "--message", PROMPT) is not None:
            return
        time.sleep(pause)
        pause, lock = min(2 * pause, _LONGEST_PAUSE), slate.lock()
