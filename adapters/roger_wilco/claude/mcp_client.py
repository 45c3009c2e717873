"""Claude Code as an MCP client."""

import os

from roger_wilco import environment
from roger_wilco.hooks.declaration import Declaration
from roger_wilco.mcp_client import HookedClient

_LIMITS = ("MCP_TOOL_TIMEOUT", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT", "CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS")


class Client(HookedClient):
    def __init__(self, config: str | None, declared: Declaration) -> None:
        super().__init__(config, declared)
        milliseconds = (int(value) for name in _LIMITS if (value := os.environ.get(name, "")).isdecimal())
        self.timeout = min([self.timeout, *(value / 1000 for value in milliseconds if value)])

    def find_process(self) -> int:
        return environment.nearest_setter(["CLAUDE_CODE_SESSION_ID"])[1]
