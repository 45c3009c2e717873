"""Replaces the wire's addresses with the names that the board shows, which people know."""

from __future__ import annotations

from roger_contract.errors import RogerError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Channel, Json

_MAX_LOOKUPS = 50  # each is a call, and a broadcast may have thousands of recipients


def of(session: Json) -> str:
    return f"{session['alias']}@{session['workspace']}" if session.get("alias") else str(session.get("address"))


def in_place_of_addresses(channel: Channel, result: Json) -> Json:
    """Put names in messages and statuses. The answer to a send is left alone, so that it costs no second call."""
    if result.get("offline") or not result.keys() & {"messages", "deliveries", "fromAddress"}:
        return result
    messages = [*result.get("messages", [result]), *(result[k] for k in ("question", "interruption") if k in result)]
    parts = [p for w in messages for p in (w, w.get("answer"), w.get("task"), *w.get("deliveries", [])) if p]
    places = [(part, key) for part in parts for key in ("to", "owner") if ":" in part.get(key, "")]
    known = _look_up(channel, list(dict.fromkeys(part[key] for part, key in places))[:_MAX_LOOKUPS])
    for part, key in places:
        part[key] = known.get(part[key], part[key])
    return result


def _look_up(channel: Channel, addresses: list[str]) -> dict[str, str]:
    """Map addresses to names, by the address in each answer: a cleared session's name belongs to its successor."""
    found = []
    for address in addresses:
        try:
            found.append(channel.call("find", {"who": address}))
        except RogerError as error:
            if error.transient:
                break
    return {session["address"]: of(session) for session in found}
