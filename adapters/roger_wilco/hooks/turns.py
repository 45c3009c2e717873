"""Watching a turn for the changes that fire no hook, such as Esc in Claude Code or a failed request in Codex.

Without this, a session whose turn ended that way would count as working, and never be woken.
"""

from __future__ import annotations

import os
import time

from roger_wilco.hooks.slate import is_running
from roger_wilco.hooks.visit import Visit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_LOOK_SECONDS = 15  # a look can cost a fifth of a second, and most turns are over before the first
_GRACE_SECONDS = 5  # whoever has just pressed Esc gets to speak first
_STEP_SECONDS = 1  # how long this outlives a turn, or the harness


def ends_unannounced(visit: Visit, look: Callable[[Visit], str | None]) -> bool:
    """Returns when the turn is over, or at once if it has a watcher. `look` says idle, busy or anything else."""
    if (lock := visit.slate.lock("turn")) is None:
        return False
    try:
        looked_idle = False
        while _goes_on(visit, _GRACE_SECONDS if looked_idle else _LOOK_SECONDS):
            before, status = visit.slate.read(), look(visit)
            if status == "idle" and looked_idle and visit.correct(before, "idle"):
                return True
            if status == "busy" and visit.slate.activity() == "waiting":
                visit.correct(before, "working")
            looked_idle = status == "idle"
        return False
    finally:
        os.close(lock)


def _goes_on(visit: Visit, seconds: int) -> bool:
    for _ in range(seconds // _STEP_SECONDS):
        time.sleep(_STEP_SECONDS)
        if visit.slate.activity() in (None, "idle") or not is_running(visit.slate.pid):
            return False
    return True
