"""Formats rooms and their history."""

from __future__ import annotations

from roger_wilco.commands.terminal import safe, table
from roger_wilco.commands.views import messages, sessions
from roger_wilco.commands.views.phrases import ago, facts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json
    from roger_wilco.commands.views.phrases import Views


def room(result: Json) -> list[str]:
    settings = " ".join(
        f"{k}={v if isinstance(v, str) else 'on' if v else 'off'}" for k, v in result["settings"].items()
    )
    members = f"{result['memberCount']}, {'with' if result['joined'] else 'without'} you"
    shown = {"room": result["room"], "topic": result.get("topic"), "members": members, "settings": settings}
    if not (link := result.get("link")):
        return facts(shown)
    bridge = link.get("problem") or f"on the host {link['bridge']}"
    shown |= {"nostr": f"the group {link['group']} on {link['relay']}", "bridge": bridge}
    return [*facts(shown), safe(link["warning"])]


def listed(result: Json) -> list[str]:
    rows = [
        [
            r["room"],
            r["memberCount"],
            "yes" if r["joined"] else None,
            r.get("lastPostAt") and ago(r["lastPostAt"]),
            r["link"]["relay"] if "link" in r else None,
            r.get("topic"),
        ]
        for r in result["rooms"]
    ]
    header = ["ROOM", "MEMBERS", "JOINED", "LAST POST", "RELAY", "TOPIC"]
    return table(header, rows, ("RELAY",)) if rows else ["No rooms."]


def history(result: Json) -> list[str]:
    earlier = [f"There is more: add --before {result['earlier']}"] if "earlier" in result else []
    return earlier + messages.page({"messages": result["messages"]})


VIEWS: Views = {
    "rooms": listed,
    **dict.fromkeys(("room_create", "room_join", "room_leave", "room_set", "room_link", "room_unlink"), room),
    "room_members": lambda result: [*room(result), "", *sessions.listed(result["members"])],
    "room_history": history,
    "react": lambda result: [safe(f"{emoji} {', '.join(names)}") for emoji, names in result["reactions"].items()],
}
