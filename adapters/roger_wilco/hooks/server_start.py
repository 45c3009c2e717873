"""Holds back a new session's first wake until the MCP server has listed its tools.

A harness takes a turn while its servers still start. A session that mail awaits, such as a new worker, would be
shown a task and have no tool to answer with.
"""

from __future__ import annotations

import os
import time

from roger_wilco.hooks.state import HookState

_MARKER = "server.tools"
_START_SECONDS = 30  # after which Claude Code gives up on a server
_STEP_SECONDS = 0.1


def mark_done(state: HookState) -> None:
    """Record that the tools are listed: for one session, or for the whole process if the state names none."""
    os.close(os.open(state.file(state.session + _MARKER), os.O_CREAT, 0o600))


def wait_for_tools(state: HookState) -> None:
    """Return once the tools are listed, or no server is about to list them."""
    markers = (state.file(_MARKER), state.file(state.session + _MARKER))
    while not any(map(os.path.exists, markers)) and _is_starting(state.pid):
        time.sleep(_STEP_SECONDS)


def _is_starting(harness: int) -> bool:
    import psutil

    try:
        children = psutil.Process(harness).children()
        described = [child.as_dict(["cmdline", "create_time"]) for child in children]
    except psutil.NoSuchProcess:  # a child that has just exited is no reason to give up
        return psutil.pid_exists(harness)
    return any(
        "mcp --harness " in " ".join(child["cmdline"] or ()) and time.time() - child["create_time"] < _START_SECONDS
        for child in described
    )
