"""The schemas and the validators must draw the same lines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roger_contract import wire
from roger_contract.errors import RogerError
from roger_contract.schemas import EVERY_OPERATION
from tests.support import schemas

MODELS = {operation.request.__name__: operation.request for operation in EVERY_OPERATION}
LEAST = {
    "Send": {"to": "a", "body": ""},
    "Registration": {"session": "s", "workspace": "w"},
    "ClaimRequest": {"keys": "k"},
    "HistoryQuery": {"room": "r"},
    "Wait": {"ids": "0199"},
    "Hello": {},
    "Receive": {},
}
UUID = "0199a2b3-c4d5-7e6f-8a9b-0c1d2e3f4a5B"
SIZES = [
    size + over for size in (0, 3, 16, 32, 36, 40, 64, 80, 100, 128, 200, 1000, 1024, 4096, 65536) for over in (0, 1)
]
NUMBERS = [size + over for size in (-1, 200, 999, 86400, 10**6, 366 * 86400, 2**31 - 1, 2**63 - 1) for over in (0, 1)]
VALUES = [None, True, 0.5, "1", "now", UUID, UUID[:-1], [], [1], ["0199"] * 100, ["0199"] * 101, {}, *NUMBERS]


def is_taken(model, request):
    try:
        wire.parse(MODELS[model], request)
    except RogerError:
        return False
    return True


@pytest.mark.parametrize("model", LEAST)
def test_types_and_bounds(model):
    for field in schemas.WIRE["$defs"][model]["properties"].keys() - {"data"}:
        for value in [*VALUES, *("a" * size for size in SIZES)]:
            request = LEAST[model] | {field: value}
            assert schemas.validator(model).is_valid(request) == is_taken(model, request), (field, str(value)[:50])


@given(st.lists(st.sampled_from([*"aZ7_.-@#*: \né", "ab@", "fleet:", "a" * 39]), max_size=4).map("".join))
def test_patterns(text):
    for model, fields in {
        "Send": ["to"],
        "Registration": ["session", "workspace", "alias", "harness", "user"],
        "HistoryQuery": ["room"],
        "Wait": ["ids"],
    }.items():
        for field in fields:
            request = LEAST[model] | {field: text}
            assert schemas.validator(model).is_valid(request) == is_taken(model, request), field


def test_an_inherited_field_keeps_its_description():
    known = schemas.WIRE["$defs"]
    assert known["Reply"]["properties"]["key"]["description"].startswith("An idempotency key")
    assert (
        known["Identity"]["properties"]["alias"]["description"]
        == known["Session"]["properties"]["alias"]["description"]
    )
