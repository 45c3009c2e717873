"""The session of an MCP client that has no adapter of its own."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import psutil

from roger_contract import ids
from roger_wilco import callers, environment
from roger_wilco.async_channel import Json

_VARIABLE = "ROGER_WILCO_SESSION"


class Caller(callers.Caller):
    """One session, which is live while the server runs. It has no transcript, so it acknowledges by token."""

    def __init__(self, config: str | None, session: str | None, alias: str | None, workspace: str | None) -> None:
        super().__init__(config)
        session = session or _given_by_variable()
        self.own = self._hello = environment.launch() | {
            "session": session or ids.mint(),
            "harness": "mcp",
            "pid": os.getpid(),
            "ephemeral": not session,  # nobody could resume it, so its alias and claims are freed when it exits
        }
        self._hello |= {key: value for key, value in (("alias", alias), ("workspace", workspace)) if value}

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        return self._hello


def _given_by_variable() -> str | None:
    """Only if the client set it for this server. If the client has it too, it may be the session that started that."""
    session = os.environ.get(_VARIABLE)
    with suppress(psutil.Error):
        if session and psutil.Process(os.getppid()).environ().get(_VARIABLE) != session:
            return session
    return None
