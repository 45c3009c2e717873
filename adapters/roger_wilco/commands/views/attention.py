"""Formats what needs an agent or a person, and what they wait for."""

from __future__ import annotations

from roger_contract import durations, ids
from roger_wilco.commands.terminal import clip, safe, size, table
from roger_wilco.commands.views import claims
from roger_wilco.commands.views.phrases import ago, presence, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json
    from roger_wilco.commands.views.phrases import Views

_INDENT = " " * (ids.SHORT_LENGTH + 2)


def _needs(entries: list[Json]) -> list[str]:
    lines = []
    for need in entries:
        short = ids.short(need.get("messageId") or need["id"])
        lines.append(safe(f"{short}  {need['who']} {need['what']} ({ago(need['since'])})"))
        lines += [clip(f"{_INDENT}> {safe(need['subject'])}", size()[0])] if need.get("subject") else []
        lines.append(_INDENT + safe(need["advice"]))
    return [*lines, ""] if lines else []


def agenda(result: Json) -> list[str]:
    needs = result.get("attention", [])
    listed = {need.get("messageId") for need in needs}
    mine = [item for item in result["needsMe"] if item["id"] not in listed]
    is_whole = "attention" in result and not result.get("offline")  # then the rest needs nobody
    lines, rest = _needs(needs), "ALSO UNREAD" if is_whole else "NEEDS ME"
    for title, other, items in ((rest, "FROM", mine), ("WAITING FOR", "WITH", result["waitingFor"])):
        rows = [
            [
                *(
                    i["shortId"],
                    i["peer"],
                    None if i["peer"].startswith("+") else presence(i),
                    durations.rough(i["age"]),
                ),
                i["status"]
                + (
                    ""
                    if other == "FROM" or i["state"] == "delivered" or i["status"] == "waiting"
                    else f", only {i['state']}"
                ),
                *(i.get("deadline") and within(i["deadline"]), i["subject"], i.get("progress")),
            ]
            for i in items
        ]
        header = [title, other, "WHO IS", "AGE", "STATUS", "DUE", "SUBJECT", "PROGRESS"]
        lines += [*table(header, rows, ("DUE", "PROGRESS", "WHO IS")), ""] if rows else []
    lines += ["There is more than is shown."] if result["more"] else []
    lines += [] if needs or (mine and not is_whole) else ["Nothing needs you."]
    return lines + (claims.held(result["claims"]) if result["claims"] else [])


def dismissed(result: Json) -> list[str]:
    return [f"Dismissed {len(result['dismissed'])}." if result["dismissed"] else "There was nothing to dismiss."]


VIEWS: Views = {"check": agenda, "dismiss": dismissed}
