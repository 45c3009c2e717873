"""Allows and denies Nostr keys. Each acts as a *guest*: a session that can post and react in its rooms, and no more.

A guest is archived, so it gets a delivery only of a post that addresses it. Limits and guards apply to that as to any.
No daemon reads it, and it is dropped once the relay has answered: a relay's word is no evidence of delivery.
"""

from dataclasses import replace

from roger_contract import addresses
from roger_contract.errors import RogerError
from roger_contract.models.nostr import GuestKey, Guests, NewGuest
from roger_coordinator.db import topics
from roger_coordinator.db.database import Origin, Tx
from roger_coordinator.directory import callers
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.rooms import membership
from roger_coordinator.rooms.audience import RoomState
from roger_coordinator.sessions import aliases, registration

_HOST = "INSERT INTO hosts (name, send_only) VALUES ($1, true) ON CONFLICT (name) DO UPDATE SET send_only = true"
_REFRESH = "UPDATE sessions SET standing = 'archived', harness = 'nostr', user_name = '' WHERE id = $1"
# A key that is given another kind starts afresh, so that nothing which it said as an agent is read as a person's.
_ALLOW = """
    INSERT INTO guests AS g (room, key, session) VALUES ($1, $2, $3)
    ON CONFLICT (room, key) DO UPDATE SET session = $3, allowed_at = clock() WHERE g.session <> $3
"""
# The name of a key that is allowed nowhere is free for another, as when its owner has a new key.
_IS_IN_USE = "SELECT $1 NOT LIKE 'guest.%' OR EXISTS (SELECT FROM guests WHERE session = $1)"
_SYNC_MEMBERS = """
    WITH wanted AS (SELECT room, session FROM guests JOIN room_links USING (room) WHERE room = $1),
         joined AS (INSERT INTO members SELECT * FROM wanted ON CONFLICT DO NOTHING)
    DELETE FROM members WHERE room = $1 AND session LIKE 'guest.%' AND session NOT IN (SELECT session FROM wanted)
    RETURNING session
"""
_PENDING = """
    SELECT message_id::text, recipient FROM deliveries JOIN messages ON id = message_id
    WHERE recipient = ANY($1) AND settled_at IS NULL AND room = $2
"""
_DROP = """
    DELETE FROM deliveries WHERE message_id = $1 AND recipient = $2 AND settled_at IS NULL
    RETURNING priority, state, (SELECT sender FROM messages WHERE id = $1)
"""


async def allow(tx: Tx, request: NewGuest) -> Guests:
    await callers.person(tx, "allow a key")
    room, session = await RoomState.load(tx, request.room), addresses.guest_session(request.kind, request.key)
    inboxes = await LockedInboxes.locking(tx, [session])
    await tx.db.execute(_HOST, addresses.GUEST_HOST)
    if session not in inboxes:
        await registration.register_guest(tx, session)
    await tx.db.execute(_REFRESH, session)
    await _assign_alias(tx, room, session, request)
    await tx.db.execute(_ALLOW, room.name, request.key, session)
    await sync_members(inboxes, room.name)
    return await _listed(tx, room.name)


async def deny(tx: Tx, request: GuestKey) -> Guests:
    await callers.person(tx, "deny a key")
    room = await RoomState.load(tx, request.room)
    if not await tx.db.fetchval(
        "DELETE FROM guests WHERE (room, key) = ($1, $2) RETURNING true", room.name, request.key
    ):
        raise RogerError(
            "not_found", f"That key is not allowed in #{room.name}. `roger nostr keys {room.name}` lists them."
        )
    await sync_members(await LockedInboxes.locking(tx, []), room.name)
    return await _listed(tx, room.name)


async def _listed(tx: Tx, room: str) -> Guests:
    return Guests(room=f"#{room}", guests=await membership.guests(tx, room))


async def _assign_alias(tx: Tx, room: RoomState, session: str, request: NewGuest) -> None:
    """Give a guest its alias. That is the operator's choice, since a profile can claim any name."""
    same_key = [addresses.guest_session(kind, request.key) for kind in ("person", "agent")]
    had = await tx.db.fetchval("SELECT max(alias) FROM sessions WHERE id = ANY($1)", same_key)
    name = request.name or had or f"guest-{request.key[:8]}"
    holder = await aliases.holder(tx, addresses.GUEST_WORKSPACE, name)
    rivals = {member["id"] for member in room.members.values() if member["alias"] == name}
    if holder and await tx.db.fetchval(_IS_IN_USE, holder["id"]):
        rivals.add(holder["id"])
    if refusal := await aliases.reservation(tx, session, name):
        raise refusal
    if rivals.difference(same_key):
        raise RogerError("alias_conflict", f"Somebody else is called {name}. Choose another --name.")
    await aliases.assign(tx, session, addresses.GUEST_WORKSPACE, name, holder)


async def sync_members(inboxes: LockedInboxes, room: str) -> None:
    """Make a room's allowed keys its members if it is linked, and take out every other guest."""
    tx = inboxes.tx
    left = [row[0] for row in await tx.db.fetch(_SYNC_MEMBERS, room)]
    await drop_deliveries(inboxes, [(row[0], row[1]) for row in await tx.db.fetch(_PENDING, left, room)])
    tx.changed.update((topics.BOARD, topics.room(room)))


async def drop_deliveries(inboxes: LockedInboxes, deliveries: list[tuple[str, str]]) -> None:
    await inboxes.lock(guest for _, guest in deliveries)
    for message_id, guest in deliveries:
        for priority, state, sender in await inboxes.tx.db.fetch(_DROP, message_id, guest):
            inboxes.remove_waiting(guest, priority, state)
            inboxes.tx.changed.add(topics.session(sender))
    await inboxes.flush()


def acting_as(tx: Tx, guest: str) -> Tx:
    return replace(tx, origin=Origin(addresses.GUEST_HOST, guest))
