"""Lifts guards, at an operator's request or when their time is up, and forgets old states."""

from roger_contract import addresses
from roger_contract.errors import RogerError
from roger_contract.limits import DAY
from roger_contract.models.rooms import GuardRelease, Lifted, WakeCap
from roger_contract.models.sessions import Session
from roger_contract.wire import invalid
from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx
from roger_coordinator.directory import callers, lookup, profiles
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.guards import listing
from roger_coordinator.guards.holds import Holds
from roger_coordinator.guards.states import Key, key
from roger_coordinator.inboxes.locked import LockedInboxes

_BATCH = 500

_FORGET = """
    WITH forgotten AS (
        DELETE FROM guard_states WHERE (a, b, guard, room) IN (
            SELECT a, b, guard, room FROM guard_states
            WHERE touched_at <= clock() - $1 * interval '1 second' AND due_at IS NULL
            LIMIT $2 FOR UPDATE SKIP LOCKED)
        RETURNING true
    )
    SELECT count(*) FROM forgotten
"""


async def _operator(tx: Tx) -> CallingSession | None:
    """Return the calling session, if there is one. Raises if it is an agent."""
    me = await callers.optional(tx)
    if me and me.kind == "agent":
        raise RogerError("forbidden", "Guards are the operator's to change. Ask a person.")
    return me


async def release(tx: Tx, request: GuardRelease) -> Lifted:
    me, target = await _operator(tx), addresses.parse(request.who)
    room = target.name if isinstance(target, addresses.Room) else None
    if (room and request.other) or (request.room and not request.other):
        raise invalid("To release one pair in a room, name a session, the other session, and the room.", "other")
    session = None if room else await lookup.resolve(tx, request.who, me, ended=True)
    found = {at: guard for at, guard in await listing.active(tx) if at.room == room or session in (at.a, at.b)}
    if request.other:
        pair, place = {session, await lookup.resolve(tx, request.other, me, ended=True)}, request.room or ""
        found = {at: guard for at, guard in found.items() if {at.a, at.b} == pair and at.room == place}
    kinds = [request.guard] if request.guard else ["pair", "loop", "wakes"]
    holding = {at: guard for at, guard in found.items() if at.guard in kinds}
    holds = Holds(await LockedInboxes.locking(tx, (name for at in holding for name in (at.a, at.b))))
    capped = [at.a for at in holding if at.guard == "wakes" and at.a in holds.inboxes]
    for name in capped:  # or the cap would take hold again at once
        holds.inboxes.modify(name).wakes = {}
    released = await holds.release(capped, regardless=lambda _: True) + await holds.lift(list(holding))
    await holds.flush()
    return Lifted(lifted=list(holding.values()), released=released)


async def cap(tx: Tx, request: WakeCap) -> Session:
    session = await lookup.resolve(tx, request.who, await _operator(tx))
    holds = Holds(await LockedInboxes.locking(tx, [session]))
    await tx.db.execute("UPDATE inboxes SET wake_cap = $2 WHERE session = $1", session, request.per_hour)
    holds.inboxes[session].wake_cap = request.per_hour
    await holds.lift([key("wakes", session)])
    await holds.flush()
    tx.changed.add(topics.BOARD)
    return await profiles.session(tx, session)


async def lift_due(tx: Tx) -> int:
    """Lift a batch of guards whose time is up, and return the size of the batch."""
    due = "SELECT a, b, guard, room FROM guard_states WHERE due_at <= clock() ORDER BY due_at LIMIT $1"
    if not (found := {Key(*row) for row in await tx.db.fetch(due, _BATCH)}):
        return 0
    holds = Holds(await LockedInboxes.locking(tx, (name for at in found for name in (at.a, at.b))))
    await holds.lift([at for row in await tx.db.fetch(due, _BATCH) if (at := Key(*row)) in found])  # still, under lock
    await holds.flush()
    return len(found)


async def forget(tx: Tx) -> int:
    """Delete a batch of states that hold nothing and have not changed for a day, and return how many."""
    return int(await tx.db.fetchval(_FORGET, float(DAY), _BATCH))
