"""Takes a task from its owner: to return it to its queue, to give it to another, or because that owner has ended."""

from roger_contract import ids, jobs, limits, states
from roger_contract.jobs import Loss
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.inboxes import settling
from roger_coordinator.work import loans
from roger_coordinator.work.tasks import LockedWork, TaskRow

# There is no delivery after a clear. A host that is out of reach cannot report what it has shown.
_OWNER = f"""
    SELECT coalesce(s.alias, (SELECT name FROM aliases WHERE session = s.id LIMIT 1), s.id) AS name,
           d.state IS NULL OR d.state = 'delivered'
               OR d.state = 'received' AND h.reachable_until_up <= uptime() AS may_have_seen,
           d.state IN ('accepted', 'received') AS is_on_its_way,
           h.reachable_until_up + {limits.OUT_OF_REACH_SECONDS} <= uptime() AS has_stopped_edits
    FROM sessions s JOIN hosts h ON h.name = s.host
    LEFT JOIN LATERAL (SELECT state FROM delivery_states WHERE message_id = $1 AND recipient = $2 LIMIT 1) d ON true
    WHERE s.id = $2
"""
_RESTING = " You get no other job until you send something, or join your queue again."


async def may_have_started(tx: Tx, task: TaskRow) -> bool:
    """Whether a task's owner may be at work on it, and so must be told to stop."""
    return task.state in states.OPEN and _has_seen(task, await tx.db.fetchrow(_OWNER, task.id, task.owner))


def _has_seen(task: TaskRow, owner: Row | None) -> bool:
    if owner is None:
        return False
    return bool(task.last_move or owner["may_have_seen"] or (owner["is_on_its_way"] and is_stopped_unseen(task)))


def is_stopped_unseen(task: TaskRow) -> bool:
    """Whether a task's owner is told to stop even before there is evidence that it has the task.

    A job wakes its owner, which may be editing before that evidence is in, and its claims go straight to the next job.
    """
    return bool(task.queue and task.claims)


async def take_away(work: LockedWork, task: TaskRow, loss: Loss, words: str | None = None) -> None:
    """Take an open task from its owner. It then waits with none, or has failed if that was its last attempt."""
    tx, inboxes, owner = work.tx, work.inboxes, task.owner
    assert owner is not None
    await inboxes.lock([owner])
    row = await tx.db.fetchrow(_OWNER, task.id, owner)
    name = row["name"] if row else tx.address(owner)
    await settling.settle(inboxes, [(task.id, owner)], "cancelled", "the task was taken back")
    if row and loss is not jobs.DECLINED and (loss.rests_owner or _has_seen(task, row)):
        text = f"Task {ids.short(task.id)} is no longer yours ({words or f'you {loss.what}'}). Stop working on it."
        text += _RESTING if loss.rests_owner else ""
        stop = inboxes.add_notice(owner, "task_withdrawn", text, messages=[task.id], urgent=True)
        if stop and not row["has_stopped_edits"]:
            await loans.hold_until_seen(tx, task.id, stop)
    if loss.rests_owner:
        await inboxes.set_resting(owner, True)

    task.former_owners = [*(former for former in task.former_owners if former != owner), owner]
    task.declined_by = [*task.declined_by, owner] if loss.bars_owner else task.declined_by
    state, task.lost_attempts = jobs.after_loss(loss, task.lost_attempts)
    task.last_move = task.last_content = task.owner = None
    task.reason = f"{name} {loss.what}"
    if state == "failed":
        task.reason = f"all {limits.JOB_ATTEMPTS} attempts were lost, the last when {task.reason}"
        await inboxes.lock([task.sender])
        text = f"Job {ids.short(task.id)} has failed: {task.reason}."
        inboxes.add_notice(task.sender, "job_failed", text, messages=[task.id])
    work.move(task, state, task.reason)


async def abandon(work: LockedWork, task_id: str) -> None:
    """Deal with a task whose owner has ended. A job goes back to its queue, and any other is cancelled."""
    await work.lock([task_id])
    if not ((task := work.tasks.get(task_id)) and task.owner and task.state in states.UNFINISHED):
        return
    if not task.queue:
        await work.abandon(task_id, "its owner has ended")
        text = f"Task {ids.short(task.id)} is cancelled: its owner, {work.tx.address(task.owner)}, has ended."
        work.inboxes.add_notice(task.sender, "task_abandoned", text, messages=[task.id], alert=True)
    elif task.state == "waiting":
        task.owner = None
        work.move(task, "waiting")
    else:
        await take_away(work, task, jobs.EXITED)
