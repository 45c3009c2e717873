"""Codex as an MCP client."""

import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from roger_contract.errors import RogerError
from roger_wilco import channel, environment, harnesses, subagents
from roger_wilco.async_channel import Json
from roger_wilco.codex import launch
from roger_wilco.hooks.state import HookState
from roger_wilco.mcp_client import HookedClient


class Client(HookedClient):
    """One server may serve many threads, and each call names its own."""

    def find_process(self) -> int:
        return launch.ancestor()

    def prepare_to_stop(self) -> None:
        """Join Codex's process group, and end when the input does.

        At its exit, Codex waits 2 s for a server's own group to empty, which it cannot until Codex reaps the server.
        """
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # a Ctrl-C in its terminal is not meant for us
        with suppress(OSError):  # a wrapper has started another session
            os.setpgid(0, os.getpgid(self.pid))

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        thread = meta.get("threadId")
        session = meta.get("sessionId") or thread  # a subagent's is its parent's
        if not isinstance(session, str) or "/" in session:
            raise RogerError("validation_failed", "The call names no Codex thread. For other clients, drop --harness.")
        if session != thread and (refusal := subagents.refusal(tool, arguments)):
            raise RogerError("illegal_move", refusal)
        if hello := HookState(self.config, self.pid, session).read().get("hello"):
            return channel.hello_for_reconnect(hello)
        # The user has not trusted the hooks yet. The tools work all the same, and mail is fetched.
        transcript = {"format": "codex", "path": harnesses.KNOWN["codex"].transcripts()}
        return {"session": session, "harness": "codex", "transcript": transcript, "cwd": environment.launch()["cwd"]}

    def explain(self, error: RogerError) -> RogerError:
        return error  # it needs no hook to be known
