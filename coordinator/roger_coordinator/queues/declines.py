"""Tells a job's sender, once, that every member of its queue has declined it. It stays there for a new member."""

from roger_contract import addresses, ids
from roger_coordinator.db.database import Tx
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.sessions import people
from roger_coordinator.tracking import holdups

_DECLINED_BY_ALL = f"""
    UPDATE backlog b SET refusal = 'all' FROM tasks t
    WHERE b.refusal = 'some' AND t.id = b.id AND t.owner IS NULL AND (
        SELECT bool_and(session = ANY({holdups.DECLINERS})) FROM queue_members JOIN presence USING (session)
        WHERE queue = b.queue AND NOT exited)
    RETURNING b.id::text, b.queue, t.sender, t.declined_by
"""


async def tell_senders(tx: Tx) -> None:
    """Tell them as `now`, which ends an agent's wait. A script may never read that, so its user hears too."""
    if not (rows := await tx.db.fetch(_DECLINED_BY_ALL)):
        return
    inboxes = await LockedInboxes.locking(tx, (row["sender"] for row in rows))
    for job, queue, sender, members in rows:
        text = f"Every member of {queue} has declined job {ids.short(job)}. See its thread, and reassign or cancel it."
        is_script = addresses.is_script(sender)
        inboxes.add_notice(sender, "job_declined", text, messages=[job], urgent=True, alert=not is_script)
        if is_script:
            await people.tell(inboxes, [sender, *members], "job_declined", text, [job])
    await inboxes.flush()
