"""Watching a turn for the changes that fire no hook: Esc, and the user's answer to a permission prompt.

Without this, a session whose turn was interrupted would count as working, and never be woken.
"""

from __future__ import annotations

import json
import os
import time

from roger_wilco.hooks import harness
from roger_wilco.hooks.slate import is_running
from roger_wilco.hooks.visit import Visit

_LOOK_SECONDS = 15  # a look costs a fifth of a second, and most turns are over before the first
_GRACE_SECONDS = 5  # whoever has just pressed Esc gets to speak first
_STEP_SECONDS = 1  # how long this outlives a turn, or the harness


def was_interrupted(visit: Visit) -> bool:
    """Returns when the turn is over, or at once if an earlier prompt's hook is still watching."""
    if (lock := visit.slate.lock("turn")) is None:
        return False
    try:
        looked_idle = False
        while _goes_on(visit, _GRACE_SECONDS if looked_idle else _LOOK_SECONDS):
            before, status = visit.slate.read(), _status(visit.slate.pid)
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


def _status(pid: int) -> str | None:
    try:
        sessions = json.loads(harness.run("claude", pid, "agents", "--json") or "[]")
    except ValueError:
        return None
    return next((session.get("status") for session in sessions if session.get("pid") == pid), None)
