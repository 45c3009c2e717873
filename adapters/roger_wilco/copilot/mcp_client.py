"""GitHub Copilot CLI as an MCP client."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from roger_contract.session_variables import BY_HARNESS
from roger_wilco import channel
from roger_wilco.async_channel import Json
from roger_wilco.copilot import events
from roger_wilco.hooks import background
from roger_wilco.hooks.state import HookState
from roger_wilco.mcp_client import HookedClient


class Client(HookedClient):
    """It starts a server for each session, as soon as that opens. Its first hook comes only with a prompt."""

    def begin(self) -> None:
        self.session = os.environ.get(BY_HARNESS["copilot"], "")
        if self.session:
            announce = partial(events.announce, self.pid, self.session, self.config)
            os.waitpid(background.detach(lambda: background.detach(announce)), 0)  # twice, to leave no zombie

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        known = HookState(self.config, self.pid, self.session).read()
        return channel.hello_for_reconnect(known["hello"]) if "hello" in known else super().hello(tool, arguments, meta)
