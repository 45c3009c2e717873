"""Takes in the tasks that get no delivery when they are sent: jobs, and those that come after others."""

from datetime import datetime

from roger_contract import ids, states
from roger_contract.addresses import Queue
from roger_contract.errors import RogerError
from roger_contract.models.sending import Caution
from roger_contract.states import Priority
from roger_contract.wire import invalid
from roger_coordinator.db.database import StaleRead, Tx
from roger_coordinator.directory import lookup
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.tracking import messages
from roger_coordinator.work import backlog
from roger_coordinator.work.tasks import LockedWork, TaskRow

_HAS_MEMBER = "SELECT true FROM member_states WHERE queue = $1 AND state <> 'gone' LIMIT 1"


async def find_dependencies(tx: Tx, own_id: str, references: list[str]) -> list[str]:
    """Return the IDs of what a task comes after. Only what exists can be named, so a circle is a task naming itself."""
    found = []
    for reference in references:
        if ids.identifies(reference, own_id):
            raise invalid(f"after: {reference} is this very task, so the dependency is circular.", "after")
        try:
            found.append(await messages.identify(tx, reference))
        except RogerError as error:
            if error.code != "not_found":
                raise
            text = f"after: there is no task {reference}. Send that one first; `roger tasks --all` lists them."
            raise RogerError("not_found", text, {"field": "after"}) from None
    return list(dict.fromkeys(found))


async def lack_of_members(tx: Tx, queue: Queue) -> Caution | None:
    """Warn of a queue that nobody works on, and name one that the sender may have meant."""
    if await tx.db.fetchval(_HAS_MEMBER, str(queue)):
        return None
    if (near := await lookup.nearest_queue(tx, queue)) == str(queue):
        return Caution(code="no_members", message=f"No member of {queue} is running. The job waits until one is.")
    advice = f"Did you mean {near}? `roger reassign` moves it." if near else "The job waits until somebody joins."
    return Caution(code="no_members", message=f"{queue} has no members. {advice}")


def check(
    work: LockedWork, after: list[str], sender: CallingSession, addressee: str | None, priority: Priority
) -> None:
    """Raise if a new task cannot wait for these, or is over its addressee's limits. Otherwise it is counted."""
    inboxes = work.inboxes
    for needs in after:
        if needs not in work.tasks:
            text = f"after: {ids.short(needs)} is not a task, or is no longer kept. Only a task can be waited for."
            raise invalid(text, "after")
    if addressee is None:
        return
    if not inboxes.is_open(addressee):
        raise StaleRead
    inboxes.refuse_token(addressee)
    if error := sender.kind != "person" and inboxes.limit_error(sender.id, addressee, priority):
        raise error
    inboxes.count_send(sender.id, addressee)
    inboxes.modify(addressee)


def open_task(work: LockedWork, task: TaskRow, after: list[str], expires_at: datetime | None) -> None:
    """Open a task as waiting. It is cancelled at once if one that it comes after has ended, and is not done."""
    if reason := next(filter(None, (_why_never_done(work, needs) for needs in after)), None):
        task.state, task.reason = "cancelled", reason
        work.open(task)
    else:
        work.open_waiting(task, backlog.Entry(after, expires_at))


def _why_never_done(work: LockedWork, task_id: str) -> str | None:
    if not (task := work.tasks.get(task_id)):  # after a restore, a withdrawn or refused one comes back as a mere record
        return backlog.dependency_failure(task_id, "cancelled or lost", None)
    if task.state in {"done", *states.UNFINISHED}:
        return None
    return backlog.dependency_failure(task_id, task.state, task.reason)
