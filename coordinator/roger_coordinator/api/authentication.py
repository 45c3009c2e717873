"""Checks a request's bearer secret, and reads whom it acts for. FastAPI runs these before a route reads its body."""

import re
from collections.abc import Awaitable, Callable
from urllib.parse import unquote

from fastapi import Request

from roger_contract import addresses, wire
from roger_contract.models.link import DAEMON_HEADER, ONLOOKER_HEADER, SESSION_HEADER, WORKSPACE_HEADER
from roger_coordinator.db.database import Database, Origin
from roger_coordinator.trust import hosts, invitations

Authenticate = Callable[[Request], Awaitable[Origin]]


async def as_host(http: Request) -> Origin:
    return _origin(http, await hosts.authenticate(_database(http), _secret(http)))


async def as_token(http: Request) -> Origin:
    return _origin(http, await hosts.authenticate(_database(http), _secret(http), token=True))


async def as_invited(http: Request) -> Origin:
    invitation = await _database(http).transact(lambda tx: invitations.find(tx, _secret(http)))
    return _origin(http, invitation["host"])


def _database(http: Request) -> Database:
    database: Database = http.app.state.database
    return database


def _secret(http: Request) -> str:
    scheme, _, secret = http.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def _origin(http: Request, host: str) -> Origin:
    session, onlooker = http.headers.get(SESSION_HEADER), http.headers.get(ONLOOKER_HEADER)
    workspace = addresses.fold(unquote(http.headers.get(WORKSPACE_HEADER, ""))) or None
    for header, value, pattern in (
        (SESSION_HEADER, session, addresses.SESSION),
        (ONLOOKER_HEADER, onlooker, addresses.SESSION),
        (WORKSPACE_HEADER, workspace, addresses.WORKSPACE),
    ):
        if value is not None and not re.fullmatch(pattern, value):
            raise wire.invalid(f"The {header} header should hold only letters, digits, dots, - and _.", header)
    return Origin(
        host, session, workspace, daemon=http.headers.get(DAEMON_HEADER), onlooker=onlooker, secret=_secret(http)
    )
