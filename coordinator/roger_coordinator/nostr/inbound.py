"""Takes events from a bridge. Only an allowed key's count, and a post then goes the way of any member's."""

import hashlib
import uuid
from datetime import datetime

from roger_contract import addresses, wire
from roger_contract.errors import RogerError
from roger_contract.guards import prose
from roger_contract.models.link import Batch, Outgoing
from roger_contract.models.nostr import Arrival, IncomingEvent, refusal_reason
from roger_contract.models.rooms import React
from roger_contract.models.sending import Reply, Send
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import callers
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.mail import sending
from roger_coordinator.nostr import bridges, guests
from roger_coordinator.rooms import reactions
from roger_coordinator.rooms.audience import RoomState

# The lock makes a `deny` wait, so that nothing gets in after it has been answered.
_GUEST = "SELECT session, allowed_at FROM guests WHERE (room, key) = ($1, $2) FOR SHARE"
_DECIDED = """
    SELECT error FROM sends WHERE id = $1
    UNION ALL SELECT NULL FROM messages WHERE id = $1
    UNION ALL SELECT NULL FROM crossings WHERE event = $2 AND link = $3
    ORDER BY error NULLS LAST LIMIT 1
"""
_TARGET = """
    SELECT m.id::text, m.is_reaction, m.sender, m.re::text
    FROM crossings c JOIN messages m ON m.id = c.message_id WHERE c.event = $1 AND m.room = $2
"""
_RECORD = """
    INSERT INTO crossings (message_id, link, state, event, author)
    SELECT id, $2, 'received', $3, $4 FROM messages WHERE id = $1
"""
# An event with a wrong date is recorded as a refused send, so that it does not come in later.
_REFUSE = "INSERT INTO sends (id, sender, fingerprint, message_id, error) VALUES ($1, $2, '', $1, $3)"
_DATE = "createdAt"  # the field that such a refusal names


async def receive(tx: Tx, event: IncomingEvent) -> Arrival:
    """Decide on an event. Raises `rate_limited` if it is to be handed in again later."""
    link = await bridges.carried_link(tx, event.link)
    room, now = link["room"], link["now"]
    if not (guest := await tx.db.fetchrow(_GUEST, room, event.author)):
        return _ignored("its key is not allowed in this room")
    start = max(link["linked_at"], guest["allowed_at"])
    if event.created_at < bridges.earliest(tx, start, now):
        return _ignored("it is from before the link, or before its key was allowed")
    message_id, age = _message_id(room, event), now.timestamp() - event.created_at
    if earlier := await tx.db.fetchrow(_DECIDED, message_id, event.event, event.link):
        return _refused(RogerError.from_wire(earlier["error"])) if earlier["error"] else Arrival(outcome="repeat")
    if problem := _date_problem(event, start, now):
        refusal = wire.invalid(problem, _DATE)
        await tx.db.execute(_REFUSE, message_id, guest["session"], refusal.to_wire())
        return _refused(refusal)

    tx, target = guests.acting_as(tx, guest["session"]), await tx.db.fetchrow(_TARGET, event.target, room)
    if event.kind == "post":
        arrival = await _post(tx, await RoomState.load(tx, room), event, message_id, target, max(age, 0.0))
    elif event.kind == "reaction":
        arrival = await _react(tx, event, message_id, target)
    else:
        return await _retract(tx, target)
    await tx.db.execute(_RECORD, message_id, event.link, event.event, event.author)
    return arrival


def _date_problem(event: IncomingEvent, start: datetime, now: datetime) -> str | None:
    """Say why an event's date keeps it out. Unless the bridge saw it arrive, a slow clock looks just like history."""
    if event.created_at > now.timestamp() + bridges.CLOCK_ERROR_SECONDS:
        return "it is dated in the future. Correct your clock, and post it again"
    if event.created_at < start.timestamp() and not event.is_live:
        return "it is dated before the group was linked, or before your key was allowed. If it is for them, repeat it"
    return None


def _message_id(room: str, event: IncomingEvent) -> str:
    """Make the UUIDv7 that stands for an event. It is the same after a restore, so that hosts know a repeat."""
    noise = hashlib.sha256(f"{room} {event.event}".encode()).hexdigest()
    return str(uuid.UUID(f"{event.created_at * 1000 % 2**48:012x}7{noise[:3]}8{noise[3:18]}"))


async def _post(
    tx: Tx, room: RoomState, event: IncomingEvent, message_id: str, target: Row | None, age: float
) -> Arrival:
    parent = target if target and not target["is_reaction"] else None
    body = await _with_mentions(tx, room, event, parent)
    is_for_others = event.strangers and not (parent or prose.mentions(body) or prose.is_command(body))
    content = {"id": message_id, "body": body, "priority": "quiet" if is_for_others else None}
    reply = wire.parse(Reply, content | {"re": parent["id"]}) if parent else None
    send = None if parent else wire.parse(Send, content | {"to": f"#{room.name}"})
    # As from an outbox: nobody waits for the verdict, and the post keeps its date.
    item = Outgoing(session=callers.named(tx), send=send, reply=reply, queued_for=age)
    [verdict] = (await sending.sends(tx, Batch(items=[item]))).verdicts
    if verdict.sent:
        return Arrival(outcome="accepted", id=verdict.sent.id)
    assert verdict.error is not None
    error = RogerError(verdict.error.code, verdict.error.message, verdict.error.details)
    if error.code == "rate_limited":
        raise error
    return _refused(error)


async def _with_mentions(tx: Tx, room: RoomState, event: IncomingEvent, parent: Row | None) -> str:
    """Start a post's text with the members whom only its tags name. A reply addresses its parent's author anyway."""
    written = {addresses.fold(name) for name in prose.mentions(event.text)}
    author = parent and await tx.db.fetchval("SELECT name FROM callers WHERE id = $1", parent["sender"])
    aliases = [member["alias"] for member in room.members.values()]
    missing = []
    for name in dict.fromkeys(event.mentions or ()):
        alias = name.partition("@")[0]
        shortest = alias if aliases.count(alias) == 1 else name
        if name != author and alias in aliases and written.isdisjoint((name, shortest)):
            missing.append(f"@{shortest} ")
    return "".join(missing) + event.text


async def _react(tx: Tx, event: IncomingEvent, message_id: str, target: Row | None) -> Arrival:
    if not target or target["is_reaction"]:
        return _ignored("it reacts to no post of this room")
    try:
        emoji = wire.parse(React, {"id": target["id"], "emoji": event.text}).emoji
    except RogerError:
        return _ignored("it is no emoji")
    me = await callers.current(tx)
    inboxes = await LockedInboxes.locking(tx, [me.id, target["sender"]])
    told_by = await reactions.add(inboxes, me, target["id"], emoji, message_id)
    await inboxes.flush()
    return Arrival(outcome="accepted" if told_by == message_id else "repeat", id=told_by)


async def _retract(tx: Tx, target: Row | None) -> Arrival:
    """Take back a guest's own reaction. A post stays: agents may have acted on it."""
    if not (target and target["is_reaction"] and target["sender"] == tx.origin.session):
        return _ignored("only its author's own reaction can be deleted")
    query = "DELETE FROM reactions WHERE message_id = $1 AND told_by = $2 RETURNING true"
    return Arrival(outcome="accepted" if await tx.db.fetchval(query, target["re"], target["id"]) else "repeat")


def _refused(error: RogerError) -> Arrival:
    is_about_date = (error.details or {}).get("field") == _DATE
    return Arrival(outcome="refused", reason=error.message if is_about_date else refusal_reason(error.code))


def _ignored(reason: str) -> Arrival:
    return Arrival(outcome="ignored", reason=reason)
