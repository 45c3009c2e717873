"""How models cross a wire: camelCase keys, `null` for absent, and only text that can be stored."""

import dataclasses
import difflib
import json
import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, dataclass_transform

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails, SchemaValidator, from_json

from roger_contract import limits
from roger_contract.errors import RogerError, UnknownFeature

T = TypeVar("T")

_KEYS = 64  # each unknown one costs a kilobyte to explain
_OVERSIZED = {"string_too_long", "too_long", "oversized_content"}
_UNKNOWN = {"unexpected_keyword_argument", "literal_error"}
_REQUESTS: set[type] = set()


@cache
def key_of(field: str) -> str:
    return "from" if field == "sender" else to_camel(field)


@dataclass_transform()
def request(cls: type[T]) -> type[T]:
    """Declare a model that refuses unknown fields, because a misspelt one would otherwise be lost in silence."""
    _REQUESTS.add(cls)
    return _model(cls, ConfigDict(extra="forbid"), kw_only=False)


@dataclass_transform(kw_only_default=True)
def response(cls: type[T]) -> type[T]:
    """Declare a model that ignores what it does not know, so that a newer peer can add fields."""
    return _model(cls, ConfigDict(extra="ignore"), kw_only=True)


def _model(cls: type[T], config: ConfigDict, *, kw_only: bool) -> type[T]:
    cls.__pydantic_config__ = config | ConfigDict(alias_generator=key_of)  # type: ignore[attr-defined]
    return dataclasses.dataclass(kw_only=kw_only)(cls)


adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)  # built on first use, which keeps start-up short


def dump(value: object) -> Any:
    return adapter(type(value)).dump_python(value, mode="json", by_alias=True, exclude_none=True)


def encode(value: object, *, without_defaults: bool = False) -> bytes:
    """Write a model as JSON. A request always leaves out its defaults."""
    model = type(value)
    return adapter(model).serializer.to_json(
        value, by_alias=True, exclude_none=True, exclude_defaults=without_defaults or model in _REQUESTS
    )


def load(model: type[T], answer: Any) -> T:
    """Read what one of our own parts wrote: JSON as bytes or text, or already decoded."""
    try:
        loaded: T = _read(_reader(model), answer)  # type: ignore[arg-type]
    except ValidationError:  # a newer peer may have a state or a kind that this release lacks
        loaded = _read(_tolerant(model), answer)  # type: ignore[arg-type]
    return loaded


def _read(reader: SchemaValidator, answer: Any) -> Any:
    return reader.validate_json(answer) if isinstance(answer, (bytes, str)) else reader.validate_python(answer)


@cache
def _reader(model: type) -> SchemaValidator:
    """Build a validator that caches only keys. The adapter's own would keep the last 16,000 IDs that it has read."""
    return SchemaValidator(adapter(model).core_schema, {"cache_strings": "keys"})


@cache
def _tolerant(model: type) -> SchemaValidator:
    """Build a validator that takes any text where the model lists words."""

    def opened(schema: Any) -> Any:
        if isinstance(schema, list):
            return list(map(opened, schema))
        if not isinstance(schema, dict):
            return schema
        return {"type": "str"} if schema.get("type") == "literal" else {k: opened(v) for k, v in schema.items()}

    return SchemaValidator(opened(adapter(model).core_schema))


def decode(raw: bytes) -> Any:
    try:
        return from_json(raw, allow_inf_nan=False, cache_strings="keys")
    except ValueError:
        return _decode_slowly(raw)


def _decode_slowly(raw: bytes) -> Any:
    """Decode with the standard parser, which takes more, so that the error can name a field."""
    try:
        return json.loads(raw.decode())
    except UnicodeDecodeError as error:
        raise invalid(f"The request is not UTF-8: see byte {error.start}.") from None
    except RecursionError:
        raise invalid(f"The request is nested too deeply: the limit is {limits.DATA_NESTING}.") from None
    except ValueError as error:
        raise invalid(f"The request is not JSON: {error}.") from None


def parse(model: type[T], value: Any) -> T:
    """Check decoded JSON from outside, and raise the one error that says what to mend."""
    if not isinstance(value, dict):
        raise invalid("Expected a JSON object.")
    try:
        parsed: T = adapter(model).validator.validate_python(_clean(value, "", 0, verbatim=False))
    except ValidationError as error:
        problems = error.errors(include_url=False, include_input=False)
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        first = min(problems, key=lambda problem: problem["type"] != "unexpected_keyword_argument")
        raise _explain(model, first) from None
    return parsed


def invalid(message: str, field: str | None = None) -> RogerError:
    return RogerError("validation_failed", message, {"field": field} if field else None)


def unknown_feature(message: str, field: str) -> RogerError:
    return UnknownFeature("validation_failed", message, {"field": field})


def _clean(value: Any, field: str, depth: int, *, verbatim: bool) -> Any:
    """Drop nulls, except inside the sender's own `data`, and refuse what Postgres or JSON cannot hold."""
    if isinstance(value, str):
        return _storable(value, field)
    if isinstance(value, float) and not math.isfinite(value):
        raise invalid(f"{field}: JSON has no NaN or infinite numbers.", field)
    if not isinstance(value, (dict, list)):
        return value
    if depth >= limits.DATA_NESTING:
        raise invalid(f"{field}: nested too deeply: the limit is {limits.DATA_NESTING} levels.", field)
    if isinstance(value, list):
        return [_clean(item, field, depth + 1, verbatim=verbatim) for item in value]
    if verbatim:
        return {_storable(k, field): _clean(v, field, depth + 1, verbatim=True) for k, v in value.items()}
    if len(value) > _KEYS:
        raise invalid(f"{field or 'The request'} has {len(value)} keys, and nothing here takes over {_KEYS}.", field)
    if "\0" in (keys := "".join(value)) or not keys.isascii():
        _storable(keys, "a key")
    cleaned = {}
    for key, item in value.items():
        if type(item) is str and item.isascii() and "\0" not in item:  # most are, and need no call
            cleaned[key] = item
        elif item is not None:
            cleaned[key] = _clean(item, key, 0 if key == "data" else depth + 1, verbatim=key == "data")
    return cleaned


def _storable(text: str, field: str) -> str:
    if "\0" in text:
        raise invalid(f"{field}: text cannot hold a NUL character. Attach binary data as a file.", field)
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise invalid(f"{field}: not valid UTF-8, at character {error.start + 1}.", field) from None
    return text


def _explain(model: Any, problem: ErrorDetails) -> RogerError:
    field = ".".join(str(step)[:80] for step in problem["loc"])
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "unexpected_keyword_argument":
        reason = "no such field" + _suggestion(model, problem["loc"])
    message = f"{field}: {reason}" if field else reason
    code = "oversized_content" if problem["type"] in _OVERSIZED else "validation_failed"
    kind = UnknownFeature if problem["type"] in _UNKNOWN else RogerError
    return kind(code, message if message.endswith("?") else f"{message}.", {"field": field})


def _suggestion(model: Any, path: tuple[int | str, ...]) -> str:
    for step in path[:-1]:
        model = next((f.type for f in dataclasses.fields(model) if key_of(f.name) == step), None)
        if not dataclasses.is_dataclass(model):
            return ""
    known = {key_of(field.name).lower(): key_of(field.name) for field in dataclasses.fields(model)}
    near = difflib.get_close_matches(str(path[-1])[:80].lower(), known, n=1)
    return f". Did you mean {known[near[0]]}?" if near else f". The fields are {', '.join(known.values())}"
