"""Serves the web board. The page's files are public and hold no data; everything else needs a sign-in."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic.alias_generators import to_camel

from roger_contract import limits, wait_seconds, wire
from roger_contract.errors import RogerError
from roger_contract.models.attachments import AttachmentName
from roger_contract.models.fields import Name, Workspace
from roger_coordinator.api import attachments
from roger_coordinator.api.sse import EventStream, frame
from roger_coordinator.db import blocking
from roger_coordinator.db.database import Database, Row
from roger_coordinator.db.wakeups import Wakeups
from roger_coordinator.trust import sign_ins
from roger_coordinator.trust.sign_ins import PATH, SignIn
from roger_coordinator.web.actions import ACTIONS
from roger_coordinator.web.feed import Feed

Endpoint = Callable[[Request], Awaitable[Response]]

KEY_HEADER = "Roger-Board-Key"
_SIGN_IN_BYTES = 1024  # all that is read from somebody who has proved nothing yet

# Trusted Types with no policy make the browser itself refuse to turn any string into markup.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, a browser may send "Origin: null" to us as well
    "X-Content-Type-Options": "nosniff",
}
_MEDIA = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}


@wire.request
class _Link:
    code: Name


@wire.request
class _Place:
    workspace: Workspace | None = None


def mount(app: FastAPI, database: Database, wakeups: Wakeups) -> None:
    feed = Feed(database, wakeups)

    async def sign_in(http: Request) -> Response:
        earlier = _presented(http)
        link = wire.parse(_Link, await _body(http, _SIGN_IN_BYTES))
        new = await database.transact(lambda tx: sign_ins.redeem(tx, link.code))
        answer = JSONResponse({"key": new.key})
        _set_cookie(http, answer, new, sign_ins.SIGN_IN_SECONDS)
        return await forget(http, answer, earlier)

    async def sign_out(http: Request) -> Response:
        return await forget(http, JSONResponse({}), _presented(http))

    async def forget(http: Request, answer: Response, old: SignIn) -> Response:
        if old.cookie:
            await database.transact(lambda tx: sign_ins.end(tx, old))
            _set_cookie(http, answer, replace(old, cookie=""), 0)
        return answer

    async def events(http: Request) -> Response:
        presented = _presented(http)
        await sign_ins.authenticate(database, presented)
        wakeups.require_listening()
        changes = feed.events(presented, hidden="hidden" in http.query_params)
        return EventStream(frame(_encode(event)) async for event in changes)

    async def act(http: Request) -> Response:
        origin = await sign_ins.authenticate(database, _presented(http))
        if not (action := ACTIONS.get(http.path_params["name"])):
            raise RogerError("unknown_operation", f"The web board can ask only for: {', '.join(ACTIONS)}.")
        model, handler = action
        request = wire.parse(model, await _body(http, limits.REQUEST_BYTES))
        if wait_seconds.of_request(request):
            raise wire.invalid("The web board makes no request that waits.")
        origin = replace(origin, workspace=wire.parse(_Place, dict(http.query_params)).workspace)
        result = await blocking.perform(database, wakeups, handler, origin, request)
        return Response(_encode(result), media_type="application/json")

    async def upload(http: Request) -> Response:
        return await attachments.upload(http, await sign_ins.authenticate(database, _presented(http)))

    async def download(http: Request) -> Response:
        origin = await sign_ins.authenticate(database, _presented(http))
        return await attachments.download(http, origin, wire.parse(AttachmentName, dict(http.query_params)))

    routes: list[tuple[str, str, Endpoint]] = [
        ("GET", "/", _to_page),
        ("GET", PATH.rstrip("/"), _to_page),
        ("GET", PATH, _file),
        ("GET", PATH + "{name}", _file),
        ("GET", PATH + "api/events", events),
        ("GET", PATH + "api/attachments", download),
        ("PUT", PATH + "api/attachments", upload),
        ("POST", PATH + "api/sign-in", sign_in),
        ("POST", PATH + "api/sign-out", sign_out),
        ("POST", PATH + "api/{name}", act),
    ]
    for method, path, endpoint in routes:
        app.router.add_route(path, _hardened(endpoint), methods=[method])


def _hardened(endpoint: Endpoint) -> Endpoint:
    async def answer(http: Request) -> Response:
        try:
            response = await endpoint(http)
        except RogerError as error:
            response = JSONResponse(error.to_wire(), error.status)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)  # a download's own policy is stricter
        return response

    return answer


def _presented(http: Request) -> SignIn:
    """Read the sign-in, if the board's own page sent it. No other site can set the header: no preflight is granted."""
    site, origin = http.headers.get("sec-fetch-site"), http.headers.get("origin")
    # The browser's own verdict comes first: it holds even where a proxy has rewritten Host.
    is_ours = (
        site == "same-origin" if site else origin is None or origin.partition("://")[2] == http.headers.get("host")
    )
    if not is_ours or (key := http.headers.get(KEY_HEADER)) is None:
        raise RogerError("forbidden", "Only the board's own page may ask this.")
    return SignIn(cookie=http.cookies.get(sign_ins.cookie_name(key), ""), key=key)


def _set_cookie(http: Request, answer: Response, sign_in: SignIn, seconds: int) -> None:
    """Set the cookie with no path, so that it goes to the API's folder alone, under whatever prefix a proxy adds."""
    secure = http.url.scheme == "https" or http.headers.get("origin", "").startswith("https:")
    name = sign_ins.cookie_name(sign_in.key)
    answer.set_cookie(name, sign_in.cookie, seconds, path=None, secure=secure, httponly=True, samesite="strict")


async def _to_page(_: Request) -> Response:
    return RedirectResponse(PATH.lstrip("/"))


async def _file(http: Request) -> Response:
    name = http.path_params.get("name", "index.html")
    if name not in _files():
        raise RogerError("not_found", "The web board has no such file.")
    return Response(_files()[name], media_type=_MEDIA[name.rpartition(".")[2]])


@cache
def _files() -> dict[str, bytes]:
    folder = files("roger_coordinator.web") / "static"
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name.rpartition(".")[2] in _MEDIA}


async def _body(http: Request, limit: int) -> Any:
    body = bytearray()
    async for chunk in http.stream():
        body += chunk
        if len(body) > limit:
            raise RogerError("oversized_content", f"The request is over {limit} bytes.")
    return wire.decode(bytes(body) or b"{}")


def _encode(value: object) -> bytes:
    return json.dumps(value, default=_plain, separators=(",", ":")).encode()


def _plain(value: object) -> object:
    if isinstance(value, Row):
        return {_key_of(column): cell for column, cell in value.items() if cell is not None}
    return value.isoformat() if isinstance(value, datetime) else wire.dump(value)


_key_of = cache(to_camel)  # asked for each cell of a thousand rows
