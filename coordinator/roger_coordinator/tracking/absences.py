"""Tells senders and waiters that an agent has exited, or that its host is out of reach.

It goes by uptime, so that an outage of the coordinator makes nobody absent. A person or a script is never absent.
"""

import math
from typing import NamedTuple

from roger_contract import addresses, limits
from roger_contract.models.sending import Caution, Sent
from roger_coordinator.db.database import Row, Tx

NEVER = math.inf

_OWNERS = """
    SELECT t.id::text, t.state, t.queue, s.kind, s.host, p.activity, p.exited,
           h.reachable_until_up <= up AS unreachable,
           greatest(least(CASE WHEN p.exited THEN p.live_until_up END, h.reachable_until_up) + $2,
                    t.opened_up + $3) - up AS seconds_left
    FROM uptime() AS up, open_tasks t
    JOIN sessions s ON s.id = t.owner JOIN presence p ON p.session = s.id JOIN hosts h ON h.name = s.host
    WHERE t.id = ANY($1::uuid[])
"""
_ABSENT = """
    SELECT s.id, s.host, p.exited, h.reachable_until_up <= up AS unreachable
    FROM uptime() AS up, sessions s JOIN presence p ON p.session = s.id JOIN hosts h ON h.name = s.host
    WHERE s.id = ANY($1) AND s.kind = 'agent' AND least(p.live_until_up, h.reachable_until_up) <= up
"""
_ACTIVITIES = {
    "working": "is working",
    "idle": "is idle. `roger nudge` rings again",
    "waiting": "is waiting for a person, as at a permission prompt",
}


class Owner(NamedTuple):
    why: str  # its task is still open
    is_absent: bool
    seconds_left: float  # until it counts as gone, unless it is heard from


async def owners(tx: Tx, tasks: list[str], await_recipient: float) -> dict[str, Owner]:
    """Describe the owner of each of these messages that is an open task."""
    rows = await tx.db.fetch(_OWNERS, tasks, max(await_recipient, limits.GONE_SECONDS), await_recipient)
    return {row["id"]: _owner(row) for row in rows}


def _owner(row: Row) -> Owner:
    so_far = "has accepted it" if row["state"] == "accepted" else "has not accepted it"
    if row["kind"] != "agent":
        return Owner(f"its owner, a {row['kind']}, {so_far}", False, NEVER)
    is_absent = row["exited"] or row["unreachable"]
    seconds_left = NEVER if row["queue"] else row["seconds_left"]  # a job outlives its owner
    doing = _absence(row) if is_absent else _ACTIVITIES.get(row["activity"])
    return Owner(f"its owner {so_far}" + (f", and {doing}" if doing else ""), is_absent, seconds_left)


def _absence(row: Row) -> str:
    if row["unreachable"] and not row["exited"]:
        return f"is on the host {row['host']}, which is unreachable"
    return "is not running"


async def caution(tx: Tx, sends: list[Sent]) -> None:
    """Add a caution to each send whose one recipient, or whose task's owner, is absent."""
    addressed = [
        (sent, address)
        for sent in sends
        if sent.state in ("accepted", "received") and (address := sent.to or (sent.task and sent.task.owner))
    ]
    if not addressed:
        return
    absent = {row["id"]: row for row in await tx.db.fetch(_ABSENT, {addresses.session_of(to) for _, to in addressed})}
    for sent, address in addressed:
        if row := absent.get(addresses.session_of(address)):
            text = f"Its recipient {_absence(row)}. It waits, and is read only if that session comes back."
            sent.cautions = [*(sent.cautions or []), Caution(code="recipient_gone", message=text, to=address)]
