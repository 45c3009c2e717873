"""OpenCode has several files that can list plugins, and the list in one replaces those in the others."""

from pathlib import Path

import pytest

JSON, JSONC, TUI = (f".config/opencode/{name}" for name in ("opencode.json", "opencode.jsonc", "tui.json"))


def halves(user, name):
    return [Path(entry).name if Path(entry).is_file() else entry for entry in user.values(name).get("plugin", [])]


@pytest.mark.parametrize(
    ("files", "chosen", "theirs"),
    [
        ({}, JSON, []),
        ({JSONC: '{\n  // mine\n  "model": "a/b",\n}\n', JSON: {"share": "disabled"}}, JSONC, []),
        ({JSONC: {"model": "a/b"}, JSON: {"plugin": ["theirs"]}}, JSON, ["theirs"]),
        ({JSONC: {"plugin": ["theirs"]}, JSON: {"plugin": ["masked"]}}, JSONC, ["theirs"]),
    ],
)
def test_it_joins_the_list_that_is_in_force_and_leaves_no_trace(user, files, chosen, theirs):
    for name, content in files.items():
        user.write(name, content)
    before = user.snapshot()
    user.run("install", "opencode")
    assert (halves(user, chosen), halves(user, TUI)) == ([*theirs, "server.ts"], ["tui.ts"])
    assert "already installed" in user.run("install", "opencode")
    user.run("uninstall", "opencode")
    assert user.snapshot() == before


def test_an_install_from_elsewhere_is_replaced(user):
    user.write(JSON, {"plugin": ["/old/roger_wilco/opencode/server.ts", "theirs"]})
    user.run("install", "opencode")
    assert halves(user, JSON) == ["theirs", "server.ts"]
