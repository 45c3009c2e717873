"""Which session a tool call from Claude Code is for."""

import os
from collections.abc import Mapping
from typing import Any

from roger_contract.errors import RogerError
from roger_wilco import callers
from roger_wilco.async_channel import Json


class Caller(callers.Caller):
    """Its variable goes stale at /clear, but its hooks name the true session. They also hold back subagents."""

    budget = 24_000  # its limit is 25,000 tokens, and a token is at least a byte

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        return {"follow": [os.getppid()]}

    def explain(self, error: RogerError) -> RogerError:
        if error.code != "not_found":
            return error
        advice = "Ask the user to run `roger install claude`, to check that hooks are enabled, and to restart."
        return RogerError(error.code, f"Claude Code's hooks have not registered this session. {advice}")
