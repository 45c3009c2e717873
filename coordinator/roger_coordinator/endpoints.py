"""From an operation's request to its answer, in plain ASGI: the framework's layers would slow every send.

Bodies are read and parsed here. FastAPI would do that before it checks the credential, and would answer 500 to some
text that it cannot echo.
"""

import asyncio
import re
import time
from collections.abc import Coroutine
from functools import lru_cache, partial
from typing import Any
from urllib.parse import unquote

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from roger_contract import addresses, wait_seconds, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import DAEMON_HEADER, SESSION_HEADER, WORKSPACE_HEADER, Batch
from roger_contract.operations import RELEASE, SENDS, Operation
from roger_coordinator import calls, express
from roger_coordinator.database import Database, Lapsed, Origin, Tx
from roger_coordinator.handlers import HANDLERS
from roger_coordinator.trust import hosts
from roger_coordinator.wakeups import Wakeups

Headers = dict[bytes, bytes]

_BEFORE_THE_CHECK = ("validation_failed", "oversized_content")
_NAMING = [name.lower().encode() for name in (SESSION_HEADER, WORKSPACE_HEADER, DAEMON_HEADER)]


class Endpoint:
    def __init__(self, operation: Operation[..., Any], database: Database, wakeups: Wakeups, known: dict[bytes, str]):
        """`known` is shared, and has the host of each credential that has been found valid."""
        self._operation, self._database, self._wakeups, self._known = operation, database, wakeups, known

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = wire.encode(await self._perform(scope, receive))
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _perform(self, scope: Scope, receive: Receive) -> object:
        """A known credential is checked again as its transaction begins, which spares a round trip."""
        operation, database, wakeups, known = self._operation, self._database, self._wakeups, self._known
        if "caller" not in scope:  # a scope may serve many requests: see `habits`
            credential = credential_in(headers := dict(scope["headers"]))
            scope["caller"] = headers, credential, hosts.digest(credential)
        headers, credential, digest = scope["caller"]
        if digest not in known:
            known[digest] = await hosts.authenticate(database, credential)
        try:
            origin, request = origin_in(headers, known[digest], digest), await request_for(operation, receive)
            began, handler = time.monotonic(), HANDLERS[operation]
            if operation is RELEASE:
                handler = partial(_if_still_wanted, Request(scope, receive))
            if wait_seconds.of_request(request):
                work = calls.perform(database, wakeups, handler, origin, request)
                return await while_connected(receive, work, hosts.revocation(database, wakeups, origin.host))
            try:
                verdicts = await express.sends(database, origin, request) if operation is SENDS else None
                return verdicts or await calls.perform(database, wakeups, handler, origin, request)
            finally:
                database.metrics.answered(operation.name, time.monotonic() - began)
        except RogerError as error:
            if isinstance(error, Lapsed) or error.code in _BEFORE_THE_CHECK:
                known.pop(digest, None)
                known[digest] = await hosts.authenticate(database, credential)  # which says what is wrong with it
            raise


def credential_in(headers: Headers) -> str:
    scheme, _, credential = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    return credential.strip() if scheme.lower() == "bearer" else ""


def origin_in(headers: Headers, host: str, unchecked: bytes | None = None) -> Origin:
    return _origin(host, unchecked, *map(headers.get, _NAMING))


@lru_cache(maxsize=256)
def _origin(host: str, unchecked: bytes | None, *named: bytes | None) -> Origin:
    session, workspace, daemon = (None if value is None else value.decode("latin-1") for value in named)
    workspace = addresses.fold(unquote(workspace or "")) or None
    for header, value, pattern in (
        (SESSION_HEADER, session, addresses.SESSION),
        (WORKSPACE_HEADER, workspace, addresses.WORKSPACE),
    ):
        if value is not None and not re.fullmatch(pattern, value):
            raise wire.invalid(f"The {header} header should hold only letters, digits, dots, - and _.", header)
    return Origin(host, session, workspace, daemon=daemon, unchecked=unchecked)


async def request_for(operation: Operation[..., Any], receive: Receive) -> Any:
    """`connections` has bounded its size."""
    body, has_more = bytearray(), True
    while has_more:
        if (message := await receive())["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message["body"]
        has_more = message["more_body"]
    raw = bytes(body) or b"{}"
    return (operation is SENDS and wire.parse_plain(Batch, raw)) or wire.parse(operation.request, wire.decode(raw))


async def while_connected(
    receive: Receive, work: Coroutine[Any, Any, Any], revocation: Coroutine[Any, Any, Any]
) -> Any:
    """A claim must not be granted, an hour later, to a caller that stopped waiting for it, or was revoked."""
    task, revoked = asyncio.create_task(work), asyncio.create_task(revocation)
    hung_up = asyncio.ensure_future(receive())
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
