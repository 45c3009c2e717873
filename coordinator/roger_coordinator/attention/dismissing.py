"""Takes entries off a person's list by hand: they dismiss them, or have read them."""

import math

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.limits import DAY
from roger_contract.models.attention import Dismiss, Dismissed, MarkRead
from roger_contract.models.tracking import Filed
from roger_coordinator.attention import causes, needs
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx, columns
from roger_coordinator.directory import callers
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.inboxes import settling
from roger_coordinator.inboxes.locked import LockedInboxes

_BATCH = 500

_DISMISS = "INSERT INTO dismissals (user_name, key) SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING"
_UNREAD = """
    SELECT message_id::text FROM deliveries WHERE message_id = ANY($2::uuid[]) AND recipient = $1 AND settled_at IS NULL
"""
_OLD = """
    DELETE FROM dismissals WHERE (user_name, key) IN (
        SELECT user_name, key FROM dismissals WHERE checked_at <= clock() - $1 * interval '1 second'
        LIMIT $2 FOR UPDATE SKIP LOCKED)
    RETURNING user_name, key
"""
_RENEW = "INSERT INTO dismissals (user_name, key) SELECT * FROM unnest($1::text[], $2::text[]) ON CONFLICT DO NOTHING"


async def dismiss(tx: Tx, request: Dismiss) -> Dismissed:
    """Take entries off the caller's list, for as long as their causes last. A message is marked as read."""
    me = await _person(tx)
    if request.ids:
        found = await causes.with_dismissed(tx, me.user)
        chosen = [cause for reference in request.ids for cause in _meant_by(reference, found)]
    else:
        chosen = [cause for cause in await causes.current(tx, me.user) if cause["kind"] != "task"]
    await _mark_read(tx, me, [cause["message_id"] for cause in chosen if cause["kind"] == "message"])
    await tx.db.execute(_DISMISS, me.user, sorted(cause["key"] for cause in chosen if cause["kind"] != "message"))
    tx.changed.add(topics.ATTENTION)
    return Dismissed(dismissed=list(dict.fromkeys(needs.id_of(cause["key"]) for cause in chosen)))


def _meant_by(reference: str, found: list[Row]) -> list[Row]:
    """Pick the causes that have this ID, or are about the message that has it."""
    meant = [
        cause
        for cause in found
        if reference in (need_id := needs.id_of(cause["key"]), ids.short(need_id))
        or ids.identifies(reference, cause["message_id"] or "")
    ]
    if not meant:
        raise RogerError("not_found", f"{reference} is not on your list. `roger check` shows what is.")
    if any(cause["kind"] == "task" for cause in meant):
        raise RogerError(
            "illegal_move",
            f"{reference} is a task, and its sender waits. Close it: `roger reply ID --result` or `--nack`.",
        )
    return meant


async def mark_read(tx: Tx, request: MarkRead) -> Filed:
    """Mark the caller's mail as read. A task stays on their list until it is closed."""
    return Filed(filed=await _mark_read(tx, await _person(tx), request.ids))


async def _mark_read(tx: Tx, me: CallingSession, message_ids: list[str]) -> int:
    if not (unread := await tx.db.fetch(_UNREAD, me.id, message_ids)):
        return 0
    inboxes = await LockedInboxes.locking(tx, [me.id])
    read = await settling.settle(inboxes, [(row[0], me.id) for row in unread], "delivered", evidence="token")
    await inboxes.flush()
    return len(read)


async def _person(tx: Tx) -> CallingSession:
    me = await callers.current(tx)
    if me.kind != "person":
        raise RogerError("forbidden", "Only a person can do that. To put your own mail away, use `roger file`.")
    return me


async def forget(tx: Tx) -> int:
    """Delete the dismissals whose causes have gone. Each is looked at once a day."""
    if old := await tx.db.fetch(_OLD, float(DAY), _BATCH):
        found = await causes.with_dismissed(tx, due_within=math.inf)
        lasting = {(cause["user_name"], cause["key"]) for cause in found}
        await tx.db.execute(_RENEW, *columns(lasting.intersection(map(tuple, old)), 2))
    return len(old)
