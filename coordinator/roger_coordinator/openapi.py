"""The OpenAPI document, which follows from the contract's list of operations."""

from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from roger_contract import wire
from roger_contract.models.fields import Failure
from roger_contract.models.link import SESSION_HEADER, STREAM_PATH, WORKSPACE_HEADER, Event
from roger_contract.operations import OPERATIONS

_HEADERS = {
    SESSION_HEADER: "The ID of the session that the host acts for.",
    WORKSPACE_HEADER: "Where bare aliases and paths are looked up, if not in the session's own workspace.",
}


@cache
def document() -> dict[str, Any]:
    served = [operation for operation in OPERATIONS.values() if operation.scope != "local"]
    models: set[Any] = {Failure, Event, *(o.request for o in served), *(o.response for o in served)}
    references, schemas = TypeAdapter.json_schemas(
        [(model, "validation", wire.adapter(model)) for model in sorted(models, key=lambda m: m.__name__)],
        ref_template="#/components/schemas/{model}",
    )

    def content(model: Any, media: str = "application/json") -> dict[str, Any]:
        return {"content": {media: {"schema": references[model, "validation"]}}}

    def answers(success: dict[str, Any]) -> dict[str, Any]:
        return {
            "200": {"description": "Done.", **success},
            "default": {"description": "Refused.", **content(Failure)},
        }

    headers = [
        {"name": name, "in": "header", "description": text, "schema": {"type": "string"}}
        for name, text in _HEADERS.items()
    ]
    paths: dict[str, Any] = {
        operation.path: {
            "post": {
                "operationId": operation.name,
                "summary": operation.help,
                "tags": [operation.scope],
                "parameters": headers if operation.scope == "shared" else [],
                "requestBody": content(operation.request),
                "responses": answers(content(operation.response)),
            }
        }
        for operation in served
    }
    replay = "Start from each inbox's oldest unsettled delivery, and not from its cursor."
    paths[STREAM_PATH] = {
        "get": {
            "operationId": "stream",
            "summary": "This host's deliveries, directives and path claims, as server-sent events.",
            "tags": ["link"],
            "parameters": [{"name": "replay", "in": "query", "description": replay, "schema": {"type": "boolean"}}],
            "responses": answers(content(Event, "text/event-stream")),
        }
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Roger-Wilco coordinator", "version": version("roger-wilco")},
        "paths": paths,
        "security": [{"host": []}],
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"host": {"type": "http", "scheme": "bearer"}},
        },
    }
