"""The answers to a hook that Claude Code and Codex both take."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json


def specific(event: Json, **fields: object) -> Json | None:
    """Return an answer with those of the fields that are not empty, or None if all are."""
    given = {name: value for name, value in fields.items() if value}
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **given}} if given else None


def context(event: Json, text: str) -> Json | None:
    """Put text before the model."""
    return specific(event, additionalContext=text)


def denial(event: Json, reason: str | None) -> Json | None:
    """Stop a tool call. Without a reason it says nothing, so that the user's own permissions decide."""
    return specific(event, permissionDecision=reason and "deny", permissionDecisionReason=reason)
