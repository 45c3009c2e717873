"""What each release's user docs showed still holds, unless the changelog says how to upgrade."""

import copy
import json

import pytest

import roger_wilco
from roger_contract import errors, schemas
from roger_wilco.commands import arguments, table
from tests.releases import changes, mentions, reports, surface
from tests.releases.release import HERE, RELEASES, documented_file

ADVICE = "Undo it, or name it in backticks in an item under an Upgrading heading of CHANGELOG.md."


@pytest.fixture(scope="module")
def today():
    return json.loads(json.dumps(surface.today()))


@pytest.fixture(scope="module")
def changelog():
    path = surface.ROOT / "CHANGELOG.md"
    return path.read_text("utf-8") if path.exists() else ""  # which excuses nothing


def released(release):
    return json.loads((HERE / release / "surface.json").read_bytes())


def broken_promises(release, before, after, changelog):
    documented = set(documented_file(release).read_text().splitlines())
    return changes.broken_promises(before, after, documented, changelog, release)


def test_there_is_a_release_to_compare_with():
    assert "0.1" in [release.name for release in RELEASES]


@pytest.mark.parametrize("release", [path.name for path in RELEASES])
def test_what_was_documented_holds_and_the_protocol_grows_with_the_wire(release, today, changelog):
    assert broken_promises(release, released(release), today, changelog) == [], ADVICE
    assert changes.unannounced(released(release), today) == [], "Raise PROTOCOL, in roger_contract/versions.py."


def test_the_operators_commands_print_every_field_that_they_did(fleet, postgres, changelog):
    postgres.execute("CREATE DATABASE spare")
    found = reports.today(fleet, postgres.url("spare"))
    for release in RELEASES:
        printed = json.loads((release / "reports.json").read_bytes())
        assert "host list: hosts[] hostId" in printed
        changed = [name for name, kind in printed.items() if found.get(name) != kind]
        assert [n for n in changed if not mentions.is_in_upgrade_steps(f"output {n}", changelog, release.name)] == []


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
        ("command doctor --json", "", None),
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
    assert {change.name for change in found} == {name}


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


def upgrading(*steps, release="0.2", heading="Upgrading"):
    return f"# Changelog\n\n## {release}\n\n### {heading}\n\n" + "".join(f"- {step}\n" for step in steps)


@pytest.mark.parametrize(
    ("name", "path", "value", "step"),
    [
        ("command claim --ttl", "", None, "`roger claim --ttl` is `--for`."),
        ("command send BODY", "position", 0, "`roger send` takes its body first."),
        ("command send --reason", "", {"required": True, "str": {}}, "Give `roger send` a\n  `--reason`."),
        ("config Policy sendsPerMinute", "default", 30, "Set `sendsPerMinute` if you send over 30 a minute."),
        ("variable ROGER_WILCO_SESSION", "", None, "Use `--session` in place of `ROGER_WILCO_SESSION`."),
        ("wire Sent state", "", None, "Ask `status` in place of reading `Sent.state`."),
        ("route POST /v1/send", "", None, "`POST /v1/send` is gone: use `sends`."),
        ("error inbox_full", "", None, "Expect `rate_limited` for `inbox_full`."),
        ("python method wait timeout", "default", "1", "Pass `wait(timeout=600)` to wait as long."),
    ],
)
def test_a_break_of_what_was_documented_passes_only_with_an_upgrade_step_that_names_it(name, path, value, step):
    before = released("0.1")
    after = edited(before, name, path, value)
    assert broken_promises("0.1", before, after, upgrading("Restart `roger up`.", step)) == []
    for changelog in (
        upgrading("Restart `roger up`."),
        upgrading(step.replace("`", "")),
        upgrading(step, heading="Added"),
        upgrading(step, release="0.1.0"),
    ):
        [broken] = broken_promises("0.1", before, after, changelog)
        assert broken.startswith(f"{name}: ")


def test_a_step_excuses_only_what_it_names_and_all_that_a_removed_command_held():
    before = released("0.1")
    without_option = edited(before, "command claim --ttl", "", None)
    assert broken_promises("0.1", before, without_option, upgrading("`roger claim` is new.", "So is `--ttl`."))
    without_command = {name: facts for name, facts in before.items() if not name.startswith("command claim")}
    assert broken_promises("0.1", before, without_command, upgrading("`roger claim` is `roger lock`.")) == []


def test_what_the_user_docs_do_not_show_changes_freely(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "README.md").write_text("It takes a note:\n\n```sh\nroger claim deploy --ttl 60\n```\n")
    (tmp_path / "docs/architecture.md").write_text("`roger claim --note`")
    names = ["command claim", "command claim --ttl", "command claim --note", "command release"]
    assert mentions.documented(names, tmp_path) == ["command claim", "command claim --ttl"]
    after = edited(before := released("0.1"), "command dead --limit", "", None)
    assert changes.breaks(before, after) and broken_promises("0.1", before, after, "") == []


def test_the_surface_is_read_from_the_code_itself(today, monkeypatch):
    def notification(self, seconds=None):
        pass

    monkeypatch.delitem(errors.CODES, "error_noise")
    monkeypatch.delitem(table.commands()["guard"].actions, "cap")
    monkeypatch.setitem(arguments._FLAGS, "displayName", ["--name"])
    monkeypatch.setattr(roger_wilco.Client, "notification", notification)
    monkeypatch.setattr(schemas, "EVERY_OPERATION", [o for o in schemas.EVERY_OPERATION if o.name != "verify"])
    gone = ("error error_noise", "command guard cap", "command identity --display-name", "socket verify")
    found = changes.breaks(today, surface.today())
    assert {f"{name}: removed" for name in (*gone, "python Client.notification timeout")} <= set(map(str, found))
