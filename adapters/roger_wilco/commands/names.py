"""Replaces the wire's addresses with names, which people know. In history, those are the names of its time."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json


def of(session: Json) -> str:
    return f"{session['alias']}@{session['workspace']}" if session.get("alias") else str(session.get("address"))


def in_place_of_addresses(result: Json) -> Json:
    """Put names in messages, statuses and the answers to sends."""
    if "names" in result:
        return _of_sent(result, result["names"])
    messages = [*result.get("messages", [result]), *(result[k] for k in ("question", "interruption") if k in result)]
    for message in messages:
        parts = (message, message.get("answer"), message.get("task"), *message.get("deliveries", []))
        for part in (part for part in parts if isinstance(part, dict)):  # elsewhere, `task` may be only an ID
            part |= {key: part[f"{key}Name"] for key in ("to", "owner") if f"{key}Name" in part}
    return result


def _of_sent(sent: Json, names: dict[str, str]) -> Json:
    """Return a copy of a send's answer, with these names for its addresses."""

    def named(part: Json, key: str) -> Json:
        return part | {key: names[part[key]]} if part.get(key) in names else part

    changes: Json = {key: [named(part, "to") for part in sent.get(key, [])] for key in ("refused", "cautions")}
    changes["sent"] = [names.get(address, address) for address in sent.get("sent", [])]
    return sent | changes | ({"task": named(sent["task"], "owner")} if "task" in sent else {})
