"""Serves what is no operation: a host's event stream, the CA, the OpenAPI document, health and metrics."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST

from roger_contract import trust, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import STREAM_PATH
from roger_coordinator.api import monitoring, openapi
from roger_coordinator.api.authentication import as_host
from roger_coordinator.api.sse import EventStream, frame
from roger_coordinator.db import topics
from roger_coordinator.db.database import Origin
from roger_coordinator.mail.stream import Stream
from roger_coordinator.trust import tls


def mount(app: FastAPI) -> None:
    app.add_api_route(STREAM_PATH, event_stream)
    app.add_api_route(trust.CA_PATH, ca)
    app.add_api_route("/v1/openapi.json", document, dependencies=[Depends(as_host)])
    app.add_api_route("/health", health)
    app.add_api_route("/metrics", metrics, dependencies=[Depends(as_host)])


async def event_stream(http: Request, origin: Annotated[Origin, Depends(as_host)], replay: str = "false") -> Response:
    state = http.app.state
    state.wakeups.require_listening()
    if replay not in ("true", "false"):
        raise wire.invalid("replay: use true or false.", "replay")
    stream = Stream(state.database, state.wakeups, origin, replay=replay == "true")
    if origin.daemon:
        await stream.attach_daemon(origin.daemon, http.client.host[:64] if http.client else "an unknown address")
    return EventStream(_frames(stream), afterwards=stream.detach_daemon)


async def _frames(stream: Stream) -> AsyncIterator[bytes]:
    async with aclosing(stream.events()) as events:
        async for event in events:
            yield frame(wire.encode(event))


async def ca(http: Request) -> Response:
    if not (pem := await http.app.state.database.transact(lambda tx: tls.ca(tx, http.app.state.settings))):
        raise RogerError("not_found", "This coordinator has no CA of its own. Make a new code.")
    return Response(pem, media_type="application/x-pem-file")


async def document() -> Response:
    return JSONResponse(openapi.document())


async def health(http: Request) -> Response:
    http.app.state.wakeups.require_listening()
    return JSONResponse({"status": "ok"})


async def metrics(http: Request) -> Response:
    streams = http.app.state.wakeups.watches(topics.STREAMS)
    return Response(await monitoring.exposition(http.app.state.database, streams), media_type=CONTENT_TYPE_LATEST)
