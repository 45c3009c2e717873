"""Formats the list of what needs a person."""

from __future__ import annotations

from roger_contract import ids
from roger_wilco.commands.terminal import clip, safe, size
from roger_wilco.commands.views.phrases import ago

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_INDENT = " " * (ids.SHORT_LENGTH + 2)


def needs(entries: list[Json]) -> list[str]:
    lines = []
    for need in entries:
        short = ids.short(need.get("messageId") or need["id"])
        lines.append(safe(f"{short}  {need['who']} {need['what']} ({ago(need['since'])})"))
        lines += [clip(f"{_INDENT}> {safe(need['subject'])}", size()[0])] if need.get("subject") else []
        lines.append(_INDENT + safe(need["advice"]))
    return [*lines, ""] if lines else []


def dismissed(result: Json) -> list[str]:
    return [f"Dismissed {len(result['dismissed'])}." if result["dismissed"] else "There was nothing to dismiss."]
