"""Which view each operation's result has."""

from __future__ import annotations

from roger_contract import offline
from roger_wilco.commands.terminal import safe
from roger_wilco.commands.views import attention, claims, history, messages, phrases, rooms, sessions, tasks, workers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from roger_wilco.channel import Json

_VIEWS: dict[str, Callable[[Json], list[str]]] = {
    "address": sessions.address,
    **dict.fromkeys(("whoami", "identity", "rank", "archive", "find", "guard_cap"), sessions.identity),
    "board": sessions.board,
    "peers": sessions.peers,
    **dict.fromkeys(("send", "reply", "ping", "status", "cancel", "nudge", "file", "retry"), messages.status),
    "reassign": messages.status,
    "tasks": tasks.listed,
    "queues": lambda result: tasks.queues(result["queues"]) or ["No queues. `roger queue join NAME` starts one."],
    **dict.fromkeys(("queue_join", "queue_leave"), tasks.membership),
    "wait": messages.waited,
    "check": messages.agenda,
    "read": messages.message,
    "inbox": messages.page,
    "thread": messages.page,
    "log": lambda result: history.log(result) or ["No messages."],
    "search": history.hits,
    "file_all": lambda result: [f"Filed {result['filed']} messages."],
    "dismiss": attention.dismissed,
    "fetch": messages.leases,
    "ack": messages.acked,
    "claim": claims.claimed,
    "release": lambda result: [f"released {safe(key)}" for key in result["released"]] or ["You hold no claims."],
    "conflicts": claims.conflicts,
    "entity": phrases.entity,
    "spawn": workers.spawned,
    "peek": workers.peeked,
    "stop": workers.stopped,
    "rooms": rooms.listed,
    **dict.fromkeys(("room_create", "room_join", "room_leave", "room_set"), rooms.room),
    **dict.fromkeys(("room_link", "room_unlink"), rooms.room),
    **dict.fromkeys(("nostr_allow", "nostr_deny"), rooms.guests),
    "room_members": lambda result: [*rooms.room(result), "", *sessions.listed(result["members"])],
    "room_history": rooms.history,
    "react": lambda result: [safe(f"{emoji} {', '.join(names)}") for emoji, names in result["reactions"].items()],
    "guard_release": lambda result: [
        f"{result['released']} held messages went on.",
        *sessions.guards(result["lifted"]),
    ],
}


def lines(operation: str, result: Json, *, for_person: bool) -> list[str]:
    """Format an operation's result. One with no view of its own is shown as a field a line."""
    shown = _VIEWS.get(operation, phrases.facts)(result)
    if for_person:
        shown = [line for line in shown if not isinstance(line, messages.AgentAdvice)]
    if result.get("offline"):
        return [*shown, f"{offline.caveat(result.get('staleFor'), result.get('partial'))} `roger doctor` says why."]
    return shown
