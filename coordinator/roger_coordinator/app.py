"""The HTTP face: one route for each operation, the stream, and one shape for every error.

Routes read and parse their own bodies. FastAPI would do that before it checks the credential, with no
limit on size, and would answer 500 to some text that it cannot echo.
"""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from functools import partial
from typing import Any
from urllib.parse import unquote

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST
from sse_starlette import EventSourceResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from roger_contract import addresses, limits, trust, wire
from roger_contract.errors import RogerError, Unfamiliar
from roger_contract.models.link import DAEMON_HEADER, SESSION_HEADER, STREAM_PATH, WORKSPACE_HEADER
from roger_contract.operations import RELEASE, Operation, patience
from roger_contract.settings import CoordinatorSettings
from roger_coordinator import calls, openapi, topics, versions, vitals
from roger_coordinator.database import Database, Lapsed, Origin, Tx
from roger_coordinator.handlers import HANDLERS
from roger_coordinator.stream import Stream
from roger_coordinator.trust import hosts, invitations, tls, tokens
from roger_coordinator.wakeups import Wakeups
from roger_coordinator.web import routes as web

log = logging.getLogger(__name__)

Endpoint = Callable[[Request], Awaitable[Response]]

_BEFORE_THE_CHECK = ("validation_failed", "oversized_content")


class _Direct:
    """Takes an operation straight to its endpoint. The framework's layers would add a twentieth to a send's time."""

    def __init__(self, app: ASGIApp, endpoints: dict[str, Endpoint]) -> None:
        self._app, self._endpoints = app, endpoints

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope.get("method") == "POST" and (endpoint := self._endpoints.get(scope["path"])):
            try:
                answer = await endpoint(http := Request(scope, receive))
            except (RogerError, ClientDisconnect) as failure:
                answer = await _refuse(http, failure)
        await answer(scope, receive, send)


def create(database: Database, wakeups: Wakeups) -> FastAPI:
    # FastAPI's telemetry would follow stray OTEL_* variables, and costs time on every request.
    quiet: Any = dict.fromkeys(("tracing", "metrics", "logs", "operation_spans", "auto_configure"), False)
    app = FastAPI(openapi_url=None, redirect_slashes=False, telemetry=quiet)
    for failure in (RogerError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(failure, _refuse)

    known: dict[bytes, str] = {}  # the host of each credential that has been found valid

    async def perform(operation: Operation[..., Any], http: Request) -> Response:
        """A known credential is checked again as its transaction begins, which spares a round trip."""
        digest = hosts.digest(credential := _credential(http))
        if digest not in known:
            known[digest] = await hosts.authenticate(database, credential)
        try:
            origin, request = _origin(http, known[digest], digest), await _request(http, operation)
            handler = partial(_if_still_wanted, http) if operation is RELEASE else HANDLERS[operation]
            work = calls.perform(database, wakeups, handler, origin, request)
            if patience(request):
                result = await _while_connected(http, work, hosts.revocation(database, wakeups, origin.host))
            else:
                with database.metrics.requests.labels(operation.name).time():
                    result = await work
        except RogerError as error:
            if isinstance(error, Lapsed) or error.code in _BEFORE_THE_CHECK:
                known.pop(digest, None)
                known[digest] = await hosts.authenticate(database, credential)  # which says what is wrong with it
            raise
        return Response(wire.encode(result), media_type="application/json")

    def require_listener() -> None:
        if not wakeups.listening.is_set():
            raise RogerError("unavailable", "The coordinator has no connection to Postgres, and is retrying.")

    endpoints: dict[str, Endpoint] = {operation.path: partial(perform, operation) for operation in HANDLERS}
    for path, endpoint in endpoints.items():
        app.router.add_route(path, endpoint, methods=["POST"])
    app.add_middleware(_Direct, endpoints)
    app.add_middleware(versions.Gate)

    @app.get(STREAM_PATH)
    async def stream(http: Request) -> Response:
        credential = _credential(http)
        host = await hosts.authenticate(database, credential)
        require_listener()
        if (replay := http.query_params.get("replay", "false")) not in ("true", "false"):
            raise wire.invalid("replay: use true or false.", "replay")
        events = Stream(database, wakeups, host, credential, replay=replay == "true")
        if ticket := http.headers.get(DAEMON_HEADER):
            await events.attach(ticket, http.client.host[:64] if http.client else "an unknown address")
        return EventSourceResponse(_framed(events), ping=limits.PING_SECONDS, send_timeout=4 * limits.PING_SECONDS)

    @app.get("/v1/openapi.json")
    async def schema(http: Request) -> Response:
        await hosts.authenticate(database, _credential(http))
        return JSONResponse(openapi.document())

    @app.get("/metrics")
    async def metrics(http: Request) -> Response:
        await hosts.authenticate(database, _credential(http))
        streams = wakeups.watches(topics.PATH_CLAIMS)  # which each host's stream watches, and nothing else does
        return Response(await vitals.exposition(database, streams), media_type=CONTENT_TYPE_LATEST)

    @app.get("/health")
    async def health() -> Response:
        require_listener()
        return JSONResponse({"status": "ok"})

    web.mount(app, database, wakeups)
    return app


def add_trust(app: FastAPI, database: Database, wakeups: Wakeups, settings: CoordinatorSettings) -> None:
    """The routes for those who have no host's credential, or have only just got one."""

    @app.get(trust.CA_PATH)
    async def ca() -> Response:
        if not (pem := await database.transact(lambda tx: tls.ca(tx, settings))):
            raise RogerError("not_found", "This coordinator has no CA of its own. Make a new code.")
        return Response(pem, media_type="application/x-pem-file")

    @app.post(trust.JOIN.path)
    async def join(http: Request) -> Response:
        code = _credential(http)
        await database.transact(lambda tx: invitations.find(tx, code))  # before a stranger's body is read
        request = await _request(http, trust.JOIN)
        return JSONResponse(wire.dump(await database.transact(lambda tx: invitations.redeem(tx, code, request))))

    @app.post(trust.CONFIRM.path)
    async def confirm(http: Request) -> Response:
        await hosts.authenticate(database, credential := _credential(http))
        await _request(http, trust.CONFIRM)
        return JSONResponse(wire.dump(await database.transact(lambda tx: hosts.confirm(tx, credential))))

    @app.post(trust.TOKEN_SEND.path)
    async def token_send(http: Request) -> Response:
        origin = _origin(http, await hosts.authenticate(database, _credential(http), token=True))
        request = await _request(http, trust.TOKEN_SEND)
        work = tokens.send(database, wakeups, origin, request)
        if patience(request):
            work = _while_connected(http, work, hosts.revocation(database, wakeups, origin.host))
        return JSONResponse(wire.dump(await work))


async def _framed(stream: Stream) -> AsyncIterator[bytes]:
    async for event in stream.events():
        yield b"data: " + wire.encode(event) + b"\n\n"


def _credential(http: Request) -> str:
    scheme, _, credential = http.headers.get("authorization", "").partition(" ")
    return credential.strip() if scheme.lower() == "bearer" else ""


def _origin(http: Request, host: str, unchecked: bytes | None = None) -> Origin:
    session = http.headers.get(SESSION_HEADER)
    workspace = addresses.fold(unquote(http.headers.get(WORKSPACE_HEADER, ""))) or None
    for header, value, pattern in (
        (SESSION_HEADER, session, addresses.SESSION),
        (WORKSPACE_HEADER, workspace, addresses.WORKSPACE),
    ):
        if value is not None and not re.fullmatch(pattern, value):
            raise wire.invalid(f"The {header} header should hold only letters, digits, dots, - and _.", header)
    return Origin(host, session, workspace, daemon=http.headers.get(DAEMON_HEADER), unchecked=unchecked)


async def _request(http: Request, operation: Operation[..., Any]) -> Any:
    return wire.parse(operation.request, wire.decode(await _body(http) or b"{}"))


async def _body(http: Request) -> bytes:
    body = bytearray()
    async for chunk in http.stream():
        body += chunk
        if len(body) > limits.REQUEST_BYTES:
            raise RogerError("oversized_content", f"The request is over {limits.REQUEST_BYTES} bytes. Split it.")
    return bytes(body)


async def _while_connected(http: Request, work: Coroutine[Any, Any, Any], revocation: Coroutine[Any, Any, Any]) -> Any:
    """A claim must not be granted, an hour later, to a caller that stopped waiting for it, or was revoked."""
    task, revoked = asyncio.create_task(work), asyncio.create_task(revocation)
    hung_up = asyncio.ensure_future(http.receive())
    try:
        await asyncio.wait([task, revoked, hung_up], return_when=asyncio.FIRST_COMPLETED)
        if not (task.done() or revoked.done()):
            raise ClientDisconnect
        return (task if task.done() else revoked).result()
    finally:
        for pending in (task, revoked, hung_up):
            pending.cancel()


async def _if_still_wanted(http: Request, tx: Tx, request: Any) -> Any:
    """A release that was held up until its caller gave up must not end a claim that the caller has made since."""
    released = await HANDLERS[RELEASE](tx, request)
    if await http.is_disconnected():  # asked under the lock, which any later claim waits for
        raise ClientDisconnect
    return released


async def _refuse(http: Request, failure: Exception) -> Response:
    status = None
    if isinstance(failure, RogerError):
        error = failure
    elif isinstance(failure, HTTPException):
        status, route = failure.status_code, f"{http.method} {http.url.path[:80]!a}"
        error = Unfamiliar("unknown_operation", f"There is no {route}. /v1/openapi.json lists the routes.")
    elif isinstance(failure, ClientDisconnect):
        error = wire.invalid("The client hung up.")
    else:  # uvicorn logs the traceback
        error = RogerError("internal", "The coordinator failed. Its log has the cause.")
    error = versions.explain(http.scope, error)
    headers = {"WWW-Authenticate": "Bearer"} if error.code == "unauthorized" else {}
    if isinstance(failure, HTTPException):
        headers |= failure.headers or {}  # Allow, with a 405
    if seconds := (error.details or {}).get("retryAfter"):
        headers["Retry-After"] = str(seconds)
    return JSONResponse(error.to_wire(), status or error.status, headers)
