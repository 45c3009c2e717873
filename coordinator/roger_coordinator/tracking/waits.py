"""Blocks until messages are delivered or answered, something needs the waiter, or a task's owner is gone."""

from roger_contract import states
from roger_contract.models.tracking import Status, Wait, Waited
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Tx
from roger_coordinator.directory import callers
from roger_coordinator.tracking import absences, messages, prerequisites
from roger_coordinator.tracking.waiter import Waiter

_FIRST_ANSWER = """
    SELECT a.id::text FROM messages m JOIN messages a ON a.thread = coalesce(m.thread, m.id) AND a.re = m.id
    WHERE m.id = $1 AND (a.move = ANY($3)
                         OR NOT $2 AND a.move IS NULL AND NOT a.is_reaction AND a.sender <> m.sender)
    ORDER BY a.position LIMIT 1
"""
_SENDERS = """
    SELECT unnest(ARRAY[m.sender, s.successor, t.sender])
    FROM messages m LEFT JOIN sessions s ON s.id = m.sender LEFT JOIN tasks t ON t.id = m.id
    WHERE m.id = ANY($1::uuid[])
"""


async def wait(tx: Tx, request: Wait) -> Waited | Blocked[Waited]:
    me = await callers.optional(tx)
    statuses = [await messages.status_of(tx, await messages.identify(tx, ref)) for ref in request.ids]
    finished = [status for status in statuses if await _finish(tx, status, request)]
    if len(finished) == len(statuses) or (request.any and finished):
        succeeded = all(_has_succeeded(status, request) for status in finished)
        return Waited(outcome="finished", succeeded=succeeded, messages=statuses)

    awaited = [status.id for status in statuses if status not in finished]
    owners = await absences.owners(tx, awaited, request.await_recipient)
    waiting = [status.id for status in statuses if status.task and status.task.state == "waiting"]
    earlier = await prerequisites.under_way(tx, waiting)
    owners |= await prerequisites.absent_owners(tx, waiting, earlier, request.await_recipient)
    for status in statuses:
        if (owner := owners.get(status.id)) and (owner.is_absent or not status.why):
            status.why = owner.why
    waiter = me and await Waiter.of(tx, me, request.wait_id)
    if waiter and (needed := await _needs_the_waiter(waiter, request, statuses, awaited, earlier)):
        await Waiter.unblock(tx)
        return needed
    # If any answer will do, the wait is in vain only once every owner is gone.
    left = [owners[task].seconds_left if task in owners else absences.NEVER for task in awaited]
    if (seconds := max(left) if request.any else min(left)) <= 0:
        await Waiter.unblock(tx)
        return Waited(outcome="owner_gone", messages=statuses)

    sessions = {row[0] for row in await tx.db.fetch(_SENDERS, awaited)} | {me and me.current_id}
    wanted = [topics.WAITS, *(topics.session(session) for session in sessions if session)]
    return Blocked(wanted, Waited(outcome="timeout", messages=statuses), clean_up=Waiter.unblock, again_in=seconds)


async def _needs_the_waiter(
    waiter: Waiter, request: Wait, statuses: list[Status], awaited: list[str], earlier: list[str]
) -> Waited | None:
    """Record the wait, and return its early end if there is a question or urgent mail for the waiter."""
    await waiter.block_on(awaited, request.timeout)
    if question := await waiter.question_about([*awaited, *earlier]):
        return Waited(outcome="question", messages=statuses, question=question)
    tasks = [status.id for status in statuses if status.task]
    asked = [status.id for status in statuses if not status.task and _wants_answer(status, request)]
    if mail := await waiter.interruption(tasks, asked):
        return Waited(outcome="interrupted", messages=statuses, interruption=mail)
    return None


def _wants_answer(status: Status, request: Wait) -> bool:
    return request.until == "answered" or (request.until is None and status.task is not None)


async def _finish(tx: Tx, status: Status, request: Wait) -> bool:
    """Whether the wait for this message is over. Adds the answer to its status, if there is one."""
    if status.task and status.task.state == "waiting":
        return False
    if not _wants_answer(status, request):
        return status.state in states.SETTLED or not status.deliveries
    is_job = bool(status.task and status.task.queue)  # which outlives a nack, and a delivery that is lost
    moves = states.ANSWERS - {"nack"} if is_job else states.ANSWERS
    if answer := await tx.db.fetchval(_FIRST_ANSWER, status.id, status.task is not None, moves):
        [status.answer] = await messages.load(tx, [answer], exact=True)
        if status.task and status.task.state in states.OPEN:  # it was answered between the two reads
            status.task = (await messages.status_of(tx, status.id)).task
        if status.task:
            status.task.git = None  # the answer has it
        return True
    closed = status.task is not None and status.task.state not in states.UNFINISHED
    lost = ({delivery.state for delivery in status.deliveries} or {status.state}) <= states.FAILED
    return closed or (lost and not is_job) or _is_no_longer_kept(status)


def _has_succeeded(status: Status, request: Wait) -> bool:
    """Whether a finished message has ended as its sender hoped."""
    if _wants_answer(status, request):
        return status.task.state == "done" if status.task else status.answer is not None
    if _is_no_longer_kept(status):  # it may have been a task, with any ending
        return request.until == "delivered"
    return bool(status.deliveries) and status.state not in states.FAILED  # a post may have reached nobody


def _is_no_longer_kept(status: Status) -> bool:
    return status.state == "delivered" and not status.deliveries
