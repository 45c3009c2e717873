"""Which session a tool call from Codex is for."""

import os
from collections.abc import Mapping
from typing import Any

from roger_contract.errors import RogerError
from roger_wilco import callers, channel, environment, harnesses, subagents
from roger_wilco.async_channel import Json
from roger_wilco.hooks.slate import Slate


class Caller(callers.Caller):
    """One server may serve many threads, and each call names its own."""

    budget = 11_000

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        thread = meta.get("threadId")
        session = meta.get("sessionId") or thread  # a subagent's is its parent's
        if not isinstance(session, str) or "/" in session:
            raise RogerError("validation_failed", "The call names no Codex thread. For other clients, drop --harness.")
        if session != thread and (refusal := subagents.refusal(tool, arguments)):
            raise RogerError("illegal_move", refusal)
        if known := Slate(self.config, os.getppid(), session).read():
            return channel.hello_for_reconnect(known["hello"])
        # The user has not trusted the hooks yet. The tools work all the same, and mail is fetched.
        transcript = {"format": "codex", "path": harnesses.KNOWN["codex"].transcripts()}
        return {"session": session, "harness": "codex", "transcript": transcript, "cwd": environment.launch()["cwd"]}
