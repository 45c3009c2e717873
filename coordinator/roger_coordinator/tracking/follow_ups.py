"""Acts on a message after it was sent: cancel, file, nudge and retry."""

from roger_contract import ids, states
from roger_contract.errors import RogerError
from roger_contract.guards import wakes
from roger_contract.models.messages import About
from roger_contract.models.tracking import Cancel, Filed, Status
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, StaleRead, Tx
from roger_coordinator.directory import callers, lookup
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.inboxes import directives, linked_rooms, settling
from roger_coordinator.inboxes.new_mail import NewDelivery, NewMessage
from roger_coordinator.tracking import messages
from roger_coordinator.work import loans, returns, undelivered
from roger_coordinator.work.tasks import LockedWork, TaskRow

# Of a task that others see in a room, its owner's comes first. One that is waiting may have a row of nulls.
_DELIVERIES = """
    SELECT d.recipient, d.state, d.priority, m.sender, t.owner
    FROM messages m LEFT JOIN tasks t USING (id) LEFT JOIN deliveries d ON d.message_id = m.id
    WHERE m.id = $1 AND (d.recipient IS NOT NULL OR t.id IS NOT NULL)
    ORDER BY d.recipient = t.owner DESC, d.recipient = ANY(t.former_owners), d.recipient
"""
_FILEABLE = """
    SELECT message_id::text FROM deliveries WHERE recipient = $1 AND settled_at IS NULL AND seq > 0
    AND NOT EXISTS (SELECT FROM open_tasks WHERE id = message_id AND owner = $1)
"""


async def _lock_message(tx: Tx, reference: str, *also: str) -> tuple[str, LockedWork, list[Row]]:
    """Lock a message's inboxes and its task, and return them with its ID and its deliveries."""
    message_id = await messages.identify(tx, reference)
    if not (unlocked := await tx.db.fetch(_DELIVERIES, message_id)):
        status = await messages.status_of(tx, message_id)
        raise _illegal(message_id, f"is in nobody's inbox: {status.reason}")
    work = await LockedWork.locking(tx, [*_parties(unlocked), *also], [message_id])
    deliveries = await tx.db.fetch(_DELIVERIES, message_id)
    if _parties(deliveries) != _parties(unlocked):
        raise StaleRead
    return message_id, work, deliveries


def _parties(deliveries: list[Row]) -> set[str]:
    return {row[column] for row in deliveries for column in ("recipient", "owner")} - {None}


def _pending(deliveries: list[Row]) -> list[str]:
    return [row["recipient"] for row in deliveries if row["recipient"] and row["state"] not in states.SETTLED]


def _illegal(message_id: str, why: str) -> RogerError:
    return RogerError("illegal_move", f"{ids.short(message_id)} {why}.")


async def cancel(tx: Tx, request: Cancel) -> Status:
    me = await callers.current(tx)
    message_id, work, deliveries = await _lock_message(tx, request.id, me.current_id)
    sender, pending = deliveries[0]["sender"], _pending(deliveries)
    if task := work.tasks.get(message_id):
        if task.after("cancel", me.current_id, is_person=me.kind == "person"):
            await _cancel_task(work, task, me, request)
    elif (await lookup.current_ids(tx, [sender])).get(sender) != me.current_id:
        raise RogerError("forbidden", f"{ids.short(message_id)} can be withdrawn only by its sender.")
    elif all(row["state"] == "delivered" for row in deliveries):
        raise _illegal(message_id, "has been delivered, and cannot be withdrawn. Send a correction")
    keys = [(message_id, recipient) for recipient in pending]
    await settling.settle(
        work.inboxes, keys, "cancelled", (task.reason if task else request.reason) or states.CANCELLED_BY_SENDER
    )
    await linked_rooms.withhold(tx, message_id)
    await work.flush()
    return await messages.status_of(tx, message_id)


async def _cancel_task(work: LockedWork, task: TaskRow, me: CallingSession, request: Cancel) -> None:
    """Cancel a task. Its owner is told to stop if it may have started, and its sender if somebody else did this."""
    if task.owner and await returns.may_have_started(work.tx, task):
        message = _cancellation(work, task, me, request)
        work.inboxes.add(message, [NewDelivery(task.owner, message.priority)] if task.owner != me.current_id else [])
        await loans.hold_until_seen(work.tx, task.id, message.id)
    task.reason = request.reason
    if task.sender != me.current_id:
        task.reason = f"{me.name} cancelled it" + (f": {request.reason}" if request.reason else "")
        await work.inboxes.lock([task.sender])
        text = f"Your task {ids.short(task.id)} has ended, because {task.reason}"
        work.inboxes.add_notice(task.sender, "task_cancelled", text, messages=[task.id])
    work.move(task, "cancelled", task.reason)


def _cancellation(work: LockedWork, task: TaskRow, me: CallingSession, request: Cancel) -> NewMessage:
    return NewMessage(
        id=ids.mint(),
        sender=me.id,
        sent_at=work.inboxes.now,
        subject=f"Task {ids.short(task.id)} is cancelled",
        priority="now",  # work may be under way, also without an ack
        re=task.id,
        thread=task.thread,
        move="cancel",
        fields={"fromAddress": me.name, "fromKind": me.kind, "body": request.reason or "Cancelled."},
    )


async def file(tx: Tx, request: About) -> Status:
    me = await callers.current(tx)
    message_id, work, deliveries = await _lock_message(tx, request.id)
    if me.id not in _parties(deliveries):
        raise RogerError("forbidden", f"{ids.short(message_id)} is not in your inbox.")
    if (task := work.tasks.get(message_id)) and task.state in states.OPEN and task.owner == me.id:
        raise _illegal(message_id, "is an open task. Close it: `roger reply ID --result` or `--nack`")
    await _file(work, me.id, [message_id] if me.id in _pending(deliveries) else [])
    return await messages.status_of(tx, message_id)


async def file_all(tx: Tx, _: object) -> Filed:
    me = await callers.current(tx)
    work = await LockedWork.locking(tx, [me.id])
    waiting = [row[0] for row in await tx.db.fetch(_FILEABLE, me.id)]
    await _file(work, me.id, waiting)
    return Filed(filed=len(waiting))


async def _file(work: LockedWork, session: str, message_ids: list[str]) -> None:
    """Take messages out of a session's inbox, as delivered if a token is evidence enough for it, or else refused."""
    keys = [(message_id, session) for message_id in message_ids]
    if await work.tx.db.fetchval("SELECT evidence FROM sessions WHERE id = $1", session) == "token":
        await settling.settle(work.inboxes, keys, "delivered", evidence="token")
    else:  # nothing but its transcript makes a message delivered for this session
        await undelivered.fail(work, keys, "refused", "its recipient filed it unread")
    await work.flush()


async def nudge(tx: Tx, request: About) -> Status:
    message_id, work, deliveries = await _lock_message(tx, request.id)
    task = work.tasks.get(message_id)
    if task and task.state not in states.OPEN:
        raise _illegal(message_id, f"is {task.state}, so there is nothing to ring for")
    if task and deliveries[0]["state"] == "dead":
        raise _illegal(message_id, "is a dead letter. `roger retry` sends it again")
    if deliveries[0]["state"] == "held":
        raise _illegal(message_id, "is held by a guard, and ringing would defeat that")
    if not (recipients := [task.owner] if task and task.owner else _pending(deliveries)):
        raise _illegal(message_id, "is settled, so there is nothing to ring for. `roger ping` wakes a session")
    me, now = await callers.optional(tx), work.inboxes.now_seconds
    for inbox in map(work.inboxes.modify, recipients):
        if me and me.kind != "person" and wakes.pause(inbox.wakes, inbox.cap(tx.policy), now).until:
            raise _illegal(message_id, "is with a session that has been woken as often as the operator allows")
        inbox.wakes = wakes.after_wake(inbox.wakes, now)
    await work.flush()
    await directives.issue(tx, [directives.nudge(work.inboxes[r], message_id) for r in recipients])
    return await messages.status_of(tx, message_id)


async def retry(tx: Tx, request: About) -> Status:
    message_id, work, deliveries = await _lock_message(tx, request.id)
    task = work.tasks.get(message_id)
    lost_it = {*task.former_owners} - {task.owner} if task else set()
    if not (dead := [row for row in deliveries if row["state"] == "dead" and row["recipient"] not in lost_it]):
        raise _illegal(message_id, "is not a dead letter. `roger dead` lists those")
    if task and task.state not in states.OPEN:
        raise _illegal(message_id, f"is {task.state}, so it is not sent again")
    current_ids = await lookup.current_ids(tx, (row["recipient"] for row in dead))
    await work.inboxes.lock(current_ids.values())
    if not (reachable := [row for row in dead if work.inboxes.is_open(current_ids.get(row["recipient"], ""))]):
        raise RogerError("recipient_ended", f"{tx.address(dead[0]['recipient'])} has ended. Send it to another.")
    for row in reachable:
        current = current_ids[row["recipient"]]
        await tx.db.execute(
            """
            UPDATE deliveries SET recipient = $3, seq = $4, state = 'accepted', settled_at = NULL, reason = NULL
            WHERE message_id = $1 AND recipient = $2
            """,
            *(message_id, row["recipient"], current, work.inboxes.next_seq(current, row["priority"])),
        )
    tx.changed.add(topics.ATTENTION_CAUSES)
    await work.flush()
    return await messages.status_of(tx, message_id)
