"""Which session a tool call is for. Each kind of MCP client has its own way to tell, in its package's `caller`."""

from collections.abc import Mapping
from typing import Any

from roger_contract.errors import RogerError
from roger_wilco.async_channel import Json


class Caller:
    budget: int | None = None
    """The most bytes of a result that reach the model uncut."""
    own: Json | None = None
    """The hello of a session that the server keeps on the board itself."""

    def __init__(self, config: str | None) -> None:
        self.config = config

    def hello(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        raise NotImplementedError

    def explain(self, error: RogerError) -> RogerError:
        return error
