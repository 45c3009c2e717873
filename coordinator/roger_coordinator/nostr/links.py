"""Links rooms to groups on relays, and unlinks them. Only a person may."""

from roger_contract.errors import RogerError
from roger_contract.models.nostr import NewLink
from roger_contract.models.rooms import InRoom, Room
from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx
from roger_coordinator.directory import callers
from roger_coordinator.inboxes import linked_rooms
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.nostr import guests
from roger_coordinator.rooms import membership
from roger_coordinator.rooms.audience import RoomState

_CONFLICTING_LINK = "SELECT room, relay, group_id FROM room_links WHERE (room = $1) <> ((relay, group_id) = ($2, $3))"
_LINK_AGAIN = """
    UPDATE room_links SET invite = coalesce($2, invite), bridge = NULL, reported_at = NULL WHERE room = $1
    RETURNING true
"""
_LINK = "INSERT INTO room_links (room, relay, group_id, invite) VALUES ($1, $2, $3, $4)"
_WITHHOLD = """
    UPDATE crossings SET state = 'withheld', reason = 'the room was unlinked first', signed = NULL
    WHERE link = $1 AND state = 'waiting'
"""


async def link(tx: Tx, request: NewLink) -> Room:
    """Link a room. To do so again changes the invitation, and lets another host's bridge take the link up."""
    await callers.person(tx, "link a room")
    room = await RoomState.load(tx, request.room)
    inboxes = await LockedInboxes.locking(tx, room.members)
    if other := await tx.db.fetchrow(_CONFLICTING_LINK, room.name, request.relay, request.group):
        name, relay, group = other
        text = f"#{name} is linked to the group {group} on {relay}. First run `roger room unlink {name}`."
        raise RogerError("already_exists", text)
    if not await tx.db.fetchval(_LINK_AGAIN, room.name, request.invite):
        await tx.db.execute(_LINK, room.name, request.relay, request.group, request.invite)
        await guests.sync_members(inboxes, room.name)
        await _tell_agents(inboxes, room, linked_rooms.warning(room.name, request.relay))
    return await membership.changed(tx, room.name)


async def unlink(tx: Tx, request: InRoom) -> Room:
    await callers.person(tx, "unlink a room")
    room = await RoomState.load(tx, request.room)
    inboxes = await LockedInboxes.locking(tx, room.members)
    if not (link_id := await tx.db.fetchval("DELETE FROM room_links WHERE room = $1 RETURNING id", room.name)):
        raise RogerError("not_found", f"#{room.name} is not linked. `roger room list` shows which rooms are.")
    await tx.db.execute(_WITHHOLD, link_id)
    await guests.sync_members(inboxes, room.name)
    await _tell_agents(inboxes, room, f"#{room.name} is no longer linked to Nostr, and its guests have left.")
    tx.changed.add(topics.room(room.name))
    return await membership.changed(tx, room.name)


async def _tell_agents(inboxes: LockedInboxes, room: RoomState, text: str) -> None:
    for member in room.members:
        if callers.kind_of(member) == "agent":
            inboxes.add_notice(member, "room_link", text, quiet=True)
    await inboxes.flush()
