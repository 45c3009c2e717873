"""Formats claims and conflicts."""

from __future__ import annotations

from roger_wilco.commands.terminal import safe, table
from roger_wilco.commands.views.phrases import entities, entity, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json
    from roger_wilco.commands.views.phrases import Views


def held(claims: list[Json]) -> list[str]:
    rows = [
        [c["key"], c.get("workspace"), c["ownerAlias"], within(c["expiresAt"]), c["fence"], c.get("note")]
        for c in claims
    ]
    header = ["CLAIM", "WORKSPACE", "HOLDER", "EXPIRES", "FENCE", "NOTE"]
    return table(header, rows, ("FENCE", "WORKSPACE", "NOTE")) if rows else ["No claims."]


def claimed(result: Json) -> list[str]:
    lines = held(result["claims"]) + [f"You held {safe(key)} already, so it is renewed." for key in result["renewed"]]
    return lines + entities(result)


def conflicts(result: Json) -> list[str]:
    return [
        safe(f"{c['path']} is under {c['claim']['key']}, claimed by {c['claim']['ownerAlias']}")
        + (f": {safe(c['claim']['note'])}" if c["claim"].get("note") else "")
        for c in result["conflicts"]
    ]


VIEWS: Views = {
    "claim": claimed,
    "release": lambda result: [f"released {safe(key)}" for key in result["released"]] or ["You hold no claims."],
    "conflicts": conflicts,
    "entity": entity,
}
