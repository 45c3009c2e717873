"""Formats what all views share: times, presence, fields and entities."""

from __future__ import annotations

import time

from roger_contract import durations, ids
from roger_wilco.commands.terminal import safe, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from roger_wilco.channel import Json

    Views = dict[str, Callable[[Json], list[str]]]  # by operation, what turns its result into lines

_PRESENCE = {"waiting": "waiting for a person", "unreachable": "host unreachable"}


def _since(moment: str) -> float:
    from datetime import datetime  # `send` shows no time, and should not pay for this

    return time.time() - datetime.fromisoformat(moment).timestamp()


def ago(moment: str) -> str:
    return durations.rough(_since(moment)) + " ago"


def within(moment: str) -> str:
    return "in " + durations.rough(-_since(moment)) if _since(moment) < 0 else ago(moment)


def presence(session: Json) -> str:
    return str(_PRESENCE.get(session["presence"], session["presence"]))


def facts(known: dict[str, object]) -> list[str]:
    return [f"{name:<15}{safe(value)}" for name, value in known.items() if value]


def entities(result: Json) -> list[str]:
    return [f"[[{entity['type']}:{safe(entity['label'])}]]  {entity['id']}" for entity in result.get("entities", [])]


def entity(result: Json) -> list[str]:
    rows = [
        [ago(m["at"]), m["kind"], m["address"], m.get("messageId") and ids.short(m["messageId"]), m["text"]]
        for m in result["mentions"]
    ]
    lines = entities({"entities": [result]}) + (table(["WHEN", "IN", "BY", "MESSAGE", "TEXT"], rows) if rows else [])
    return lines + ([f"There is more: add --before {result['next']}"] if "next" in result else [])
