"""Builds the OpenAPI document from the contract's operations. FastAPI cannot, since it is not told of bodies."""

from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from roger_contract import addresses, schemas, trust, versions
from roger_contract import operations as op
from roger_contract.errors import CODES
from roger_contract.models.attachments import FILES_PATH, MEDIA_TYPE, TOKEN_FILES_PATH, Uploaded
from roger_contract.models.fields import Failure
from roger_contract.models.link import (
    DAEMON_HEADER,
    ONLOOKER_HEADER,
    SESSION_HEADER,
    STREAM_PATH,
    WORKSPACE_HEADER,
    Event,
)
from roger_contract.operations import Operation
from roger_contract.schemas import Schema

_MODELS = "#/components/schemas"

_ANYWHERE = {403, 500, 503}  # plain HTTP from another machine is forbidden on every route
_WITH_A_SECRET = _ANYWHERE | {400, 401, 422, 507}
_WITH_A_BODY = _WITH_A_SECRET | {413}
_SENDING = {op.SEND, op.REPLY, op.PING, trust.TOKEN_SEND}
# These name no recipient and no message, and take nothing that another could hold.
_UNCONTESTED = {
    *(op.WHOAMI, op.BOARD, op.BOARD_LINK, op.PEERS, op.CHECK, op.INBOX, op.RELEASE, op.CONFLICTS, op.ENTITY),
    *(op.ROOMS, op.ROOM_JOIN, op.ROOM_LEAVE, op.ROOM_SET, op.ROOM_MEMBERS, op.ROOM_HISTORY),
    *(op.ABOUT, op.HEARTBEAT, op.REPORT, op.MISSING_UPLOADS, trust.CONFIRM),
}

_SECRETS = {
    "host": "A host's credential.",
    "invitation": "All of an invitation, from rwi_ on.",
    "token": "All of a token, from rwt_ on.",
}
_PROTOCOL = {"pattern": "^[1-9][0-9]{0,8}$"}
_HEADERS = {
    SESSION_HEADER: ("The ID of the session that the request acts for.", {"pattern": f"^{addresses.SESSION}$"}),
    WORKSPACE_HEADER: ("Where bare aliases and paths are looked up, if not in the session's. Percent-encoded.", {}),
    ONLOOKER_HEADER: ("The session's user, if it need not be registered.", {"pattern": f"^{addresses.SESSION}$"}),
    DAEMON_HEADER: ("From a daemon: the ticket that its last stream gave it, or `new`.", {}),
    versions.HEADER: ("The protocol that the caller speaks. The default is the coordinator's own.", _PROTOCOL),
    versions.OLDEST_HEADER: ("The oldest protocol that the caller can work with. The default is any.", _PROTOCOL),
}


@cache
def document() -> Schema:
    served = [operation for operation in schemas.EVERY_OPERATION if operation.scope != "local"]
    models = [model for operation in served for model in (operation.request, operation.response)]
    return {
        "openapi": "3.1.0",
        "info": {"title": "Roger-Wilco coordinator", "version": version("roger-wilco")},
        "security": [{"host": []}],
        "paths": {operation.path: {"post": _post(operation)} for operation in served}
        | {path: {"get": route} for path, route in _gets().items()}
        | _transfers(),
        "components": {
            "schemas": schemas.definitions([Failure, Event, Uploaded, *models], _MODELS),
            "parameters": {
                name: {"name": name, "in": "header", "description": text, "schema": {"type": "string", **rules}}
                for name, (text, rules) in _HEADERS.items()
            },
            "responses": {str(status): _refusal(status) for status in sorted(set(CODES.values()))},
            "securitySchemes": {
                name: {"type": "http", "scheme": "bearer", "description": text} for name, text in _SECRETS.items()
            },
        },
    }


def _post(operation: Operation[..., Any]) -> Schema:
    acts_for_a_session = operation.scope == "shared" or operation is trust.TOKEN_SEND
    statuses = _WITH_A_BODY | {
        status
        for status, possible in {
            404: acts_for_a_session or operation is op.WORKER_TASK,
            409: operation not in _UNCONTESTED,
            429: operation in _SENDING,
        }.items()
        if possible
    }
    route: Schema = {
        "operationId": operation.name.replace("/", "_"),
        "summary": operation.help,
        "tags": [operation.scope],
        "parameters": _headers(*versions.HEADERS),
        "requestBody": {"content": _content(operation.request)},
        "responses": _answers(_content(operation.response), statuses),
    }
    if acts_for_a_session:
        route["parameters"] += _headers(SESSION_HEADER, WORKSPACE_HEADER)
    elif operation is op.HEARTBEAT:
        route["parameters"] += _headers(DAEMON_HEADER)
    if operation in op.FOR_ONLOOKERS:
        route["parameters"] += _headers(ONLOOKER_HEADER)
    secret = "invitation" if operation is trust.JOIN else "token" if operation is trust.TOKEN_SEND else None
    return route | {"security": [{secret: []}]} if secret else route


def _gets() -> dict[str, Schema]:
    replay = {
        "name": "replay",
        "in": "query",
        "description": "Start from each inbox's oldest unsettled delivery, and not from its cursor.",
        "schema": {"type": "boolean", "default": False},
    }
    ready = {"type": "object", "properties": {"status": {"const": "ok"}}, "required": ["status"]}
    return {
        STREAM_PATH: {
            "operationId": "stream",
            "summary": "This host's deliveries, directives and path claims. The schema is that of each event's data.",
            "parameters": [replay, *_headers(*versions.HEADERS, DAEMON_HEADER)],
            "responses": _answers(_content(Event, "text/event-stream"), _WITH_A_SECRET),
        },
        trust.CA_PATH: {
            "operationId": "ca",
            "summary": "The fleet's CA. Trust it only if it has the fingerprint that a code names.",
            "security": [],
            "responses": _answers({"application/x-pem-file": {"schema": {"type": "string"}}}, _ANYWHERE | {404}),
        },
        "/v1/openapi.json": {
            "operationId": "openapi",
            "summary": "This document.",
            "responses": _answers({"application/json": {"schema": {"type": "object"}}}, _WITH_A_SECRET),
        },
        "/health": {
            "operationId": "ready",
            "summary": "Whether this coordinator can serve.",
            "security": [],
            "responses": _answers({"application/json": {"schema": ready}}, _ANYWHERE),
        },
        "/metrics": {
            "operationId": "metrics",
            "summary": "Metrics, in Prometheus's text format.",
            "responses": _answers({"text/plain": {"schema": {"type": "string"}}}, _WITH_A_SECRET),
        },
    }


def _transfers() -> dict[str, Schema]:
    file = {MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}
    upload = {
        "operationId": "upload",
        "summary": "Store a file, to name it in a message's `attachments` within a day.",
        "parameters": _headers(*versions.HEADERS),
        "requestBody": {"content": file},
        "responses": _answers(_content(Uploaded), _WITH_A_BODY),
    }
    names = [
        {"name": name, "in": "query", "required": True, "description": text, "schema": {"type": "string"}}
        for name, text in (("id", "The message's ID, or its short ID."), ("name", "The file's name in that message."))
    ]
    download = {
        "operationId": "download",
        "summary": "The bytes of a message's attachment.",
        "parameters": [*names, *_headers(*versions.HEADERS)],
        "responses": _answers(file, _WITH_A_BODY | {404, 409}),
    }
    return {
        FILES_PATH: {"put": upload, "get": download},
        TOKEN_FILES_PATH: {"put": upload | {"operationId": "token_upload", "security": [{"token": []}]}},
    }


def _answers(content: Schema, refusals: set[int]) -> Schema:
    return {"200": {"description": "Done.", "content": content}} | {
        str(status): {"$ref": f"#/components/responses/{status}"} for status in sorted(refusals)
    }


def _refusal(status: int) -> Schema:
    codes = ", ".join(code for code in CODES if CODES[code] == status)
    refusal = {"description": f"One of these codes: {codes}.", "content": _content(Failure)}
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        refusal["headers"] = {"Retry-After": {"description": "In seconds.", "schema": {"type": "integer"}}}
    return refusal


def _headers(*names: str) -> list[Schema]:
    return [{"$ref": f"#/components/parameters/{name}"} for name in names]


def _content(model: type, media: str = "application/json") -> Schema:
    return {media: {"schema": {"$ref": f"{_MODELS}/{model.__name__}"}}}
