"""Turns away a caller that has no protocol in common with this coordinator, before anything else is read."""

import re

from starlette.datastructures import Headers
from starlette.types import Scope

from roger_contract import trust, versions, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import DAEMON_HEADER

_NAMES = {name.lower().encode() for name in versions.HEADERS}
_OURS = {(name.lower().encode(), value.encode()) for name, value in versions.HEADERS.items()}
_TIMELESS = ("/health", trust.CA_PATH)


def admit(scope: Scope) -> None:
    named = {header for header in scope["headers"] if header[0] in _NAMES}
    if not named <= _OURS and scope["path"] not in _TIMELESS:
        (peer := _peer(Headers(scope=scope))).admit()
        scope["peer"] = peer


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
