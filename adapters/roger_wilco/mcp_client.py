"""What the MCP server must know of its client. Each harness has a subclass, in its own `mcp_client`."""

import os
import signal
from collections.abc import Mapping
from typing import Any

from roger_contract.errors import RogerError
from roger_wilco.async_channel import Json


class McpClient:
    budget: int | None = None
    """The most bytes of a result that reach the model uncut."""
    timeout: float = 60
    """The seconds after which it gives up on a call, or lets the model go on without the result."""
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

    def note_tools_listed(self) -> None:
        """Do what has had to wait until the client knows the tools."""

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        """Return the hello of the session that a call is for."""
        raise NotImplementedError

    def explain(self, error: RogerError) -> RogerError:
        return error
