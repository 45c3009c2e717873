"""Wakes a session through `extension.mjs`, which watches a file in the session's folder."""

from __future__ import annotations

import os

from roger_wilco.copilot import session_files
from roger_wilco.hooks.state import HookState, is_running

_BELL = "roger-wilco.bell"
_HEARING_SECONDS = 10


def is_listening(state: HookState) -> bool:
    """Return whether the extension runs. A bell may be left from an earlier run."""
    try:
        with open(session_files.path(state.session, _BELL)) as file:
            harness, extension = map(int, file.read().split())
    except (OSError, ValueError):
        return False
    return harness == state.pid and is_running(extension)


def ring(state: HookState) -> bool:
    """Return whether a turn has begun."""
    prompted = state.read().get("prompted")
    os.utime(session_files.path(state.session, _BELL))
    return not state.holds_for(_HEARING_SECONDS, lambda known: known.get("prompted") == prompted)
