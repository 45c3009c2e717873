"""What `install` makes of a harness's declaration."""

import pytest

from roger_contract.wake_line import WAKE_LINE
from roger_ops.install.harnesses import Hooked, Setup

QWEN = ".qwen/settings.json"
GEMINI = ".gemini/settings.json"


def test_hooks_and_server_in_one_file_keep_its_comments_and_come_out_again(user):
    original = '{\n  // mine\n  "mcpServers": {"other": {"command": "x"}}\n}\n'
    user.write(QWEN, original)
    assert "cannot read" not in user.run("install", "qwen", "--approve")
    values = user.values(QWEN)
    assert list(values["mcpServers"]) == ["other", "roger"]
    assert "mcp__roger" in values["permissions"]["allow"]
    assert values["hooks"]["PreToolUse"][0]["matcher"] == "^(edit|write_file|notebook_edit|mcp__roger__.*)$"
    assert "already installed" in user.run("install", "qwen")
    user.run("uninstall", "qwen")
    assert user.text(QWEN) == original


def test_a_harness_that_reads_comments_still_cannot_read_a_trailing_comma(user):
    user.write(QWEN, '{"ui": {},}')
    assert "which has trailing commas" in user.run("install", "qwen")


def test_ungrouped_hooks_are_replaced_where_they_stand(monkeypatch):
    harness, own = Hooked("codex"), {"type": "command", "command": "notify"}
    monkeypatch.setattr(harness.declared, "groups_hooks", False)
    monkeypatch.setattr(harness.declared, "hooks_file_header", {"version": 1})
    values = harness.with_hooks({}, Setup(["/old/roger"], None))
    assert harness.with_hooks(values, None) == {}
    values["hooks"]["Stop"].append(own)
    values = harness.with_hooks(values, Setup(["/new/roger"], None))
    assert [hook["command"] for hook in values["hooks"]["Stop"]] == ["exec /new/roger hook codex", "notify"]
    assert harness.with_hooks(values, None) == {"version": 1, "hooks": {"Stop": [own]}}


def test_gemini_gets_milliseconds_and_trust_and_all_comes_out_again(user):
    original = '{\n  // mine\n  "hooks": {"AfterTool": [{"hooks": [{"type": "command", "command": "lint"}]}]}\n}\n'
    user.write(GEMINI, original)
    user.run("install", "gemini-cli", "--approve")
    values = user.values(GEMINI)
    assert values["mcpServers"]["roger"]["trust"] is True
    assert [group["hooks"][0].get("timeout") for group in values["hooks"]["AfterTool"]] == [None, 10_000]
    user.run("uninstall", "gemini")
    assert user.text(GEMINI) == original


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('{"hooksConfig": {"enabled": false}}', "turn hooks off"),
        ('{"mcp": {"excluded": ["roger"]}}', "turn our MCP server off"),
        ('{"mcp": {"allowed": ["other"]}}', "only other MCP servers"),
    ],
)
def test_settings_of_gemini_that_defeat_an_install_are_named(user, settings, words):
    user.write(GEMINI, settings)
    assert words in user.run("install", "gemini")


def test_copilots_approval_stays_until_it_is_taken_back(user):
    def is_approved(*options):
        user.run("install", "copilot", *options)
        return "env" in user.values(".copilot/hooks/roger-wilco.json")["hooks"]["PreToolUse"][0]

    assert [is_approved(), is_approved("--approve"), is_approved(), is_approved("--no-approve")] == [0, 1, 1, 0]


def test_copilots_extension_is_put_right_and_all_comes_out_again(user, own_home):
    extension = ".copilot/extensions/roger-wilco/extension.mjs"
    user.run("install", "copilot", "--approve")
    assert WAKE_LINE in user.text(extension)
    user.write(extension, "// of an older release")
    user.run("install", "copilot")
    assert WAKE_LINE in user.text(extension)
    user.run("uninstall", "copilot")
    assert not (own_home / ".copilot").exists()


def test_copilots_own_settings_are_read_and_never_written(user):
    user.write(".copilot/settings.json", original := '{"disableAllHooks": true, "disabledMcpServers": ["roger"]}')
    said = user.run("install", "copilot")
    assert "turn hooks off" in said and "copilot mcp enable roger" in said
    assert user.text(".copilot/settings.json") == original


def test_copilot_reads_comments_and_trailing_commas(user):
    user.write(".copilot/mcp-config.json", '// mine\n{"mcpServers": {},}')
    assert "cannot read" not in user.run("install", "copilot")
