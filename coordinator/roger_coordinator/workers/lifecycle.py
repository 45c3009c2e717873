"""Gives a worker its first task, and takes back what a stopped one held."""

from dataclasses import replace

from roger_contract.errors import RogerError
from roger_contract.models.claims import Release
from roger_contract.models.fields import Done
from roger_contract.models.sending import Send
from roger_contract.models.workers import FirstTask, StoppedWorker
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Origin, Tx
from roger_coordinator.mail import sending
from roger_coordinator.queues import membership
from roger_coordinator.sessions import presence
from roger_coordinator.work import claims

_TASK = """
    SELECT r.task, r.workspace, sender.id AS sender, sender.host FROM worker_requests r
    JOIN sessions asker ON asker.id = r.sender JOIN sessions sender ON sender.id = coalesce(asker.successor, asker.id)
    WHERE r.id = $1 AND r.host = $2 AND r.task IS NOT NULL AND (SELECT host FROM sessions WHERE id = $3) = $2
"""


async def send_first_task(tx: Tx, request: FirstTask) -> Done:
    """Send a spawn's task in the name of whoever asked for it, who may be on another host, and long gone."""
    row = await tx.db.fetchrow(_TASK, request.request, tx.origin.host, request.session)
    if row is None:
        raise RogerError("not_found", "The request that had it is no longer kept. Send the task yourself.")
    asker = Origin(host=row["host"], session=row["sender"], workspace=row["workspace"])
    task = Send(tx.address(request.session), row["task"], task=True, id=request.id)
    sent = await sending.send(replace(tx, origin=asker), task)
    if isinstance(sent, Blocked) and isinstance(sent.otherwise, RogerError):
        raise sent.otherwise
    return Done()


async def release_stopped(tx: Tx, request: StoppedWorker) -> Done:
    """Free a stopped worker's jobs and claims now. Unlike one that has died, it is not expected back."""
    if await presence.mark_exited(tx, [request.session]):
        await membership.remove(tx, request.session)
        as_worker = replace(tx, origin=replace(tx.origin, session=request.session))
        await claims.release(as_worker, Release(all=True))
    return Done()
