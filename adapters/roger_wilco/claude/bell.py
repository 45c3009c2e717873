"""Wakes an idle Claude Code by changing a file that it watches. Its FileChanged hook then brings the mail.

A hook that waited for mail would hold up a headless run, and Claude Code stops such hooks after eight quick wakes.
"""

from __future__ import annotations

import os
import time

from roger_wilco.harnesses import KNOWN
from roger_wilco.hooks import server_start
from roger_wilco.hooks.state import HookState

SUFFIX = ".bell"

_OWN_RINGS, _SHARED_RINGS = 2, 3
_UNHEARD = "Roger-Wilco cannot wake this session. Run `roger install claude`, and start Claude Code again."


def own(state: HookState) -> str:
    """Return this process's bell, for a hook to name in `watchPaths`."""
    path = state.file("claude" + SUFFIX)
    os.close(os.open(path, os.O_CREAT, 0o600))
    return path


def shared() -> str:
    """Return the bell that the settings have every session watch. A hook of the user's can replace `watchPaths`."""
    return os.path.join(KNOWN["claude"].home(), "roger-wilco" + SUFFIX)


def ring(state: HookState, unanswered: int) -> bool:
    server_start.wait_for_tools(state)
    if unanswered == _OWN_RINGS + _SHARED_RINGS:
        state.update(fault=_UNHEARD)
    for path in [own(state), shared()] if unanswered >= _OWN_RINGS else [own(state)]:
        with open(path, "w") as file:
            file.write(str(time.time()))
    return False
