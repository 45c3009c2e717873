"""Reads one message with its thread, its task and its deliveries."""

from typing import Any

from roger_contract import wire
from roger_contract.models.fields import Count
from roger_contract.models.messages import About
from roger_coordinator.db.database import Tx
from roger_coordinator.tracking import messages
from roger_coordinator.web import names
from roger_coordinator.web.traffic import END, PAGE

_REPLIES = "SELECT id::text, position FROM messages WHERE thread = $1 AND position < $2 ORDER BY position DESC LIMIT $3"
_IN_ORDER = "SELECT id::text FROM messages WHERE id = ANY($1::uuid[]) ORDER BY position"
# The message itself, or else the one that it answers, or else the first of its thread.
_TASK = """
    SELECT id::text, sender FROM unnest($1::uuid[]) WITH ORDINALITY AS w(id, n) JOIN tasks USING (id) ORDER BY n LIMIT 1
"""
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
    task = await tx.db.fetchrow(_TASK, [message.id, message.re, first])
    shown = [first, message.id, task and task["id"], *(row["id"] for row in replies[:PAGE])]
    thread = await messages.load(tx, [row["id"] for row in await tx.db.fetch(_IN_ORDER, shown)])
    terms = task and (status if task["id"] == status.id else await messages.status_of(tx, task["id"])).task
    parties = [*(m.sender for m in thread), *(d.to for d in status.deliveries), terms.owner if terms else None]
    return {
        "status": status,
        "thread": thread,
        "earlier": replies[PAGE - 1]["position"] if len(replies) > PAGE else None,
        "task": task and terms and wire.dump(terms) | dict(task),
        "committedAt": await tx.db.fetchval(_COMMITTED, status.id, float(tx.policy.remember_seconds)),
        "former": await names.former(tx, parties),
    }
