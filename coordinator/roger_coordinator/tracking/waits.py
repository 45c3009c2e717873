"""Blocks until messages are delivered or answered, without ever deadlocking."""

from roger_contract import states
from roger_contract.models.messages import Status, Wait, Waited
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Tx
from roger_coordinator.directory import callers
from roger_coordinator.tracking import messages

_FIRST_ANSWER = """
    SELECT a.id::text FROM messages m JOIN messages a ON a.thread = coalesce(m.thread, m.id) AND a.re = m.id
    WHERE m.id = $1 AND (a.move IN ('result', 'nack', 'fail')
                         OR NOT $2 AND a.move IS NULL AND NOT a.is_reaction AND a.sender <> m.sender)
    ORDER BY a.position LIMIT 1
"""
_BLOCK = """
    INSERT INTO waits
    SELECT $1, m.id, m.position, $2, coalesce(t.owner, d.recipient), clock() + $4 * interval '1 second'
    FROM messages m LEFT JOIN tasks t USING (id) JOIN deliveries d ON d.message_id = m.id
    WHERE m.id = ANY($3::uuid[]) AND coalesce(d.signal, 'user_request') = 'user_request'
    ORDER BY d.settled_at NULLS FIRST
    ON CONFLICT DO NOTHING RETURNING true
"""
# A wait ends early for a question that is newer than its own, so in a cycle exactly one does.
# That is a task not yet acknowledged, from somebody whom it waits for; or whatever the last of a
# chain of blocked sessions waits for from this one.
_QUESTION = """
    WITH RECURSIVE reached(session, newest) AS (
        SELECT awaited, position FROM waits WHERE call = $1
        UNION
        SELECT w.awaited, greatest(r.newest, w.position)
        FROM reached r JOIN waits w ON w.session = r.session AND w.until > clock()
    )
    SELECT t.id::text FROM waits w JOIN open_tasks t ON t.owner = $2 AND t.sender = w.awaited AND t.state = 'open'
    JOIN messages m USING (id) WHERE w.call = $1 AND m.position > w.position
    UNION ALL
    SELECT w.message_id::text FROM reached r JOIN waits w ON w.session = r.session AND w.awaited = $2
    WHERE w.position > r.newest AND w.until > clock()
    LIMIT 1
"""


async def wait(tx: Tx, request: Wait) -> Waited | Blocked[Waited]:
    me = await callers.optional(tx)
    statuses = [await messages.status_of(tx, await messages.identify(tx, ref)) for ref in request.ids]
    unfinished = [status for status in statuses if not await _finish(tx, status, request)]
    if not unfinished or (request.any and len(unfinished) < len(statuses)):
        return Waited(outcome="finished", messages=statuses)
    # A wait for delivery blocks on the other side too: while that waits, it writes nothing to its transcript.
    awaited = [status.id for status in unfinished]
    if me and tx.origin.call:
        await tx.db.execute(
            "DELETE FROM waits WHERE call = $1 AND message_id <> ALL($2::uuid[])", tx.origin.call, awaited
        )
        if await tx.db.fetch(_BLOCK, tx.origin.call, me.current_id, awaited, request.timeout):
            tx.changed.add(topics.WAITS)
        if question := await tx.db.fetchval(_QUESTION, tx.origin.call, me.current_id):
            await _unblock(tx)
            [asked] = await messages.load(tx, [question], exact=True)
            return Waited(outcome="question", messages=statuses, question=asked)
    senders = await tx.db.fetch(
        """
        SELECT unnest(ARRAY[m.sender, s.successor, $2]) FROM messages m LEFT JOIN sessions s ON s.id = m.sender
        WHERE m.id = ANY($1::uuid[])
        """,
        *([status.id for status in unfinished], me and me.current_id),
    )
    wanted = [topics.WAITS, *(topics.session(row[0]) for row in senders if row[0])]
    return Blocked(wanted, Waited(outcome="timeout", messages=statuses), clean_up=_unblock)


def _wants_answer(status: Status, request: Wait) -> bool:
    return request.until == "answered" or (request.until is None and status.task is not None)


async def _finish(tx: Tx, status: Status, request: Wait) -> bool:
    """Whether the wait for this message is over. Adds the answer to its status, if there is one."""
    if not _wants_answer(status, request):
        return status.state in states.SETTLED or not status.deliveries
    if answer := await tx.db.fetchval(_FIRST_ANSWER, status.id, status.task is not None):
        [status.answer] = await messages.load(tx, [answer], exact=True)
        if status.task and status.task.state in states.OPEN:  # it was answered between the two reads
            status.task = (await messages.status_of(tx, status.id)).task
        return True
    closed = status.task is not None and status.task.state not in states.OPEN
    return closed or ({delivery.state for delivery in status.deliveries} or {status.state}) <= states.FAILED


async def _unblock(tx: Tx) -> None:
    await tx.db.execute("DELETE FROM waits WHERE call = $1", tx.origin.call)
