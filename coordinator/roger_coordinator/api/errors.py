"""Answers every failure in the contract's one shape."""

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from roger_contract import wire
from roger_contract.errors import RogerError, UnknownFeature

FAILURES = (RogerError, HTTPException, ClientDisconnect, Exception)


async def respond(http: Request, failure: Exception) -> Response:
    status, headers = None, dict[str, str]()
    if isinstance(failure, RogerError):
        error = failure
    elif isinstance(failure, HTTPException):
        status, route = failure.status_code, f"{http.method} {http.url.path[:80]!a}"
        headers |= failure.headers or {}  # Allow, with a 405
        error = UnknownFeature("unknown_operation", f"There is no {route}. /v1/openapi.json lists the routes.")
    elif isinstance(failure, ClientDisconnect):
        error = wire.invalid("The client hung up.")
    else:  # uvicorn logs the traceback
        error = RogerError("internal", "The coordinator failed. Its log has the cause.")
    if peer := getattr(http.state, "peer", None):  # see `versions`
        error = peer.explain(error)
    if error.code == "unauthorized":
        headers["WWW-Authenticate"] = "Bearer"
    if seconds := (error.details or {}).get("retryAfter"):
        headers["Retry-After"] = str(seconds)
    return JSONResponse(error.to_wire(), status or error.status, headers)
