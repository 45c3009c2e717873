"""Refuses a caller that has no protocol in common with this coordinator, before anything else is read."""

import re

from fastapi import Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from roger_contract import trust, versions, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import DAEMON_HEADER
from roger_coordinator.api import errors

_IN_EVERY_PROTOCOL = ("/health", trust.CA_PATH)


class VersionCheck:
    """Middleware, because a newer caller may ask for a route that does not exist here."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        http, answer = Request(scope), self._app
        try:
            if scope["path"] not in _IN_EVERY_PROTOCOL:
                http.state.peer = _peer(http.headers)
                http.state.peer.admit()
        except RogerError as error:
            answer = await errors.respond(http, error)
        await answer(scope, receive, send)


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
