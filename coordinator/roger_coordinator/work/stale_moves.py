"""Withdraws the acks and progress reports of closed tasks, where they would otherwise pile up unread."""

from collections.abc import Collection

from roger_coordinator.inboxes import settling
from roger_coordinator.inboxes.locked import LockedInboxes

# An agent is shown them along with the result, unless its turn is so long that they begin to fill its inbox.
_STALE = """
    SELECT d.message_id::text, d.recipient
    FROM sessions s JOIN deliveries d ON d.recipient = s.id
    JOIN messages m ON m.id = d.message_id JOIN tasks t ON t.id = m.re
    WHERE s.id = ANY($1) AND (s.kind <> 'agent' OR s.id = ANY($2)) AND d.settled_at IS NULL AND d.priority = 'quiet'
      AND m.move IN ('ack', 'progress') AND t.state NOT IN ('waiting', 'open', 'accepted')
"""


async def withdraw(inboxes: LockedInboxes, senders: Collection[str]) -> None:
    """Settle them for the senders of tasks that have just closed. Those tasks and all mail must have been written."""
    if not (waiting := [name for name in senders if name in inboxes and inboxes[name].pending_quiet]):
        return
    tx = inboxes.tx
    crowded = [name for name in waiting if 2 * inboxes[name].pending_quiet >= tx.policy.undelivered_quiet]
    stale = await tx.db.fetch(_STALE, waiting, crowded)
    await settling.settle(inboxes, [(row[0], row[1]) for row in stale], "expired", "its task has closed")
    await inboxes.flush()
