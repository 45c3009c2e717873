"""Today's public surface keeps each release's promises, and the comparison notices each way to break one."""

import copy
import json

import pytest

import roger_wilco
from roger_contract import errors, schemas
from roger_wilco.commands import arguments, table
from tests.releases import changes, reports, surface
from tests.releases.release import RELEASES


@pytest.fixture(scope="module")
def today():
    return json.loads(json.dumps(surface.today()))


def test_there_is_a_release_to_compare_with():
    assert "0.1" in [release.name for release in RELEASES]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_nothing_is_removed_or_changed_and_the_protocol_grows_with_the_wire(release, today):
    released = json.loads((release / "surface.json").read_bytes())
    assert changes.breaks(released, today) == []
    assert changes.unannounced(released, today) == [], "Raise PROTOCOL, in roger_contract/versions.py."


def test_the_operators_commands_print_every_field_that_they_did(fleet, postgres):
    postgres.execute("CREATE DATABASE spare")
    found = reports.today(fleet, postgres.url("spare"))
    for release in RELEASES:
        released = json.loads((release / "reports.json").read_bytes())
        assert "host list: hosts[] hostId" in released
        assert {name: found.get(name) for name in released} == released


def edited(today, name, path, value):
    """With None as the value, whatever is there is removed."""
    after = today | {name: copy.deepcopy(today.get(name))}
    holder, (*parents, last) = after, (name, *path.split())
    for key in parents:
        holder = holder[key]
    if value is None:
        del holder[last]
    else:
        holder[last] = value
    return after


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("route POST /v1/send", "", None),
        ("route GET /v1/stream replay", "", None),
        ("socket receive", "", None),
        ("wire Sent state", "", None),
        ("wire Envelope sentAt", "", None),
        ("error inbox_full", "", None),
        ("command room join", "", None),
        ("command claim --ttl", "", None),
        ("command hook --wait", "", None),
        ("config HostSettings hostId", "", None),
        ("variable ROGER_WILCO_SESSION", "", None),
        ("variable ROGER_WILCO_DATABASE_URL", "", None),
        ("tool roger_send to", "", None),
        ("python AsyncClient.send", "", None),
        ("python Sent()", "attributes", ["id"]),
        # Types
        ("wire Send body", "", {"required": True, "integer": {}}),
        ("wire Send claims", "string", None),
        ("wire Sent id", "", {"always": True, "only": "string|integer", "string": {}, "integer": {}}),
        ("socket send", "answer", {"Status": {}}),
        ("command claim --ttl", "", {"default": None, "int": {}}),
        ("python Client config", "accepts", ["str"]),
        ("python Client.close", "awaited", True),
        ("error not_found", "status", 410),
        # Defaults
        ("wire InboxQuery limit", "default", 20),
        ("wire Send priority", "default", "now"),
        ("config Policy sendsPerMinute", "default", 30),
        ("command token rotate --grace", "default", 60),
        ("tool roger_board action", "default", "peers"),
        ("python method wait timeout", "default", "1"),
        # What is required, and what is always there
        ("wire Send subject", "required", True),
        ("wire Send reason", "", {"required": True, "string": {}}),
        ("wire Sent reason", "", {"always": True, "only": "string", "string": {}}),
        ("wire Sent id", "always", None),
        ("command send --reason", "", {"required": True, "str": {}}),
        ("route GET /health", "credentials", ["host"]),
        # Limits
        ("wire Send body", "string x-maxBytes", 65535),
        ("wire Send body", "string minLength", 1),
        ("wire Send claims", "array items string maxLength", 100),
        ("wire Receive budget", "integer minimum", 1001),
        ("wire Send to", "string pattern", "^[a-z]+$"),
        ("wire Send priority", "string enum", ["now", "normal"]),
        ("limit DATA_NESTING", "maximum", 16),
        # Positions
        ("command send BODY", "position", 0),
        ("python method send body", "position", 2),
        ("python method send body", "position", None),
        ("protocol", "number", 0),
    ],
)
def test_a_break_is_caught(today, name, path, value):
    found = changes.breaks(today, edited(today, name, path, value))
    assert {line.partition(": ")[0] for line in found} == {name}


@pytest.mark.parametrize(
    ("name", "path", "value", "is_on_the_wire"),
    [
        ("socket shout", "", {}, True),
        ("route POST /v1/shout", "", {}, True),
        ("error too_loud", "", {"status": 409}, True),
        ("wire Send volume", "", {"default": None, "integer": {}}, True),
        ("wire Shout volume", "", {"required": True, "integer": {}}, True),
        ("wire Send subject", "string maxLength", 200, True),
        ("wire Send to", "required", None, True),
        ("wire Send priority", "string enum", ["now", "normal", "quiet", "never"], True),
        ("tool roger_send volume", "", {"default": None, "integer": {}}, True),
        ("command send --loud", "", {"default": False, "switch": {}}, False),
        ("config Policy volume", "", {"default": 3, "integer": {}}, False),
        ("python Client volume", "", {"default": "None"}, False),
        ("python method send subject", "position", 2, False),
    ],
)
def test_an_addition_passes_and_on_the_wire_needs_a_new_protocol(today, name, path, value, is_on_the_wire):
    after = edited(today, name, path, value)
    assert changes.breaks(today, after) == []
    assert bool(changes.unannounced(today, after)) == is_on_the_wire
    assert changes.unannounced(today, edited(after, "protocol", "number", today["protocol"]["number"] + 1)) == []


def test_the_surface_is_read_from_the_code_itself(today, monkeypatch):
    def notification(self, seconds=None):
        pass

    monkeypatch.delitem(errors.CODES, "error_noise")
    monkeypatch.delitem(table.COMMANDS["guard"].actions, "cap")
    monkeypatch.setitem(arguments._FLAGS, "displayName", ["--name"])
    monkeypatch.setattr(roger_wilco.Client, "notification", notification)
    monkeypatch.setattr(schemas, "EVERY_OPERATION", [o for o in schemas.EVERY_OPERATION if o.name != "verify"])
    gone = ("error error_noise", "command guard cap", "command identity --display-name", "socket verify")
    found = changes.breaks(today, surface.today())
    assert {f"{name}: removed" for name in (*gone, "python Client.notification timeout")} <= set(found)
