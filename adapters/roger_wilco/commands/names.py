"""Replaces the wire's addresses with names, which people know. In history, those are the names of its time."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json


def of(session: Json) -> str:
    return f"{session['alias']}@{session['workspace']}" if session.get("alias") else str(session.get("address"))


def in_place_of_addresses(result: Json) -> Json:
    """Put names in messages and statuses."""
    messages = [*result.get("messages", [result]), *(result[k] for k in ("question", "interruption") if k in result)]
    for message in messages:
        parts = (message, message.get("answer"), message.get("task"), *message.get("deliveries", []))
        for part in (part for part in parts if isinstance(part, dict)):  # elsewhere, `task` may be only an ID
            part |= {key: part[f"{key}Name"] for key in ("to", "owner") if f"{key}Name" in part}
    return result
