"""Formats rooms and their history."""

from __future__ import annotations

from roger_wilco.commands.terminal import table
from roger_wilco.commands.views import messages
from roger_wilco.commands.views.phrases import ago, facts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json


def room(result: Json) -> list[str]:
    settings = " ".join(
        f"{k}={v if isinstance(v, str) else 'on' if v else 'off'}" for k, v in result["settings"].items()
    )
    members = f"{result['memberCount']}, {'with' if result['joined'] else 'without'} you"
    return facts({"room": result["room"], "topic": result.get("topic"), "members": members, "settings": settings})


def listed(result: Json) -> list[str]:
    rows = [
        [
            r["room"],
            r["memberCount"],
            "yes" if r["joined"] else None,
            r.get("lastPostAt") and ago(r["lastPostAt"]),
            r.get("topic"),
        ]
        for r in result["rooms"]
    ]
    return table(["ROOM", "MEMBERS", "JOINED", "LAST POST", "TOPIC"], rows) if rows else ["No rooms."]


def history(result: Json) -> list[str]:
    earlier = [f"There is more: add --before {result['earlier']}"] if "earlier" in result else []
    return earlier + messages.page({"messages": result["messages"]})
