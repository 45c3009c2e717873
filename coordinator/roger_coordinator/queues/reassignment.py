"""Gives a task that has not ended to another session, or to a queue."""

from roger_contract import addresses, ids, jobs, states
from roger_contract.errors import RogerError
from roger_contract.models.queues import Reassign
from roger_contract.models.tracking import Status
from roger_contract.wire import invalid
from roger_coordinator.db.database import StaleRead, Tx
from roger_coordinator.directory import callers, lookup
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.queues import dispatch
from roger_coordinator.tracking import messages
from roger_coordinator.work import returns
from roger_coordinator.work.tasks import LockedWork, TaskRow


async def reassign(tx: Tx, request: Reassign) -> Status:
    me, task_id = await callers.current(tx), await messages.identify(tx, request.id)
    target = lookup.target_of(tx, request.to, me)
    if isinstance(target, (addresses.Room, addresses.Broadcast)):
        raise invalid("to: a task has one owner. Name a session, or a +queue.", "to")
    queue = str(target) if isinstance(target, addresses.Queue) else None
    addressee = None if queue else await lookup.resolve(tx, request.to, me)
    await dispatch.lock(tx)
    if not (sides := await tx.db.fetchrow("SELECT sender, owner FROM tasks WHERE id = $1", task_id)):
        raise RogerError("illegal_move", f"{ids.short(task_id)} is not a task. Send a new message instead.")
    work = await LockedWork.locking(tx, filter(None, (*sides.values(), addressee)), [task_id])
    task = work.tasks[task_id]
    _check(work, task, me, addressee)
    if addressee is None or addressee != task.owner:
        await _move(work, task, me, request, addressee, queue)
        await work.flush()
        await dispatch.run(tx)  # so that the answer can name its new owner
    status = await messages.status_of(tx, task_id)
    if status.why and isinstance(target, addresses.Queue):
        near = await lookup.nearest_queue(tx, target)
        status.why += f". Did you mean {near}?" if near and near != queue else ""
    return status


def _check(work: LockedWork, task: TaskRow, me: CallingSession, addressee: str | None) -> None:
    name = f"Task {ids.short(task.id)}"
    if me.current_id != task.sender and me.kind != "person":
        raise RogerError(
            "forbidden", f"{name} can be reassigned only by its sender or a person. Its owner can nack it."
        )
    if task.state not in states.UNFINISHED:
        raise RogerError("illegal_move", f"{name} is {task.state}, and has one ending. Send a new one.")
    if addressee and not work.inboxes.is_open(addressee):
        raise StaleRead
    lookup.refuse_guest(addressee)
    work.inboxes.refuse_token(addressee)


async def _move(
    work: LockedWork, task: TaskRow, me: CallingSession, request: Reassign, addressee: str | None, queue: str | None
) -> None:
    """Have a task wait for its new owner. A job stays one, and so returns to its queue if that owner loses it."""
    why = f": {request.reason}" if request.reason else ""
    if task.state in states.OPEN:
        await returns.take_away(work, task, jobs.REPLACED, f"{me.name} has reassigned it{why}")
    elif queue:
        task.declined_by = []
    task.owner, task.queue = addressee, queue or task.queue
    work.move(task, "waiting", f"reassigned to {request.to}")
    if me.current_id != task.sender:
        text = f"{me.name} has reassigned your task {ids.short(task.id)} to {queue or request.to}{why}"
        work.inboxes.add_notice(task.sender, "task_reassigned", text, messages=[task.id], quiet=True)
