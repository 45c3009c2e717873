"""Works out how long a request asks to block, which every timeout on its way must allow for."""

from __future__ import annotations

from roger_contract import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEFAULT_WAIT = 10 * limits.MINUTE


def of_request(request: object) -> float:
    """Return a request's `timeout`, which bounds all that it waits for, or else the sum of its waits."""
    return getattr(request, "timeout", getattr(request, "wait", 0) + getattr(request, "await_recipient", 0))


def of_params(params: dict[str, Any]) -> float:
    """Return the same for a request that is still JSON, and has not been checked."""
    if isinstance(arguments := params.get("arguments"), dict):
        return of_tool(params.get("name"), arguments)
    total: float = 0
    for name in ("wait", "timeout", "awaitRecipient"):
        if (seconds := params.get(name)) and isinstance(seconds, int | float) and seconds > 0:
            total += min(seconds, limits.LONGEST_WAIT)
    return total


def of_tool(name: object, arguments: dict[str, Any]) -> float:
    return of_params(arguments | {"arguments": None}) or (DEFAULT_WAIT if name == "roger_wait" else 0)
