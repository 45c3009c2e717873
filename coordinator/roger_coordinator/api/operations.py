"""Makes a FastAPI route of each of the contract's operations: authenticate, parse the body, run the handler.

The body is not declared to FastAPI. It would read that before it authenticates, and would answer 500 to some text that
it cannot echo.
"""

import asyncio
import time
from collections.abc import Coroutine
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from roger_contract import trust, wait_seconds, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import ONLOOKER_HEADER
from roger_contract.operations import FOR_ONLOOKERS, RELEASE, Operation
from roger_coordinator.api.authentication import Authenticate, as_host, as_invited, as_token
from roger_coordinator.api.handlers import HANDLERS
from roger_coordinator.db import blocking
from roger_coordinator.db.blocking import Handler
from roger_coordinator.db.database import Origin, Tx
from roger_coordinator.db.shielding import drop_error
from roger_coordinator.mail import tokens
from roger_coordinator.trust import hosts, invitations


def mount(app: FastAPI) -> None:
    for operation, handler in HANDLERS.items():
        _add_route(app, operation, as_host, handler)
    _add_route(app, trust.JOIN, as_invited, lambda tx, join: invitations.redeem(tx, tx.origin.secret, join))
    _add_route(app, trust.CONFIRM, as_host, lambda tx, _: hosts.confirm(tx, tx.origin.secret))
    _add_route(app, trust.TOKEN_SEND, as_token, tokens.send)


def _add_route(app: FastAPI, operation: Operation[..., Any], authenticate: Authenticate, handler: Handler[Any]) -> None:
    @app.post(operation.path, name=operation.name)
    async def route(http: Request, origin: Annotated[Origin, Depends(authenticate)]) -> Response:
        request = wire.parse(operation.request, wire.decode(await http.body() or b"{}"))  # `connections` limits it
        answer = await _perform(http, operation, handler, origin, request)
        return Response(wire.encode(answer), media_type="application/json")


async def _perform(
    http: Request, operation: Operation[..., Any], handler: Handler[Any], origin: Origin, request: Any
) -> object:
    database, wakeups = http.app.state.database, http.app.state.wakeups
    if origin.onlooker and operation not in FOR_ONLOOKERS:
        raise RogerError("forbidden", f"An onlooker cannot {operation.name}. Leave out the {ONLOOKER_HEADER} header.")
    if operation is trust.TOKEN_SEND:
        origin = await tokens.register_script(database, origin, request)
    elif operation is RELEASE:
        handler = partial(_unless_abandoned, http, handler)
    work = blocking.perform(database, wakeups, handler, origin, request)
    if wait_seconds.of_request(request):
        return await _while_connected(http, work, hosts.revocation(database, wakeups, origin.host))
    began = time.monotonic()
    try:
        return await work
    finally:
        database.metrics.answered(operation.name, time.monotonic() - began)


async def _while_connected(http: Request, work: Coroutine[Any, Any, Any], revocation: Coroutine[Any, Any, Any]) -> Any:
    """Await a request that blocks, but cancel it if its caller hangs up or is revoked.

    Otherwise a claim could be granted, an hour later, to somebody who no longer waits for it.
    """
    task, revoked = asyncio.create_task(work), asyncio.create_task(revocation)
    hung_up = asyncio.ensure_future(http.receive())
    try:
        await asyncio.wait([task, revoked, hung_up], return_when=asyncio.FIRST_COMPLETED)
        if not (task.done() or revoked.done()):
            raise ClientDisconnect
        return (task if task.done() else revoked).result()
    finally:
        for pending in (task, revoked, hung_up):
            pending.add_done_callback(drop_error)  # it may fail while it unwinds
            pending.cancel()


async def _unless_abandoned(http: Request, handler: Handler[Any], tx: Tx, request: Any) -> Any:
    """Run a handler, but roll back if its caller has hung up.

    A release that was held up until its caller gave up must not end a claim that the caller has made since.
    """
    answer = await handler(tx, request)
    if await http.is_disconnected():  # asked under the lock, which any later claim waits for
        raise ClientDisconnect
    return answer
