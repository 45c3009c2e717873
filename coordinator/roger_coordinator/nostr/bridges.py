"""Tells a bridge which rooms it carries, and takes its reports. A link stays with one host, which has the keys."""

import hashlib
import math
from datetime import datetime

from roger_contract import addresses, limits, wire
from roger_contract.errors import RogerError
from roger_contract.models.nostr import (
    BRIDGE,
    BridgedRoom,
    BridgedRooms,
    BridgeReport,
    LinksQuery,
    ReadingPlace,
    Speaker,
)
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import callers

CLOCK_ERROR_SECONDS = 15 * limits.MINUTE  # that relays allow the author of an event
_GATHER_SECONDS = 0.05

_ASSIGN_UNBRIDGED = "UPDATE room_links SET bridge = $1 WHERE bridge IS NULL"
_LINKS = "SELECT id::text, room, relay, group_id, invite FROM room_links WHERE bridge = $1 ORDER BY room"
_MEMBERS = """
    SELECT s.id, s.alias || '@' || s.workspace, g.key
    FROM members m JOIN sessions s ON s.id = m.session LEFT JOIN guests g USING (room, session)
    WHERE room = $1 AND s.alias IS NOT NULL ORDER BY s.id
"""
_REPORT = """
    UPDATE room_links SET reported_at = clock(), problem = $2, read_until = coalesce($3, read_until)
    WHERE id = $1 RETURNING read_until
"""


async def rooms(tx: Tx, query: LinksQuery) -> BridgedRooms | Blocked[BridgedRooms]:
    await _require_bridge(tx)
    await tx.db.execute(_ASSIGN_UNBRIDGED, tx.origin.host)
    carried = [
        BridgedRoom(
            id=link_id,
            room=f"#{room}",
            relay=relay,
            group=group,
            invite=invite,
            coordinator=speaker(addresses.COORDINATOR, f"{addresses.COORDINATOR}@{tx.namespace}"),
            members=[speaker(*member) for member in await tx.db.fetch(_MEMBERS, room)],
        )
        for link_id, room, relay, group, invite in await tx.db.fetch(_LINKS, tx.origin.host)
    ]
    answer = BridgedRooms(rooms=carried, version=hashlib.sha256(b"".join(map(wire.encode, carried))).hexdigest())
    if answer.version != query.since:
        return answer
    return Blocked([topics.BOARD, topics.NAMES], answer, pause=_GATHER_SECONDS)


async def report(tx: Tx, request: BridgeReport) -> ReadingPlace:
    link = await carried_link(tx, request.link)
    read_until = await tx.db.fetchval(_REPORT, request.link, request.problem, request.read_until)
    return ReadingPlace(since=max(read_until - CLOCK_ERROR_SECONDS, earliest(tx, link["linked_at"], link["now"])))


def earliest(tx: Tx, start: datetime, now: datetime) -> int:
    """Return the earliest date that a slow clock gives an event after `start`, or at which a repeat is known."""
    remembered = now.timestamp() - tx.policy.remember_seconds + CLOCK_ERROR_SECONDS
    return math.ceil(max(start.timestamp() - CLOCK_ERROR_SECONDS, remembered))


def speaker(session: str, name: str, key: str | None = None) -> Speaker:
    """Describe a session for a bridge. An agent's role is its name; anybody else is the same under any."""
    kind = "script" if session == addresses.COORDINATOR else callers.kind_of(session)
    described = Speaker(name=name, kind=kind, role=addresses.role(kind, session, name), key=key)
    if kind == "guest":
        described.allowed_as = "person" if addresses.outranks_agents(session) else "agent"
    return described


async def carried_link(tx: Tx, link_id: str) -> Row:
    """Fetch a link, if the caller is the bridge that carries it."""
    await _require_bridge(tx)
    query = "SELECT *, clock() AS now FROM room_links WHERE id = $1 AND bridge = $2"
    if not (link := await tx.db.fetchrow(query, link_id, tx.origin.host)):
        raise RogerError(
            "not_found", "This host's bridge carries no such link. `nostr_links` lists those that it does."
        )
    return link


async def _require_bridge(tx: Tx) -> None:
    if (await callers.current(tx)).id != addresses.script_session(tx.origin.host, BRIDGE):
        raise RogerError("forbidden", f"Only a bridge may ask that, as the script {BRIDGE}. `roger nostr run` is one.")
