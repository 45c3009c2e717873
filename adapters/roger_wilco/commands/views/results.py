"""Finds the view of an operation's result, and applies it."""

from __future__ import annotations

from roger_contract import offline
from roger_wilco.commands.views import messages, phrases

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from roger_wilco.channel import Json

# Each has `VIEWS`, by operation. They are imported in turn, so that a send loads only the first.
_MODULES = ("messages", "attention", "claims", "tasks", "sessions", "rooms", "history", "workers")


def lines(operation: str, result: Json, *, for_person: bool) -> list[str]:
    """Format an operation's result. One with no view of its own is shown as a field a line."""
    shown = _view_of(operation)(result)
    if for_person:
        shown = [line for line in shown if not isinstance(line, messages.AgentAdvice)]
    if result.get("offline"):
        return [*shown, f"{offline.caveat(result.get('staleFor'), result.get('partial'))} `roger doctor` says why."]
    return shown


def _view_of(operation: str) -> Callable[[Json], list[str]]:
    for name in _MODULES:
        views: phrases.Views = __import__(f"{__package__}.{name}", fromlist=["VIEWS"]).VIEWS
        if operation in views:
            return views[operation]
    return phrases.facts
