"""The models as JSON Schemas, for clients in other languages."""

import ast
import dataclasses
import inspect
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from roger_contract import trust, wire
from roger_contract.models.attachments import Uploaded
from roger_contract.models.fields import Failure, Problem
from roger_contract.models.link import Event, Outgoing
from roger_contract.models.local import Notification
from roger_contract.models.messages import Envelope, Part
from roger_contract.operations import OPERATIONS

Schema = dict[str, Any]

EVERY_OPERATION = [*OPERATIONS.values(), *trust.OPERATIONS]

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_NULL = {"type": "null"}
_REQUEST_ID = {"type": ["integer", "string", "null"]}


def definitions(models: Iterable[type], home: str = "#/$defs") -> dict[str, Schema]:
    """Return the schemas of these models and of all that they hold, by name. They refer to each other under `home`."""
    _, found = TypeAdapter.json_schemas(
        [(model, "validation", wire.adapter(model)) for model in models],
        ref_template=home + "/{model}",
        schema_generator=_Generator,
    )
    return dict(found["$defs"])


def of_the_wire() -> Schema:
    models = [model for operation in EVERY_OPERATION for model in (operation.request, operation.response)]
    return {
        "$schema": _DIALECT,
        "title": "Roger-Wilco's requests, answers and events",
        "x-operations": {
            operation.name: {
                "scope": operation.scope,
                "request": _reference(operation.request),
                "answer": _reference(operation.response),
            }
            for operation in EVERY_OPERATION
        },
        "$defs": definitions([*models, Failure, Event, Notification, Uploaded]) | _frames(),
    }


def of_envelopes() -> Schema:
    return {
        "$schema": _DIALECT,
        "title": "A line that a session is shown",
        "oneOf": [_reference(Envelope), _reference(Part)],
        "$defs": definitions([Envelope, Part]),
    }


def _frames() -> dict[str, Schema]:
    methods = [
        {"properties": {"method": {"const": name}, "params": _or_null(_reference(operation.request))}}
        for name, operation in OPERATIONS.items()
        if operation.scope != "link"
    ]
    return {
        "SocketRequest": {
            "type": "object",
            "properties": {"id": _REQUEST_ID, "method": {"type": "string"}},
            "required": ["method"],
            "oneOf": methods,
        },
        "SocketAnswer": {
            "type": "object",
            "properties": {
                "id": _REQUEST_ID,
                "result": {"type": "object", "description": "The answer that x-operations names for the method."},
                "error": _reference(Problem),
            },
            "required": ["id"],
            "oneOf": [{"required": ["result"]}, {"required": ["error"]}],
        },
    }


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> Schema:
        return self.generate_inner(schema["schema"])

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> Schema:
        """Describe a model. Whatever a request may leave out may also be null; an answer never says null."""
        model, found = schema["cls"], super().dataclass_schema(schema)
        is_request, descriptions = found.get("additionalProperties") is False, _descriptions(model)
        for key, shape in found["properties"].items():
            notes = {"default": shape.pop("default", None), "description": descriptions.get(key)}
            if is_request and key not in found.get("required", ()):
                shape = _or_null(shape)
            found["properties"][key] = shape | {name: note for name, note in notes.items() if note is not None}
        if model is Outgoing:
            found["oneOf"] = [{"required": [key], "properties": {key: {"type": "object"}}} for key in ("send", "reply")]
        return found


def _descriptions(model: type) -> dict[str, str]:
    """Read each field's docstring. pydantic would drop inherited ones, and read the source at every start."""
    found = {}
    for owner in filter(dataclasses.is_dataclass, reversed(model.__mro__)):
        [definition] = ast.parse(inspect.getsource(owner)).body
        assert isinstance(definition, ast.ClassDef)
        for statements in pairwise(definition.body):
            match statements:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[wire.key_of(name)] = " ".join(text.split())
    return found


def _or_null(shape: Schema) -> Schema:
    return {"anyOf": [*shape.get("anyOf", [shape]), _NULL]}


def _reference(model: type) -> Schema:
    return {"$ref": f"#/$defs/{model.__name__}"}
