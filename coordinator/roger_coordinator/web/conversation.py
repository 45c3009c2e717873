"""Reads one message with its thread, its task and its deliveries."""

from typing import Any

from roger_contract import limits, wire
from roger_contract.models.fields import Count
from roger_contract.models.messages import About
from roger_contract.models.tracking import Status
from roger_coordinator.db.database import Tx
from roger_coordinator.tracking import messages
from roger_coordinator.web import names
from roger_coordinator.web.traffic import END, PAGE

_REPLIES = "SELECT id::text, position FROM messages WHERE thread = $1 AND position < $2 ORDER BY position DESC LIMIT $3"
_IN_ORDER = "SELECT id::text FROM messages WHERE id = ANY($1::uuid[]) ORDER BY position"
# The message itself, or else the one that it answers, or else the first of its thread.
_TASK = """
    SELECT id::text, sender, CASE WHEN state IN ('cancelled', 'failed') THEN reason END AS why
    FROM unnest($1::uuid[]) WITH ORDINALITY AS w(id, n) JOIN tasks USING (id) ORDER BY n LIMIT 1
"""
# A task of the person's own that a reply in this thread would answer: the opened one, or else the latest.
_OWED = """
    SELECT id::text, sender, state FROM open_tasks WHERE thread = $1 AND owner = $2
    ORDER BY id = $3 DESC, opened_up DESC
"""
_NEIGHBOURS = """
    SELECT id::text, subject, state FROM (SELECT {} AS id FROM dependencies WHERE {} = $1 LIMIT $2) d
    JOIN tasks USING (id) JOIN messages USING (id) ORDER BY position
"""
_AFTER, _BEFORE = _NEIGHBOURS.format("needs", "task"), _NEIGHBOURS.format("task", "needs")
# `sent_at` is earlier for what waited in an outbox. A notice has no decision, and clean-up renews an old one's time.
_COMMITTED = """
    SELECT coalesce(decided_at, sent_at) FROM messages LEFT JOIN sends USING (id)
    WHERE id = $1 AND sent_at > clock() - $2 * interval '1 second'
"""


@wire.request
class Opened(About):
    before: Count = END


async def read(tx: Tx, request: Opened) -> dict[str, Any]:
    """Return a message's status, and a page of its thread. A message that is no longer kept still has a status."""
    status = await messages.status(tx, request)
    if not (found := await messages.load(tx, [status.id])):
        return {"status": status, "thread": []}
    [message] = found
    first = message.thread or message.id
    replies = await tx.db.fetch(_REPLIES, first, request.before, PAGE + 1)
    task = await _task(tx, status, [message.id, message.re, first])
    owed = await tx.db.fetchrow(_OWED, first, tx.origin.session, message.id)
    shown = [first, message.id, *(row["id"] for row in (task, owed, *replies[:PAGE]) if row)]
    thread = await messages.load(tx, [row["id"] for row in await tx.db.fetch(_IN_ORDER, shown)])
    parties = [who for message in thread for who in (message.sender, message.to)]
    return {
        "status": status,
        "thread": thread,
        "earlier": replies[PAGE - 1]["position"] if len(replies) > PAGE else None,
        "task": task,
        "owed": owed,
        "committedAt": await tx.db.fetchval(_COMMITTED, status.id, float(tx.policy.remember_seconds)),
        "former": await names.former(tx, [*parties, *(d.to for d in status.deliveries), (task or {}).get("owner")]),
    }


async def _task(tx: Tx, opened: Status, candidates: list[str | None]) -> dict[str, Any] | None:
    """Describe the first of these messages that is a task, with the tasks that it comes after and before."""
    if not (row := await tx.db.fetchrow(_TASK, candidates)):
        return None
    status = opened if row["id"] == opened.id else await messages.status_of(tx, row["id"])
    assert status.task is not None
    return {
        **wire.dump(status.task),
        **row,
        "why": status.why if status.task.state == "waiting" else row["why"],
        "after": await tx.db.fetch(_AFTER, status.id, limits.DEPENDENCIES),
        "before": await tx.db.fetch(_BEFORE, status.id, PAGE),
    }
