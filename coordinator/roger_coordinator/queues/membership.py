"""Joins and leaves queues."""

from roger_contract import addresses, jobs, states
from roger_contract.errors import RogerError
from roger_contract.models.queues import InQueue, Queue
from roger_coordinator.db import topics
from roger_coordinator.db.database import StaleRead, Tx
from roger_coordinator.directory import callers, lookup
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.queues import dispatch
from roger_coordinator.tracking import task_list
from roger_coordinator.work import returns
from roger_coordinator.work.tasks import LockedWork

_LEAVE = "DELETE FROM queue_members WHERE session = $1 AND queue = coalesce($2, queue) RETURNING queue"
_JOBS = "SELECT id::text FROM open_tasks WHERE owner = $1 AND queue = coalesce($2, queue)"


async def join(tx: Tx, request: InQueue) -> Queue:
    me = await callers.active(tx)
    await add(tx, me.id, queue := _named(tx, request, me))
    return await task_list.queue(tx, queue)


async def leave(tx: Tx, request: InQueue) -> Queue:
    me = await callers.current(tx)
    if not await remove(tx, me.current_id, queue := _named(tx, request, me)):
        known = await task_list.queue(tx, queue)
        if not (known.members or known.waiting or known.running):
            raise RogerError("not_found", f"There is no queue {queue}. `roger queue list` shows them.")
    return await task_list.queue(tx, queue)


async def add(tx: Tx, session: str, queue: str) -> None:
    """Make a session a member of a queue, which is named in full, as +NAME@WORKSPACE."""
    inboxes = await LockedInboxes.locking(tx, [session])
    if not inboxes.is_open(session):
        raise StaleRead
    await inboxes.set_resting(session, False)
    await tx.db.execute("INSERT INTO queue_members VALUES ($1, $2) ON CONFLICT DO NOTHING", queue, session)
    tx.changed.add(topics.JOBS)


async def remove(tx: Tx, session: str, queue: str | None = None) -> bool:
    """Take a session out of one queue, or all, and return its jobs, at no cost in attempts. False if it was in none."""
    await dispatch.lock(tx)
    left = await tx.db.fetch(_LEAVE, session, queue)
    held = [row[0] for row in await tx.db.fetch(_JOBS, session, queue)]
    work = await LockedWork.locking(tx, [session], held)
    for job in work.tasks.values():
        if job.owner == session and job.state in states.OPEN:
            await returns.take_away(work, job, jobs.LEFT)
    await work.flush()
    tx.changed.add(topics.JOBS)
    return bool(left or held)


def _named(tx: Tx, request: InQueue, me: CallingSession) -> str:
    queue = lookup.target_of(tx, request.queue, me)
    assert isinstance(queue, addresses.Queue)
    return str(queue)
