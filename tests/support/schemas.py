"""Checks against the committed JSON Schemas, as a client in another language has them."""

import json
import re
from functools import cache
from types import SimpleNamespace

import jsonschema_rs

from roger_ops.generate import CONTRACT

WIRE, ENVELOPE, OPENAPI = (
    json.loads((CONTRACT / f"schemas/{name}.json").read_bytes()) for name in ("wire", "envelope", "openapi")
)
MANUAL = (CONTRACT.parent / "docs/contract.md").read_text()
ENVELOPE_KEYS = re.findall(r"`(\w+)`", re.search(r"in this order: ([^.]+)", MANUAL)[1])


def models_of(operation):
    declared = WIRE["x-operations"][operation]
    return SimpleNamespace(**{side: declared[side]["$ref"].rpartition("/")[2] for side in ("request", "answer")})


@cache
def validator(model, *, closed=False):
    """A `closed` one also refuses the fields that a client should ignore: our own answers must have none."""
    known = WIRE["$defs"] | ENVELOPE["$defs"]
    if closed:
        known = {name: schema | {"unevaluatedProperties": False} for name, schema in known.items()}
    return jsonschema_rs.Draft202012Validator({"$ref": f"#/$defs/{model}", "$defs": known}, validate_formats=True)


def allows(model, request):
    """Null is absent, even under a key that the model does not have."""
    present = json.loads(
        json.dumps(request), object_hook=lambda found: {k: v for k, v in found.items() if v is not None}
    )
    return validator(model).is_valid(present)


def check(model, value):
    validator(model, closed=True).validate(value)
    return value


def check_envelope(line):
    """An envelope or a part, in the canonical form that the manual describes."""
    fields = json.loads(line)
    check("Part" if "offset" in fields else "Envelope", fields)
    order = ["id", "offset", "total", "text"] if "offset" in fields else ENVELOPE_KEYS
    assert list(fields) == [key for key in order if key in fields]
    assert not re.search(r"\s", re.sub(r'"(\\.|[^"\\])*"', "", line))
    assert not re.search("[\0-\x1f<\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff]", line)
    return fields
