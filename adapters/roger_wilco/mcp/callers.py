"""Which session a tool call is for. Each kind of client has its own way to tell."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import psutil

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_wilco import channel, environment, subagents
from roger_wilco.async_channel import Json
from roger_wilco.hooks.slate import Slate

_VARIABLE = "ROGER_WILCO_SESSION"


class Caller:
    budget: int | None = None
    """The most bytes of a result that reach the model uncut."""
    own: Json | None = None
    """The hello of a session that this server keeps on the board itself."""

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        raise NotImplementedError

    def explain(self, error: RogerError) -> RogerError:
        return error


class AnyClient(Caller):
    """One session, which is live while the server runs. It has no transcript, so it acknowledges by token."""

    def __init__(self, session: str | None, alias: str | None, workspace: str | None) -> None:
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


class Claude(Caller):
    """Its variable goes stale at /clear, but its hooks name the true session. They also hold back subagents."""

    budget = 24_000  # its limit is 25,000 tokens, and a token is at least a byte

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        return {"follow": [os.getppid()]}

    def explain(self, error: RogerError) -> RogerError:
        if error.code != "not_found":
            return error
        advice = "Ask the user to run `roger install claude`, to check that hooks are enabled, and to restart."
        return RogerError(error.code, f"Claude Code's hooks have not registered this session. {advice}")


class Codex(Caller):
    """One server may serve many threads, and each call names its own."""

    budget = 11_000

    def __init__(self, config: str | None) -> None:
        self._config = config

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        thread = meta.get("threadId")
        session = meta.get("sessionId") or thread  # a subagent's is its parent's
        if not isinstance(session, str) or "/" in session:
            raise RogerError("validation_failed", "The call names no Codex thread. For other clients, drop --harness.")
        if session != thread and (refusal := subagents.refusal(tool, arguments)):
            raise RogerError("illegal_move", refusal)
        if known := Slate(self._config, os.getppid(), session).read():
            return channel.without_news(known["hello"])
        # The user has not trusted the hooks yet. The tools work all the same, and mail is fetched.
        home = os.path.abspath(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex"))
        transcript = {"format": "codex", "path": os.path.join(home, "sessions")}
        return {"session": session, "harness": "codex", "transcript": transcript, "cwd": environment.launch()["cwd"]}


def _given_by_variable() -> str | None:
    """Only if the client set it for this server. If the client has it too, it may be the session that started that."""
    session = os.environ.get(_VARIABLE)
    with suppress(psutil.Error):
        if session and psutil.Process(os.getppid()).environ().get(_VARIABLE) != session:
            return session
    return None
