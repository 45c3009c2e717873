"""The contract's operations and tools as plain JSON, for code that cannot afford to import their models."""

from __future__ import annotations

import json
import os
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

OPERATIONS_PATH = os.path.join(os.path.dirname(__file__), "operations.json")
TOOLS_PATH = os.path.join(os.path.dirname(__file__), "tools.json")


@cache
def load() -> dict[str, Json]:
    with open(OPERATIONS_PATH, "rb") as file:
        operations: dict[str, Json] = json.load(file)
    return operations


def tools() -> list[Json]:
    """Return the agent tools, as MCP lists them: each has a name, a description and an inputSchema."""
    with open(TOOLS_PATH, "rb") as file:
        listed: list[Json] = json.load(file)
    return listed
