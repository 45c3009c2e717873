"""`make generate`: writes the files that follow from the contract. A test fails if they drift from it."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from roger_contract import schemas, wire
from roger_contract.operations import FOR_ONLOOKERS, OPERATIONS, Operation
from roger_contract.tools import OWN_FIELDS, TOOLS, Tool
from roger_coordinator.api import openapi
from roger_hostd.storage import schema as host_schema
from roger_ops import vectors
from roger_ops.postgres import schema_file
from roger_wilco import catalogue

CONTRACT = Path(schemas.__file__).parents[1]

# Spelt out, because a type checker cannot see methods that a loop makes.
_METHODS = '''\
"""The clients' methods. `make generate` writes this file from the contract."""

from roger_contract import operations as op
from roger_wilco.base_client import BaseClient, Method


class Methods(BaseClient):
'''


def files() -> dict[Path, str]:
    operations = {
        name: {"help": operation.help, "fields": _fields(operation)}
        | ({"forOnlookers": True} if operation in FOR_ONLOOKERS else {})
        for name, operation in OPERATIONS.items()
        if operation.scope != "link"
    }
    generated = {
        Path(catalogue.OPERATIONS_PATH): operations,
        Path(catalogue.TOOLS_PATH): list(map(_tool, TOOLS.values())),
        CONTRACT / "schemas/wire.json": schemas.of_the_wire(),
        CONTRACT / "schemas/envelope.json": schemas.of_envelopes(),
        CONTRACT / "schemas/openapi.json": openapi.document(),
    }
    texts = {path: json.dumps(value, indent=1, ensure_ascii=False) + "\n" for path, value in generated.items()}
    methods = (f"    {name} = Method(op.{name.upper()})\n" for name in operations if name != "hello")
    texts[Path(catalogue.__file__).with_name("methods.py")] = _METHODS + "".join(methods)
    texts[host_schema.PATH] = host_schema.describe()
    return texts | {path: vectors.completed(path) for path in CONTRACT.glob("vectors/*.json")}


def _tool(tool: Tool) -> dict[str, Any]:
    """Describe a tool as MCP's `tools/list` does, plainly enough for every model's API."""
    known = {field["name"]: field for operation in tool.actions.values() for field in _fields(operation)}
    properties = {"action": {"type": "string", "enum": list(tool.actions)}} if len(tool.actions) > 1 else {}
    for name, description in tool.fields.items():
        field = known.get(name) or {"type": OWN_FIELDS[name]}
        shape = {
            "type": field["type"] != "json" and field["type"],
            "items": field["type"] == "array" and {"type": "string"},
            "enum": field.get("enum"),
            "description": description,
        }
        properties[name] = {key: value for key, value in shape.items() if value}
    schema: dict[str, Any] = {"type": "object", "properties": properties} | (
        {"required": tool.required} if tool.required else {}
    )
    annotations = {
        "title": tool.annotations.title,
        "readOnlyHint": tool.annotations.read_only,
        "destructiveHint": tool.annotations.destructive,
        "idempotentHint": tool.annotations.idempotent,
        "openWorldHint": tool.annotations.open_world,
    }
    return {"name": tool.name, "description": tool.description, "inputSchema": schema, "annotations": annotations}


def _fields(operation: Operation[..., Any]) -> list[dict[str, Any]]:
    schema, described = schemas.definitions([operation.request])[operation.request.__name__], []
    for field in sorted(dataclasses.fields(operation.request), key=lambda field: bool(field.kw_only)):
        name = wire.key_of(field.name)
        declared = schema["properties"][name]
        shape = declared.get("anyOf", [declared])[0]
        facts = {
            "name": name,
            "type": shape.get("type", "json"),
            "enum": shape.get("enum"),
            "positional": not field.kw_only,
            "required": name in schema.get("required", ()),
            "default": declared.get("default"),
            "help": declared.get("description"),
        }
        described.append({key: value for key, value in facts.items() if value})
    return described


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
    schema_file.write()
