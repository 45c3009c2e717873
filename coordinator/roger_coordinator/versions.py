"""Turns away a caller that has no protocol in common with this coordinator, before anything else is read."""

import re

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from roger_contract import trust, versions, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import DAEMON_HEADER

_NAMES = {name.lower().encode() for name in versions.HEADERS}
_OURS = {(name.lower().encode(), value.encode()) for name, value in versions.HEADERS.items()}
_TIMELESS = ("/health", trust.CA_PATH)


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        differs = any(header[0] in _NAMES and tuple(header) not in _OURS for header in scope.get("headers", ()))
        if differs and scope["path"] not in _TIMELESS:
            try:
                (peer := _peer(Headers(scope=scope))).admit()
                scope["peer"] = peer
            except RogerError as error:
                answer = JSONResponse(error.to_wire(), error.status)
        await answer(scope, receive, send)


def explain(scope: Scope, error: RogerError) -> RogerError:
    peer: versions.Peer | None = scope.get("peer")
    return peer.explain(error) if peer else error


def _peer(headers: Headers) -> versions.Peer:
    side: versions.Side = "daemon" if DAEMON_HEADER in headers else "client"
    return versions.Peer(
        side, "coordinator", _number(headers, versions.HEADER), _number(headers, versions.OLDEST_HEADER)
    )


def _number(headers: Headers, name: str) -> int | None:
    if (text := headers.get(name)) is None:
        return None
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise wire.invalid(f"The {name} header should hold a whole number, such as {versions.PROTOCOL}.", name)
    return int(text)
