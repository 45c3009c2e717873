"""Ends deliveries. Every way of settling one passes through here, under its inbox's lock."""

from roger_contract import states
from roger_contract.states import Evidence, State
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, columns
from roger_coordinator.inboxes import directives
from roger_coordinator.inboxes.locked import LockedInboxes

DeliveryKey = tuple[str, str]  # a message's ID, and its recipient

_SETTLE = """
    UPDATE deliveries d SET state = $3, reason = $4, evidence = $5, settled_at = clock()
    FROM unnest($1::uuid[], $2::text[]) AS w(id, recipient)
    JOIN messages m USING (id)
    JOIN deliveries before ON (before.message_id, before.recipient) = (w.id, w.recipient)
    WHERE (d.message_id, d.recipient) = (w.id, w.recipient) AND before.state = ANY($6)
    RETURNING w.id::text, d.recipient, d.seq, d.priority, d.signal, before.state AS was,
              EXISTS (SELECT FROM open_tasks WHERE id = w.id) AS is_open_task,
              m.sender, date_part('epoch', clock() - m.sent_at) AS age
"""


async def settle(
    inboxes: LockedInboxes,
    keys: list[DeliveryKey],
    state: State,
    reason: str | None = None,
    *,
    evidence: Evidence | None = None,
    recall: bool = True,
) -> list[Row]:
    """Move deliveries to a final state, and return those that changed. With `recall`, their hosts are told."""
    if not keys:
        return []
    tx = inboxes.tx
    rows = await tx.db.fetch(_SETTLE, *columns(keys, 2), state, reason, evidence, states.sources(state))
    pending = [row for row in rows if row["was"] not in states.SETTLED]
    for row in pending:
        inboxes.remove_waiting(row["recipient"], row["priority"], row["was"])
    if recall:
        recalls = [directives.recall(inboxes[row["recipient"]], row["id"], row["seq"]) for row in pending if row["seq"]]
        await directives.issue(tx, recalls)
    tx.changed.update(topics.session(row["sender"]) for row in rows)
    if any(row["is_open_task"] for row in rows):  # its owner's turn may be over already, and a reminder due
        tx.changed.add(topics.TIMERS)
    if any("dead" in (state, row["was"]) for row in rows):
        tx.changed.add(topics.ATTENTION_CAUSES)
    tx.settled += [(state, row["age"]) for row in rows]
    return rows
