"""Decides what a reply's move does to its task, and does it."""

from typing import NamedTuple

from roger_contract import ids, jobs
from roger_contract.errors import RogerError
from roger_contract.models.sending import Caution
from roger_contract.states import ANSWERS, TASK, Move, TaskState
from roger_coordinator.db.database import Row, StaleRead
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.inboxes.new_mail import NewMessage
from roger_coordinator.mail.routing import RoutedSend
from roger_coordinator.work import restores, returns
from roger_coordinator.work.tasks import LockedWork, TaskRow

_NOT_OWNER = Caution(code="not_owner", message="The task is no longer yours, so this is kept as a quiet reply.")
_STILL_OPEN = Caution(code="still_open", message="The task stays open, and its sender waits, until you give a result.")
_ANSWERED = Caution(code="answered", message="You had answered already, so this goes as a plain reply.")


class Effect(NamedTuple):
    task: TaskRow | None = None
    move: Move | None = None  # absent if it is a repeat, or comes too late: the reply is then a plain one
    state: TaskState | None = None  # that it leads to


async def check(work: LockedWork, route: RoutedSend, sender: CallingSession) -> Effect:
    """Return the effect of an item's move, if it has one. Raises if the move is not allowed."""
    move, original = route.item.reply.move if route.item.reply else None, route.original
    if original is None:
        return Effect()
    if move is None:
        if sender.kind == "person" and original["awaits"] == sender.current_id and route.item.queued_for is None:
            route.cautions.append(_STILL_OPEN)
        return Effect()
    name = ids.short(original["id"])
    if not (task := work.tasks.get(original["id"])):
        if move in ("nack", "fail", "progress"):
            raise RogerError("illegal_move", f"{name} is not a task, so it takes no {move}. Reply plainly.")
        return Effect(move=move)
    if task.sender != original["sender"]:
        raise StaleRead
    if not route.acceptance or route.acceptance.move:
        await restores.recognise_owner(work, task, sender.current_id, move, is_replay=bool(route.acceptance))
    if _has_lost(task, original, sender.current_id):
        if move not in ANSWERS or route.is_bare:
            raise RogerError("illegal_move", f"Task {name} is no longer yours. Stop working on it.")
        route.cautions.append(_NOT_OWNER)
        return Effect()
    if task.state == "cancelled" and move in ANSWERS and task.owner in (sender.id, sender.current_id):
        if original["owner_expired"]:  # its sender never withdrew it
            return Effect(task, move, TASK["open", move])
        if route.item.queued_for is not None and not route.is_bare:  # its owner could not know, so the work is kept
            return Effect(task)
    state = task.after(move, sender.current_id)
    if not state and move in ANSWERS and sender.kind == "person":
        route.cautions.append(_ANSWERED)
    return Effect(task, move if state else None, state)


def _has_lost(task: TaskRow, original: Row, session: str) -> bool:
    """Whether a session, or one that it has succeeded, had this task and has it no more."""
    former = {*task.former_owners, *original["heirs_of_former_owners"]}
    return session in former and (task.owner != session or task.state == "waiting")


async def apply(work: LockedWork, task: TaskRow, state: TaskState, route: RoutedSend, message: NewMessage) -> None:
    if state == "waiting":
        await returns.take_away(work, task, jobs.DECLINED)
        return
    task.progress = message.subject if message.move == "progress" else task.progress
    task.last_move, task.last_content, task.reason = message.id, route.record.fingerprint, None
    work.move(task, state, message.subject if route.item.content.body else None)
