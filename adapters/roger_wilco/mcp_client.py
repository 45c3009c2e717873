"""What the MCP server must know of its client. A harness that differs has a `Client` in its own `mcp_client`."""

import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import psutil

from roger_contract.errors import RogerError
from roger_wilco.async_channel import Json
from roger_wilco.hooks import server_start
from roger_wilco.hooks.declaration import Declaration
from roger_wilco.hooks.state import HookState


class McpClient:
    budget: int | None = None
    """The most bytes of a result that reach the model uncut."""
    timeout: float = 60
    """The seconds after which it gives up on a call, or lets the model go on without the result."""
    marks_errors = True
    """Whether a failed call's result has `isError`. Its text says so either way."""
    own: Json | None = None
    """The hello of a session that the server keeps on the board itself."""

    def __init__(self, config: str | None) -> None:
        self.config = config
        self.pid = self.find_process()

    def find_process(self) -> int:
        """Return the client's process. A wrapper may stand between it and the server."""
        return os.getppid()

    def prepare_to_stop(self) -> None:
        """Have the server end without delay when this client stops it. It has nothing to save."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def begin(self) -> None:
        """Do what the server's start calls for, while it has no threads yet."""

    def note_tools_listed(self) -> None:
        """Do what has had to wait until the client knows the tools."""

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        """Return the hello of the session that a call is for."""
        raise NotImplementedError

    def explain(self, error: RogerError) -> RogerError:
        return error


class HookedClient(McpClient):
    """A harness whose hooks name its session, and hold back its subagents. Its own variable goes stale at /clear."""

    session = ""
    """The one session that this server is for, if it has a server for each."""

    def __init__(self, config: str | None, declared: Declaration) -> None:
        super().__init__(config)
        self.budget, self.timeout, self._title = declared.result_bytes, declared.call_seconds, declared.title
        self.marks_errors = not declared.quotes_errors

    def note_tools_listed(self) -> None:
        with suppress(RogerError, OSError):  # with no config or no room, it must list them all the same
            server_start.mark_done(HookState(self.config, self.pid, self.session))

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        # The nearer ones count too: one that resumes the session whose variable it inherited did not change it.
        ancestors = [process.pid for process in psutil.Process().parents()]
        return {"follow": ancestors[: ancestors.index(self.pid) + 1] if self.pid in ancestors else [self.pid]}

    def explain(self, error: RogerError) -> RogerError:
        if error.code != "not_found":
            return error
        advice = "If it is open in another process, use that. Otherwise, ask the user to run `roger doctor`."
        return RogerError(error.code, f"{self._title}'s hooks have not registered this session. {advice}")
