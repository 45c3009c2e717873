"""Formats sessions, the board, and the guards on it."""

from __future__ import annotations

from roger_wilco.commands import names
from roger_wilco.commands.terminal import table
from roger_wilco.commands.views import claims, tasks
from roger_wilco.commands.views.phrases import ago, entities, facts, presence, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json
    from roger_wilco.commands.views.phrases import Views


def address(result: Json) -> list[str]:
    offline = None if result["online"] else "unreachable"
    return facts({key: result.get(key) for key in ("address", "alias", "workspace")} | {"coordinator": offline})


def identity(result: Json) -> list[str]:
    lines = facts(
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
    if (took := result.get("took")) and took.get("succeeded"):
        lines.append(f"Succeeded {took['address']}: its mail, tasks, claims and rooms are yours. See `roger check`.")
    elif took:
        mail = f"Its {took['waiting']} waiting messages stay with it, and their senders are told."
        lines.append(f"Took the alias from {took['address']}. {mail if took['waiting'] else 'No mail was waiting.'}")
    return lines + entities(result)


def board(result: Json) -> list[str]:
    advice = _if_no_agent(result, "No agent is here. After `roger install`, each one that you start joins by itself.")
    work = [*tasks.on_board(result), *claims.held(result["claims"])]
    return [*listed(result["sessions"]), *advice, "", *work, *guards(result["guards"])]


def peers(result: Json) -> list[str]:
    return listed(result["sessions"]) + _if_no_agent(result, "No agent is here. `roger board` shows every workspace.")


def _if_no_agent(result: Json, advice: str) -> list[str]:
    return [advice] if all(session["kind"] == "person" for session in result["sessions"]) else []


def listed(sessions: list[Json]) -> list[str]:
    def status(s: Json) -> str:
        if s["kind"] == "guest":  # nothing tells whether it is there
            return "a guest"
        shown = presence(s) + ("" if s["live"] else f", seen {ago(s['lastSeenAt'])}")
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


def guards(active: list[Json]) -> list[str]:
    rows = [
        [
            *(g["guard"], ", ".join(g["sessions"]), g.get("room"), g["held"] or None, g.get("refused")),
            within(g["until"]) if "until" in g else "when released" if g["guard"] == "loop" else None,
        ]
        for g in active
    ]
    return ["", *table(["GUARD", "SESSIONS", "ROOM", "HELD", "REFUSED", "ENDS"], rows)] if rows else []


def _rank(session: Json) -> object:
    return "fleet" if session.get("rank") == 1 else session.get("rank")


def _wakes(session: Json) -> object:
    return f"{session['wakes']} of {session['wakeCap']}" if "wakeCap" in session else session["wakes"] or None


VIEWS: Views = {
    "address": address,
    **dict.fromkeys(("whoami", "identity", "rank", "archive", "find", "guard_cap"), identity),
    "board": board,
    "peers": peers,
    "guard_release": lambda result: [f"{result['released']} held messages went on.", *guards(result["lifted"])],
}
