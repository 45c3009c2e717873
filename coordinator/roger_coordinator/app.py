"""The HTTP face: one route for each operation, the stream, and one shape for every error."""

import logging
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from roger_contract import trust, wait_seconds, wire
from roger_contract.errors import RogerError, Unfamiliar
from roger_contract.models.link import DAEMON_HEADER, STREAM_PATH
from roger_contract.settings import CoordinatorSettings
from roger_coordinator import openapi, topics, versions, vitals
from roger_coordinator.database import Database
from roger_coordinator.endpoints import Endpoint, credential_in, origin_in, request_for, while_connected
from roger_coordinator.handlers import HANDLERS
from roger_coordinator.stream import Stream
from roger_coordinator.trust import hosts, invitations, tls, tokens
from roger_coordinator.wakeups import Wakeups
from roger_coordinator.web import routes as web

log = logging.getLogger(__name__)

_UNBUFFERED = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


class _App(FastAPI):
    endpoints: dict[str, Endpoint]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Takes an operation straight to its endpoint."""
        answer: ASGIApp = super().__call__
        try:
            versions.admit(scope)
            if scope["method"] == "POST" and (endpoint := self.endpoints.get(scope["path"])):
                await endpoint(scope, receive, send)
                return
        except Exception as failure:
            if not isinstance(failure, RogerError | ClientDisconnect):
                log.exception("%s failed", scope["path"])
            answer = await _refuse(Request(scope), failure)
        await answer(scope, receive, send)


def create(database: Database, wakeups: Wakeups) -> FastAPI:
    # FastAPI's telemetry would follow stray OTEL_* variables, and costs time on every request.
    quiet: Any = dict.fromkeys(("tracing", "metrics", "logs", "operation_spans", "auto_configure"), False)
    app = _App(openapi_url=None, redirect_slashes=False, telemetry=quiet)
    for failure in (RogerError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(failure, _refuse)

    def require_listener() -> None:
        if not wakeups.listening.is_set():
            raise RogerError("unavailable", "The coordinator is stopping, or has no connection to Postgres yet.")

    known: dict[bytes, str] = {}
    app.endpoints = {operation.path: Endpoint(operation, database, wakeups, known) for operation in HANDLERS}
    for path, endpoint in app.endpoints.items():
        app.router.routes.append(Route(path, endpoint, methods=["POST"]))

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
        return StreamingResponse(events.frames(), headers=_UNBUFFERED, media_type="text/event-stream")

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
        request = await request_for(trust.JOIN, http.receive)
        return JSONResponse(wire.dump(await database.transact(lambda tx: invitations.redeem(tx, code, request))))

    @app.post(trust.CONFIRM.path)
    async def confirm(http: Request) -> Response:
        await hosts.authenticate(database, credential := _credential(http))
        await request_for(trust.CONFIRM, http.receive)
        return JSONResponse(wire.dump(await database.transact(lambda tx: hosts.confirm(tx, credential))))

    @app.post(trust.TOKEN_SEND.path)
    async def token_send(http: Request) -> Response:
        token = await hosts.authenticate(database, _credential(http), token=True)
        origin = origin_in(dict(http.scope["headers"]), token)
        request = await request_for(trust.TOKEN_SEND, http.receive)
        work = tokens.send(database, wakeups, origin, request)
        if wait_seconds.of_request(request):
            work = while_connected(http.receive, work, hosts.revocation(database, wakeups, origin.host))
        return JSONResponse(wire.dump(await work))


def _credential(http: Request) -> str:
    return credential_in(dict(http.scope["headers"]))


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
