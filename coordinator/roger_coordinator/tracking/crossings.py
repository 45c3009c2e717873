"""Describes a room's link, and what has become of a post on its way to the relay."""

from roger_contract import durations, limits
from roger_contract.models.nostr import Crossing, Link
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.inboxes import linked_rooms

_SILENT_SECONDS = 3 * limits.MINUTE  # a bridge reports every minute

_SILENCE = "date_part('epoch', clock() - reported_at) AS silence"
_LINKS = f"""
    SELECT *, {_SILENCE}
    FROM room_links l, LATERAL (SELECT count(*) AS waiting, count(retry_at) AS unadmitted
                                FROM crossings WHERE link = l.id AND state = 'waiting') c
    WHERE room = coalesce($1, room)
"""
_CROSSING = f"""
    SELECT c.state, c.reason, c.event, l.bridge, l.problem, {_SILENCE},
           EXISTS (SELECT FROM deliveries WHERE message_id = $1 AND recipient LIKE 'guest.%' AND state = 'held') AS held
    FROM crossings c LEFT JOIN room_links l ON l.id = c.link WHERE message_id = $1
"""


async def links(tx: Tx, room: str | None) -> dict[str, Link]:
    """Describe the link of this room, or of each."""
    return {
        row["room"]: Link(
            relay=row["relay"],
            group=row["group_id"],
            warning=linked_rooms.warning(row["room"], row["relay"]),
            bridge=row["bridge"],
            problem=_problem(row),
            waiting=row["waiting"],
            unadmitted=row["unadmitted"],
        )
        for row in await tx.db.fetch(_LINKS, room)
    }


async def of_message(tx: Tx, message_id: str) -> Crossing | None:
    if not (row := await tx.db.fetchrow(_CROSSING, message_id)):
        return None
    if row["state"] == "waiting":
        return Crossing(state="waiting", reason="a guard holds it" if row["held"] else _problem(row) or row["reason"])
    event = row["event"] if row["state"] in ("taken", "received") else None
    return Crossing(state=row["state"], reason=row["reason"], event=event)


def _problem(link: Row) -> str | None:
    if link["silence"] is None:
        return "no bridge has taken the link up. `roger nostr run` is one"
    if link["silence"] > _SILENT_SECONDS:
        return f"the bridge on the host {link['bridge']} has been silent for {durations.rough(link['silence'])}"
    problem: str | None = link["problem"]
    return problem
