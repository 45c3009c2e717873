"""An MCP client that has no adapter of its own."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import psutil

from roger_contract import ids, wire
from roger_contract.models.local import Hello
from roger_wilco import environment
from roger_wilco.async_channel import Json
from roger_wilco.mcp_client import McpClient

_VARIABLE = "ROGER_WILCO_SESSION"


class PlainClient(McpClient):
    """One session, which is live while the server runs. It has no transcript, so it acknowledges by token."""

    def __init__(self, config: str | None, session: str | None, alias: str | None, workspace: str | None) -> None:
        super().__init__(config)
        session = session or _given_by_variable(self.pid)
        self.own = self._hello = environment.launch() | {
            "session": session or ids.mint(),
            "harness": "mcp",
            "pid": os.getpid(),
        }
        self._hello |= {key: value for key, value in (("alias", alias), ("workspace", workspace)) if value}
        # With neither, nobody could resume or succeed it, so its claims are freed when it exits.
        self._hello["ephemeral"] = not (session or self._hello["alias"])
        wire.parse(Hello, self._hello)  # a bad name is reported at once

    def find_process(self) -> int:
        return next((process.pid for process in psutil.Process().parents() if not _shares_input(process.pid)), 1)

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        return self._hello


def _given_by_variable(client: int) -> str | None:
    """Return the session that the client set for this server. One that it inherited may be of whoever started it."""
    session = os.environ.get(_VARIABLE)
    with suppress(psutil.Error):
        # macOS shows no variables for its own programs, such as a shell that wraps the server.
        ancestors = [process := psutil.Process(client), *process.parents()]
        inherited = next(filter(None, (ancestor.environ() for ancestor in ancestors)), None)
        if session and inherited and inherited.get(_VARIABLE) != session:
            return session
    return None


def _shares_input(pid: int) -> bool:
    """Return whether a process has our standard input, as a wrapper does. Only Linux can say."""
    try:
        return os.path.samestat(os.stat(f"/proc/{pid}/fd/0"), os.fstat(0))
    except OSError:
        return False
