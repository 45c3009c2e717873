"""Today's surface: each name that a user can reach, with its types and limits. `changes.py` compares two of these.

A name is a kind and a path, such as `wire Send body` or `command room join --json`.
"""

import dataclasses
import inspect
import re
import types
import typing
from pathlib import Path

import roger_wilco
from roger_contract import errors, limits, models, schemas, versions
from roger_contract.settings import CoordinatorSettings, HostSettings
from roger_coordinator.api import openapi
from roger_ops import hook
from roger_wilco.base_client import Method
from tests.support.command_line import every_parser

ROOT = Path(__file__).parents[2]

_LIMITS = ("DATA_NESTING", "LINE_BYTES", "REQUEST_BYTES", "BATCH_BYTES", "HEAD_BYTES")  # that no schema states
_NO_PROMISE = {"description", "title", "default", "type", "$ref", "items", "properties", "required"}


def today():
    found = {"protocol": {"number": versions.PROTOCOL}}
    for part in (_wire, _routes, _tools, _commands, _settings, _python):
        found.update(part())
    return dict(sorted(found.items()))


def _wire():
    document = schemas.of_the_wire()
    for name, operation in document["x-operations"].items():
        if operation["scope"] != "link":
            yield f"socket {name}", {side: _shape(operation[side]) for side in ("request", "answer")}
    for name, schema in (document["$defs"] | schemas.of_envelopes()["$defs"]).items():
        is_request = schema.get("additionalProperties") is False or name == "SocketRequest"
        yield from _fields(f"wire {name}", schema, is_request)
    yield from ((f"error {code}", {"status": status}) for code, status in errors.CODES.items())
    yield from ((f"limit {name}", {"maximum": getattr(limits, name)}) for name in _LIMITS)


def _routes():
    document = openapi.document()

    def content(message):
        return {media: _shape(body.get("schema", {})) for media, body in message.get("content", {}).items()}

    for path, methods in document["paths"].items():
        for method, route in methods.items():
            name = f"route {method.upper()} {path}"
            schemes = sorted(scheme for way in route.get("security", document["security"]) for scheme in way)
            bodies = {"request": content(route.get("requestBody", {})), "answer": content(route["responses"]["200"])}
            yield name, bodies | ({"credentials": schemes} if schemes else {})
            for parameter in route.get("parameters", ()):
                parameter = document["components"]["parameters"].get(_target(parameter), parameter)
                yield f"{name} {parameter['name']}", _field(parameter["schema"], parameter.get("required"))


def _tools():
    for tool in roger_wilco.tools():
        yield from _fields(f"tool {tool['name']}", tool["inputSchema"])
        if action := tool["inputSchema"]["properties"].get("action"):
            yield f"tool {tool['name']} action", _field(action | {"default": action["enum"][0]}, required=False)


def _settings():
    for name, schema in schemas.definitions([CoordinatorSettings, HostSettings]).items():
        yield from _fields(f"config {name}", schema)
    keys = {field.name for model in (CoordinatorSettings, HostSettings) for field in dataclasses.fields(model)}
    sources = [path for suffix in ("py", "ts") for path in ROOT.glob(f"*/roger_*/**/*.{suffix}")]
    named = {name for path in sources for name in re.findall(r"[\"'.]ROGER_WILCO_([A-Z_]+)", path.read_text("utf-8"))}
    yield from ((f"variable ROGER_WILCO_{name.upper()}", {}) for name in named | (keys - {"policy"}))


def _fields(name, schema, is_request=True):
    yield name, {}
    for key, field in schema.get("properties", {}).items():
        required = key in schema.get("required", ())
        if is_request:
            yield f"{name} {key}", _field(field, required)
        else:  # a reader can rely on more: that it is there, and that it has no other type
            shape = _shape(field)
            presence = {"always": True} if required else {"default": field.get("default")}
            yield f"{name} {key}", presence | {"only": "|".join(shape)} | shape


def _field(schema, required):
    return _need(required, schema.get("default")) | _shape(schema)


def _need(required, default):
    return {"required": True} if required else {"default": default}


def _shape(schema):
    """Each type that it may have, with that type's limits. Null means absent everywhere, so it is none of them."""
    shape = {}
    for branch in schema.get("anyOf", [schema]):
        facts = {key: value for key, value in branch.items() if key not in _NO_PROMISE}
        if "const" in facts:
            facts["enum"] = [facts.pop("const")]
        if "items" in branch:
            facts["items"] = _shape(branch["items"])
        if isinstance(values := facts.pop("additionalProperties", None), dict):
            facts["values"] = _shape(values)
        kinds = _target(branch) or branch.get("type", "any")
        shape |= {kind: facts for kind in ([kinds] if isinstance(kinds, str) else kinds) if kind != "null"}
    return shape


def _target(schema):
    return schema.get("$ref", "").rpartition("/")[2]


def _commands():
    for words, parser in every_parser().items():
        yield (name := " ".join(("command", *words))), {}
        actions = [action for action in parser._actions if action.dest != "help"]
        for position, action in enumerate(action for action in actions if not action.option_strings):
            yield (
                f"{name} {action.dest.upper()}",
                _argument(action, action.nargs in (None, "+")) | {"position": position},
            )
        for action in actions:
            yield from ((f"{name} {flag}", _argument(action, action.required)) for flag in action.option_strings)
    # Installed hooks call this one, which has no parser.
    usage = hook.USAGE.splitlines()[0].removeprefix("usage: roger hook")
    yield from ((f"command hook {word}", {}) for word in re.findall(r"[a-z-]+", usage))


def _argument(action, required):
    kind = "switch" if action.nargs == 0 else getattr(action.type, "__name__", "str").lstrip("_")
    kind = "str" if kind == "expanduser" else kind  # which refuses nothing
    facts = {"enum": list(action.choices)} if action.choices else {}
    if action.const is not None:
        facts["means"] = action.const
    if action.nargs in ("+", "*") or type(action).__name__ == "_AppendAction":
        facts["repeats"] = True
    return _need(required, action.default) | {kind: facts}


def _python():
    for name in roger_wilco.__all__:
        yield from _callable(f"python {name}", thing := getattr(roger_wilco, name))
        if not inspect.isclass(thing):
            continue
        owners = [owner for owner in reversed(thing.__mro__) if owner.__module__.startswith("roger_")]
        for key, member in {key: member for owner in owners for key, member in vars(owner).items()}.items():
            if isinstance(member, Method):
                # Both clients have the same object, so its arguments are listed once.
                yield f"python {name}.{key}", {"returns": member.operation.response.__name__}
                yield from _callable(f"python method {key}", member.operation.build)
            elif re.fullmatch(r"[a-z]\w*|__a?(enter|exit)__", key) and isinstance(
                member, types.FunctionType | property
            ):
                yield from _callable(f"python {name}.{key}", getattr(member, "fget", member))
    yield "python RogerError()", {key: {} for key in vars(roger_wilco.RogerError("internal", ""))}
    for _, module in inspect.getmembers(models, inspect.ismodule):
        for name, model in inspect.getmembers(module, dataclasses.is_dataclass):
            if module.__name__ == model.__module__ != "roger_contract.models.link":
                yield f"python {name}()", {"attributes": [field.name for field in dataclasses.fields(model)]}


def _callable(name, function):
    yield name, {"awaited": inspect.iscoroutinefunction(function)}
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "_")]
    for position, parameter in enumerate(parameters):
        facts = _need(parameter.default is parameter.empty, repr(parameter.default))
        if parameter.kind is not parameter.KEYWORD_ONLY:
            facts["position"] = position
        if not dataclasses.is_dataclass(function):  # whose types are those of the wire
            facts["accepts"] = _union(parameter.annotation)
        yield f"{name} {parameter.name}", facts


def _union(annotation):
    if isinstance(annotation, str):
        return annotation.split(" | ")
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return [member.__name__ for member in (typing.get_args(annotation) if is_union else [annotation])]
