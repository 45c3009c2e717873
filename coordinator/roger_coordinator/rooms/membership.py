"""Creates, joins, leaves and configures rooms. None of this delivers anything."""

from roger_contract import wire
from roger_contract.errors import RogerError
from roger_contract.models.rooms import InRoom, Members, Room, RoomChange, Rooms, RoomSettings
from roger_coordinator.db import topics
from roger_coordinator.db.database import StaleRead, Tx
from roger_coordinator.directory import callers, profiles
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.rooms.audience import RoomState

_ROOMS = """
    SELECT name, topic, settings, (SELECT count(*) FROM members WHERE room = name) AS member_count,
           EXISTS (SELECT FROM members WHERE room = name AND session = $2) AS joined,
           (SELECT sent_at FROM messages WHERE room = name ORDER BY position DESC LIMIT 1) AS last_post_at
    FROM rooms WHERE name = coalesce($1, name) ORDER BY name
"""


async def _rooms(tx: Tx, name: str | None) -> list[Room]:
    return [
        Room(
            **{column: row[column] for column in ("topic", "member_count", "joined", "last_post_at")},
            room=f"#{row['name']}",
            settings=wire.load(RoomSettings, row["settings"]),
        )
        for row in await tx.db.fetch(_ROOMS, name, tx.origin.session)
    ]


async def _changed(tx: Tx, name: str) -> Room:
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
    if not (await LockedInboxes.locking(tx, [me.id])).is_open(me.id):
        raise StaleRead
    await tx.db.execute("INSERT INTO rooms (name) VALUES ($1) ON CONFLICT DO NOTHING", request.room)
    await tx.db.execute("INSERT INTO members VALUES ($1, $2) ON CONFLICT DO NOTHING", request.room, me.id)
    return await _changed(tx, request.room)


async def leave(tx: Tx, request: InRoom) -> Room:
    me, _ = await callers.current(tx), await RoomState.load(tx, request.room)
    await tx.db.execute("DELETE FROM members WHERE room = $1 AND session = $2", request.room, me.current_id)
    return await _changed(tx, request.room)


async def change(tx: Tx, request: RoomChange) -> Room:
    me = await callers.current(tx)
    (await RoomState.load(tx, request.room)).require_member(me.current_id)
    settings = {key: value for key, value in wire.dump(request).items() if key not in ("room", "topic")}
    await tx.db.execute(
        "UPDATE rooms SET topic = nullif(coalesce($2, topic), ''), settings = settings || $3 WHERE name = $1",
        *(request.room, request.topic, settings),
    )
    return await _changed(tx, request.room)


async def members(tx: Tx, request: InRoom) -> Members:
    state = await RoomState.load(tx, request.room)
    [room] = await _rooms(tx, request.room)
    return Members(**vars(room), members=await profiles.sessions(tx, list(state.members)))
