"""Claude Code as an MCP client."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import psutil

from roger_contract.errors import RogerError
from roger_wilco import environment
from roger_wilco.async_channel import Json
from roger_wilco.claude import server_start
from roger_wilco.hooks.state import HookState
from roger_wilco.mcp_client import McpClient

_BACKGROUND_SECONDS = 120  # then it moves a call to the background
_LIMITS = ("MCP_TOOL_TIMEOUT", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT", "CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS")


class Client(McpClient):
    """Its variable goes stale at /clear, but its hooks name the true session. They also hold back subagents."""

    budget = 24_000  # its limit is 25,000 tokens, and a token is at least a byte

    def __init__(self, config: str | None) -> None:
        super().__init__(config)
        milliseconds = (int(value) for name in _LIMITS if (value := os.environ.get(name, "")).isdecimal())
        self.timeout = min([_BACKGROUND_SECONDS, *(value / 1000 for value in milliseconds if value)])

    def find_process(self) -> int:
        return environment.nearest_setter(["CLAUDE_CODE_SESSION_ID"])[1]

    def note_tools_listed(self) -> None:
        with suppress(RogerError, OSError):  # with no config or no room, it must list them all the same
            server_start.mark_done(HookState(self.config, self.pid, ""))

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        # The nearer ones count too: one that resumes the session whose variable it inherited did not change it.
        ancestors = [process.pid for process in psutil.Process().parents()]
        return {"follow": ancestors[: ancestors.index(self.pid) + 1] if self.pid in ancestors else [self.pid]}

    def explain(self, error: RogerError) -> RogerError:
        if error.code != "not_found":
            return error
        advice = "If it is open in another process, use that. Otherwise, ask the user to run `roger doctor`."
        return RogerError(error.code, f"Claude Code's hooks have not registered this session. {advice}")
