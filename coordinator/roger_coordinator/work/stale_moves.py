"""Withdraws the unread acks and progress reports of tasks that have closed. They stay on the thread."""

from roger_coordinator.inboxes import settling
from roger_coordinator.inboxes.locked import LockedInboxes

# As a join, the deliveries would be found by reading all that the sender has pending.
_STALE = """
    SELECT m.id::text, t.sender
    FROM unnest($1::uuid[], $2::text[]) AS t(id, sender) JOIN messages task USING (id)
    JOIN messages m ON m.thread = coalesce(task.thread, task.id) AND m.re = task.id
    WHERE m.move IN ('ack', 'progress')
      AND (SELECT settled_at IS NULL FROM deliveries WHERE (message_id, recipient) = (m.id, t.sender))
"""


async def withdraw(inboxes: LockedInboxes, closed: dict[str, str]) -> None:
    """Settle them for these tasks, each given with its sender. The tasks and all mail must have been written."""

    def has_more_than_the_answer(sender: str) -> bool:
        return sender in inboxes and bool(inboxes[sender].pending_quiet or inboxes[sender].pending > 1)

    if suspects := {task: sender for task, sender in closed.items() if has_more_than_the_answer(sender)}:
        stale = await inboxes.tx.db.fetch(_STALE, list(suspects), list(suspects.values()))
        await settling.settle(inboxes, [(row[0], row[1]) for row in stale], "expired", "its task has closed")
        await inboxes.flush()
