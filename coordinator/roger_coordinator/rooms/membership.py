"""Creates, joins, leaves and configures rooms. None of this wakes anybody."""

from roger_contract import addresses, wire
from roger_contract.errors import RogerError
from roger_contract.models.nostr import Guest
from roger_contract.models.rooms import InRoom, Members, Room, RoomChange, Rooms, RoomSettings
from roger_coordinator.db import topics
from roger_coordinator.db.database import StaleRead, Tx
from roger_coordinator.directory import callers, profiles
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.rooms.audience import RoomState
from roger_coordinator.tracking import crossings

_ROOMS = """
    SELECT name, topic, settings, (SELECT count(*) FROM members WHERE room = name) AS member_count,
           EXISTS (SELECT FROM members WHERE room = name AND session = $2) AS joined,
           (SELECT sent_at FROM messages WHERE room = name ORDER BY position DESC LIMIT 1) AS last_post_at
    FROM rooms WHERE name = coalesce($1, name) ORDER BY name
"""
_JOIN = "INSERT INTO members VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING true"
_GUESTS = "SELECT key, session, alias FROM guests JOIN sessions ON id = session WHERE room = $1 ORDER BY alias"


async def _rooms(tx: Tx, name: str | None) -> list[Room]:
    links = await crossings.links(tx, name)
    return [
        Room(
            **{column: row[column] for column in ("topic", "member_count", "joined", "last_post_at")},
            room=f"#{row['name']}",
            settings=wire.load(RoomSettings, row["settings"]),
            link=links.get(row["name"]),
        )
        for row in await tx.db.fetch(_ROOMS, name, tx.origin.session)
    ]


async def changed(tx: Tx, name: str) -> Room:
    """Announce that a room has changed, and describe it."""
    tx.changed.add(topics.BOARD)
    return (await _rooms(tx, name))[0]


async def listed(tx: Tx, _: object) -> Rooms:
    return Rooms(rooms=await _rooms(tx, None))


async def create(tx: Tx, request: RoomChange) -> Room:
    if await _rooms(tx, request.room):
        raise RogerError("already_exists", f"#{request.room} exists. Join it: `roger room join {request.room}`.")
    await tx.db.execute("INSERT INTO rooms (name) VALUES ($1)", request.room)
    await join(tx, request)
    return await change(tx, request)


async def join(tx: Tx, request: InRoom) -> Room:
    me = await callers.active(tx)
    if not (inboxes := await LockedInboxes.locking(tx, [me.id])).is_open(me.id):
        raise StaleRead
    await tx.db.execute("INSERT INTO rooms (name) VALUES ($1) ON CONFLICT DO NOTHING", request.room)
    if await tx.db.fetchval(_JOIN, request.room, me.id) and me.kind == "agent":
        await inboxes.warn_of_links(me.id, request.room)
        await inboxes.flush()
    return await changed(tx, request.room)


async def leave(tx: Tx, request: InRoom) -> Room:
    me, _ = await callers.current(tx), await RoomState.load(tx, request.room)
    await tx.db.execute("DELETE FROM members WHERE room = $1 AND session = $2", request.room, me.current_id)
    return await changed(tx, request.room)


async def change(tx: Tx, request: RoomChange) -> Room:
    me = await callers.current(tx)
    (await RoomState.load(tx, request.room)).require_member(me.current_id)
    if await crossings.links(tx, request.room):
        await callers.person(tx, "change a linked room")
    settings = {key: value for key, value in wire.dump(request).items() if key not in ("room", "topic")}
    await tx.db.execute(
        "UPDATE rooms SET topic = nullif(coalesce($2, topic), ''), settings = settings || $3 WHERE name = $1",
        *(request.room, request.topic, settings),
    )
    return await changed(tx, request.room)


async def members(tx: Tx, request: InRoom) -> Members:
    state = await RoomState.load(tx, request.room)
    [room] = await _rooms(tx, request.room)
    sessions = await profiles.sessions(tx, list(state.members))
    return Members(**vars(room), members=sessions, guests=await guests(tx, request.room) or None)


async def guests(tx: Tx, room: str) -> list[Guest]:
    return [
        Guest(key=key, kind="person" if addresses.outranks_agents(session) else "agent", name=alias)
        for key, session, alias in await tx.db.fetch(_GUESTS, room)
    ]
