"""Waking an idle Codex with `codex queue`.

Only a fixed line is queued, and the hook for that prompt brings the mail. Codex's queue cannot take a message back,
keeps it through Esc, and would give a body the standing of the user's own words.
"""

from __future__ import annotations

import os
import time

from roger_wilco.hooks import harness, waiter
from roger_wilco.hooks.slate import Slate

PROMPT = "Roger-Wilco: you have mail."

_FIRST_PAUSE, _LONGEST_PAUSE = 1, 300


def start(slate: Slate) -> None:
    """Leave a waiter behind, unless the session has one. Codex has no hook that could wait in the background."""
    if (lock := slate.lock()) is None:
        return
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            nothing = os.open(os.devnull, os.O_RDWR)
            for stream in range(3):  # Codex waits until the hook's pipes close
                os.dup2(nothing, stream)
            _wake(slate, lock)
    finally:
        os._exit(0)


def _wake(slate: Slate, lock: int | None) -> None:
    pause = _FIRST_PAUSE
    while lock is not None and waiter.await_mail(slate, peek=True, limit=1, budget=1000):
        os.close(lock)  # the turn may be over before the command is, and its end must be able to start a waiter
        if harness.run("codex", slate.pid, "queue", "--thread", slate.session, "--message", PROMPT) is not None:
            return
        time.sleep(pause)
        pause, lock = min(2 * pause, _LONGEST_PAUSE), slate.lock()
