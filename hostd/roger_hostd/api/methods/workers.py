"""The methods that spawn a worker, peek at it and stop it."""

import asyncio
from dataclasses import replace

from roger_contract import ids
from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models.sessions import Find
from roger_contract.models.workers import AboutWorker, Spawn, Worker, Workers
from roger_hostd.api.caller import SocketCaller
from roger_hostd.workers import registry
from roger_hostd.workers.plans import PersonsChoices


async def spawn(caller: SocketCaller, request: Spawn) -> Workers:
    """Send a spawn to its host through the coordinator, without the caller's arguments and variables."""
    host, request_id = caller.host, ids.mint()
    public = replace(request, id=request_id, arguments=None, environment=None)
    if not (_is_person(caller) and request.host in (None, host.settings.host_id)):
        if request.arguments:
            text = "Only a person on the worker's own host may give it arguments. Put them in a profile there."
            raise RogerError("forbidden", text)
        return await caller.forward(op.SPAWN, public)
    variables = {name: value for name, _, value in (each.partition("=") for each in request.environment or ())}
    folder = caller.workdir.folder if caller.workdir else None
    choices = PersonsChoices(request.arguments or [], variables, folder, caller.current_workspace)
    with host.spawner.expecting(request_id, choices):
        return await caller.forward(op.SPAWN, public)


async def peek(caller: SocketCaller, request: AboutWorker) -> Worker:
    if worker := await _own_worker(caller, request):
        return await caller.host.workers.look_at(worker)
    return await caller.forward(op.PEEK, request)


async def stop(caller: SocketCaller, request: AboutWorker) -> Worker:
    if worker := await _own_worker(caller, request):
        return await asyncio.shield(caller.host.stopper.stop(worker))  # the caller may be the very worker
    return await caller.forward(op.STOP, request)


async def _own_worker(caller: SocketCaller, request: AboutWorker) -> registry.Worker | None:
    """Return the worker on this host that is meant, or None for another host. A running one needs no coordinator."""
    workers, workspace = caller.host.workers, caller.current_workspace
    if request.host not in (None, workers.host):
        return None
    found = workers.find(request.who, workspace)
    if not (request.host or (found and found.is_running())):  # its role may have passed to a worker elsewhere
        try:
            holder = await caller.forward(op.FIND, Find(request.who))
            if holder.host != workers.host and (not found or holder.presence != "gone"):
                return None
        except RogerError as error:
            if error.transient and not found:
                raise
    return workers.require(request.who, workspace, is_own_person=_is_person(caller))


def _is_person(caller: SocketCaller) -> bool:
    return caller.session.profile.kind == "person"
