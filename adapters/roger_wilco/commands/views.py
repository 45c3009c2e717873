"""Results, for people."""

from __future__ import annotations

import json
import time

from roger_contract import durations, ids, signals
from roger_wilco.commands import names
from roger_wilco.commands.terminal import quoted, safe, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from roger_wilco.channel import Json

_MEANINGS = {
    "queued": "the coordinator cannot take it yet, so it waits in this host's outbox",
    "held": "a guard keeps it back",
    "accepted": "the coordinator has it",
    "received": "the recipient's host has it",
    "transcript": "it is in the recipient's transcript",
    "token": "the recipient acknowledged it",
}
_PRESENCE = {"waiting": "waiting for a person", "unreachable": "host unreachable"}


def _since(moment: str) -> float:
    from datetime import datetime  # `send` shows no time, and should not pay for this

    return time.time() - datetime.fromisoformat(moment).timestamp()


def _ago(moment: str) -> str:
    return durations.rough(_since(moment)) + " ago"


def _within(moment: str) -> str:
    return "in " + durations.rough(-_since(moment)) if _since(moment) < 0 else _ago(moment)


def _presence(session: Json) -> str:
    return str(_PRESENCE.get(session["presence"], session["presence"]))


def _rank(session: Json) -> object:
    return "fleet" if session.get("rank") == 1 else session.get("rank")


def _wakes(session: Json) -> object:
    return f"{session['wakes']} of {session['wakeCap']}" if "wakeCap" in session else session["wakes"] or None


def _facts(facts: dict[str, object]) -> list[str]:
    return [f"{name:<15}{safe(value)}" for name, value in facts.items() if value]


def _entities(result: Json) -> list[str]:
    return [f"[[{entity['type']}:{safe(entity['label'])}]]  {entity['id']}" for entity in result.get("entities", [])]


def address(result: Json) -> list[str]:
    offline = None if result["online"] else "unreachable"
    return _facts({key: result.get(key) for key in ("address", "alias", "workspace")} | {"coordinator": offline})


def identity(result: Json) -> list[str]:
    lines = _facts(
        {
            "address": result["address"],
            "alias": names.of(result),
            "former aliases": ", ".join(result.get("formerAliases", [])),
            "display name": result.get("displayName"),
            "kind": f"{result['kind']}, which acknowledges by {result['evidence']}",
            "rank": _rank(result),
            "wakes an hour": "wakeCap" in result and _wakes(result),
            "visibility": result["visibility"],
            "standing": result["standing"] != "active" and result["standing"],
        }
    )
    if took := result.get("took"):
        mail = f"Its {took['waiting']} waiting messages stay with it, and their senders are told."
        lines.append(f"Took the alias from {took['address']}. {mail if took['waiting'] else 'No mail was waiting.'}")
    return lines + _entities(result)


def _sessions(sessions: list[Json]) -> list[str]:
    def status(s: Json) -> str:
        shown = _presence(s) + ("" if s["live"] else f", seen {_ago(s['lastSeenAt'])}")
        return f"{shown}, archived" if s["standing"] == "archived" else shown

    rows = [
        [
            *(names.of(s), s.get("displayName"), _rank(s), s.get("harness", s["kind"]), status(s)),
            *(s["undelivered"] or None, _wakes(s), s["host"], s.get("folder"), s.get("branch"), s["address"]),
        ]
        for s in sessions
    ]
    header = ["SESSION", "NAME", "RANK", "KIND", "STATUS", "MAIL", "WAKES/H", "HOST", "FOLDER", "BRANCH", "ADDRESS"]
    spare = ("ADDRESS", "KIND", "WAKES/H", "FOLDER", "RANK", "BRANCH", "NAME", "HOST")
    return table(header, rows, spare) if rows else ["No sessions."]


def _if_no_agent(result: Json, advice: str) -> list[str]:
    return [advice] if all(session["kind"] == "person" for session in result["sessions"]) else []


def _claims(claims: list[Json]) -> list[str]:
    rows = [
        [c["key"], c.get("workspace"), c["ownerAlias"], _within(c["expiresAt"]), c["fence"], c.get("note")]
        for c in claims
    ]
    return (
        table(["CLAIM", "WORKSPACE", "HOLDER", "EXPIRES", "FENCE", "NOTE"], rows, ("FENCE", "WORKSPACE", "NOTE"))
        if rows
        else ["No claims."]
    )


def _claimed(result: Json) -> list[str]:
    lines = _claims(result["claims"]) + [
        f"You held {safe(key)} already, so it is renewed." for key in result["renewed"]
    ]
    if result["renewed"] and ":script." in result["claims"][0]["owner"]:
        lines.append("Runs of one script are one holder. To keep them apart, give each its own --session.")
    return lines + _entities(result)


def _task(task: Json) -> str:
    progress = f"; progress: {safe(task['progress'])}" if task.get("progress") else ""
    deadline = f"; due {_within(task['deadline'])}" if task.get("deadline") else ""
    return f"  task {task['state']}, with {task['owner']}{deadline}{progress}"


def status(result: Json) -> list[str]:
    state, deliveries = result["state"], result.get("deliveries", [])
    meaning = (state != "held" and result.get("reason")) or _MEANINGS.get(result.get("evidence") or state)
    lines = [f"{result['id']} {state}" + (f": {safe(meaning)}" if meaning else "")]
    lines += [f"  Not delivered yet: {safe(result['why'])}"] if "why" in result else []
    lines += ["  It was sent before, so nothing new went out."] if result.get("repeat") else []
    lines += [f"  sent to {to}" for to in result.get("sent", [])]
    lines += [f"  refused for {r['to']}: {r['code']}" for r in result.get("refused", [])]
    lines += [
        safe(f"  {c['to']}: {c['message']}" if "to" in c else f"  {c['message']}") for c in result.get("cautions", [])
    ]
    for d in deliveries:
        details = "".join(f", {key} {safe(d[key])}" for key in ("evidence", "doorbell") if key in d)
        lines.append(f"  {d['to']} {d['state']}{details}")
    lines += [_task(result["task"])] if "task" in result else []
    return lines + (message(result["answer"]) if "answer" in result else [])


def _heading(m: Json) -> str:
    marks = [m.get("type"), m.get("move"), m.get("taskState") and f"task {m['taskState']}", m["state"]]
    marks += [m["priority"] != "normal" and m["priority"], m.get("re") and f"re {ids.short(m['re'])}"]
    to, when = m.get("room") or m.get("broadcastAddress", m["to"]), _ago(m["sentAt"])
    return safe(f"{ids.short(m['id'])}  {m['fromAddress']} -> {to}  {when}  [{', '.join(filter(None, marks))}]")


def message(m: Json) -> list[str]:
    lines = [_heading(m)]
    if m["subject"] and not m["body"].lstrip().startswith(m["subject"].removesuffix("…")):
        lines.append(f"  subject: {safe(m['subject'])}")
    lines += [f"  {key}: {safe(json.dumps(m[key], ensure_ascii=False))}" for key in ("task", "data") if m.get(key)]
    lines += [safe(f"  {emoji} {', '.join(who)}") for emoji, who in m.get("reactions", {}).items()]
    lines += (
        [f"  {advice}"] if (advice := signals.guidance(m.get("signal"), from_person=m["fromKind"] == "person")) else []
    )
    return lines + (quoted(m["body"]) if m["body"] else [])


def headings(result: Json) -> list[str]:
    return [f"{_heading(m)}  {safe(m['subject'])}" for m in result["messages"]]


def _messages(result: Json) -> list[str]:
    lines = [line for m in result["messages"] for line in message(m)] or ["No messages."]
    lines += [f"There is more: add --after {result['next']}"] if "next" in result else []
    return lines + (["The coordinator is unreachable: this is the host's own copy."] if "offline" in result else [])


def _agenda(result: Json) -> list[str]:
    lines = []
    for title, other, items in (("NEEDS ME", "FROM", result["needsMe"]), ("WAITING FOR", "WITH", result["waitingFor"])):
        rows = [
            [
                *(i["shortId"], i["peer"], _presence(i), durations.rough(i["age"])),
                i["status"] + ("" if other == "FROM" or i["state"] == "delivered" else f", only {i['state']}"),
                *(i.get("deadline") and _within(i["deadline"]), i["subject"], i.get("progress")),
            ]
            for i in items
        ]
        lines += (
            [
                *table(
                    [title, other, "WHO IS", "AGE", "STATUS", "DUE", "SUBJECT", "PROGRESS"],
                    rows,
                    ("DUE", "PROGRESS", "WHO IS"),
                ),
                "",
            ]
            if rows
            else []
        )
    lines += ["There is more than is shown."] if result["more"] else []
    lines += [] if result["needsMe"] else ["Nothing needs you."]
    return lines + (_claims(result["claims"]) if result["claims"] else [])


def waited(result: Json) -> list[str]:
    lines = [line for m in result["messages"] for line in status(m)]
    if "question" in result:
        lines += ["Stopped waiting, because the other side is waiting for your answer to this:"]
        lines += message(result["question"])
    again = " ".join(ids.short(m["id"]) for m in result["messages"])
    return lines + ([f"Timed out. `roger wait {again}` waits again."] if result["outcome"] == "timeout" else [])


def _guards(guards: list[Json]) -> list[str]:
    rows = [
        [
            *(g["guard"], ", ".join(g["sessions"]), g.get("room"), g["held"] or None, g.get("refused")),
            _within(g["until"]) if "until" in g else "when released" if g["guard"] == "loop" else None,
        ]
        for g in guards
    ]
    return ["", *table(["GUARD", "SESSIONS", "ROOM", "HELD", "REFUSED", "ENDS"], rows)] if rows else []


def _room(room: Json) -> list[str]:
    settings = " ".join(f"{k}={v if isinstance(v, str) else 'on' if v else 'off'}" for k, v in room["settings"].items())
    members = f"{room['memberCount']}, {'with' if room['joined'] else 'without'} you"
    return _facts({"room": room["room"], "topic": room.get("topic"), "members": members, "settings": settings})


def _rooms(result: Json) -> list[str]:
    rows = [
        [
            r["room"],
            r["memberCount"],
            "yes" if r["joined"] else None,
            r.get("lastPostAt") and _ago(r["lastPostAt"]),
            r.get("topic"),
        ]
        for r in result["rooms"]
    ]
    return table(["ROOM", "MEMBERS", "JOINED", "LAST POST", "TOPIC"], rows) if rows else ["No rooms."]


def _history(result: Json) -> list[str]:
    earlier = [f"There is more: add --before {result['earlier']}"] if "earlier" in result else []
    return earlier + _messages({"messages": result["messages"]})


def _entity(result: Json) -> list[str]:
    rows = [
        [_ago(m["at"]), m["kind"], m["address"], m.get("messageId") and ids.short(m["messageId"]), m["text"]]
        for m in result["mentions"]
    ]
    lines = _entities({"entities": [result]}) + (table(["WHEN", "IN", "BY", "MESSAGE", "TEXT"], rows) if rows else [])
    return lines + ([f"There is more: add --before {result['next']}"] if "next" in result else [])


def _conflicts(result: Json) -> list[str]:
    return [
        safe(f"{c['path']} is under {c['claim']['key']}, claimed by {c['claim']['ownerAlias']}")
        + (f": {safe(c['claim']['note'])}" if c["claim"].get("note") else "")
        for c in result["conflicts"]
    ]


def _leases(result: Json) -> list[str]:
    lines = [
        line
        for m in result["messages"]
        for line in (f"token {m['claimToken']}: {m.get('guidance', '')}", m["envelope"])
    ]
    return [*map(safe, result["notes"]), *lines] or ["No messages."]


def _acked(result: Json) -> list[str]:
    rejected = [f"{safe(r['claimToken'])} {r['reason']}: {r['message']}" for r in result["rejected"]]
    return [f"{token} acknowledged" for token in result["acked"]] + rejected


VIEWS: dict[str, Callable[[Json], list[str]]] = {
    "address": address,
    **dict.fromkeys(("whoami", "identity", "rank", "archive", "find", "guard_cap"), identity),
    "board": lambda result: [
        *_sessions(result["sessions"]),
        *_if_no_agent(result, "No agent is here. After `roger install`, each one that you start joins by itself."),
        "",
        *_claims(result["claims"]),
        *_guards(result["guards"]),
    ],
    "peers": lambda result: [
        *_sessions(result["sessions"]),
        *_if_no_agent(result, "No agent is here. `roger board` shows every workspace."),
    ],
    **dict.fromkeys(("send", "reply", "ping", "status", "cancel", "nudge", "file", "retry"), status),
    "wait": waited,
    "check": _agenda,
    "read": message,
    "inbox": _messages,
    "thread": _messages,
    "log": lambda result: headings(result) or ["No messages."],
    "fetch": _leases,
    "ack": _acked,
    "claim": _claimed,
    "release": lambda result: [f"released {safe(key)}" for key in result["released"]],
    "conflicts": _conflicts,
    "entity": _entity,
    "rooms": _rooms,
    **dict.fromkeys(("room_create", "room_join", "room_leave", "room_set"), _room),
    "room_members": lambda result: [*_room(result), "", *_sessions(result["members"])],
    "room_history": _history,
    "react": lambda result: [safe(f"{emoji} {', '.join(who)}") for emoji, who in result["reactions"].items()],
    "guard_release": lambda result: [f"{result['released']} held messages went on.", *_guards(result["lifted"])],
    "activity": lambda _: [],
    "leave": lambda _: [],
}
