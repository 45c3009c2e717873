"""What `roger install` and `roger uninstall` put in, take out and say."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from roger_ops.install import harnesses, undo_log
from roger_wilco.hooks import declaration, settings
from tests.ops.user import ALL, CLAUDE, CLAUDE_STATE, CODEX, CODEX_HOOKS, PI

SKILL = ".claude/skills/roger-wilco/SKILL.md"


def group(*commands):
    return {"hooks": [{"type": "command", "command": command} for command in commands]}


def program(path):
    path.parent.mkdir(parents=True)
    path.touch(0o755)
    return path


def test_a_new_home_gets_everything_once_and_is_empty_again_afterwards(user):
    assert "/hooks" in user.run("install", *ALL)
    roger = [user.program]
    assert user.values(PI) == {"packages": [harnesses.PI_PACKAGE]}
    assert user.values(CLAUDE) == {
        "hooks": settings.hooks(declaration.of("claude"), roger, None),
        "permissions": {"allow": [harnesses.READ_ATTACHMENTS]},
    }
    assert user.values(CLAUDE_STATE) == {
        "mcpServers": {"roger": settings.mcp_server(declaration.of("claude"), roger, None)}
    }
    assert user.values(CODEX_HOOKS) == {"hooks": settings.hooks(declaration.of("codex"), roger, None)}
    assert user.values(CODEX) == {"mcp_servers": {"roger": settings.mcp_server(declaration.of("codex"), roger, None)}}
    assert user.text(SKILL) == user.text(".codex/skills/roger-wilco/SKILL.md") == Path(harnesses.SKILL).read_text()

    installed = user.snapshot()
    assert user.run("install", *ALL).count("already installed") == 3
    assert user.snapshot() == installed
    user.run("uninstall")
    assert user.snapshot() == {}
    assert user.run("uninstall").count("not installed") == len(harnesses.HARNESSES)


def test_bare_it_finds_harnesses_by_folder_or_program(user, tmp_path):
    assert "Found none" in user.run("install")
    assert user.snapshot() == {}
    (user.home / ".codex").mkdir()
    program(tmp_path / "bin/pi")
    assert [outcome["name"] for outcome in user.json("install")["harnesses"]] == ["pi", "codex"]


def test_each_harness_s_variable_is_honoured(user, monkeypatch):
    for variable, folder in {"CLAUDE_CONFIG_DIR": "c", "CODEX_HOME": "x", "PI_CODING_AGENT_DIR": "p"}.items():
        monkeypatch.setenv(variable, f"~/{folder}")
    user.run("install", *ALL)
    assert sorted(os.listdir(user.home)) == ["c", "p", "x"]
    assert {"c/.claude.json", "c/settings.json", "x/config.toml", "p/settings.json"} <= user.snapshot().keys()


def test_a_dry_run_shows_a_diff_without_the_user_s_keys(user):
    user.write(CLAUDE, {"env": {"TOKEN": "hunter2"}, "model": "opus"})
    before = user.snapshot()
    shown = user.run("install", "claude", "--dry-run")
    assert f"+++ {user.home / CLAUDE}" in shown and '+  "hooks": {' in shown and "hunter2" not in shown
    assert user.snapshot() == before
    user.run("install", "claude")
    installed = user.snapshot()
    assert '-  "hooks": {' in user.json("uninstall", "claude", "--dry-run")["harnesses"][0]["files"][0]["diff"]
    assert user.snapshot() == installed


@pytest.mark.parametrize("by_flag", [True, False])
def test_a_named_config_is_pinned_by_its_absolute_path(user, tmp_path, monkeypatch, by_flag):
    if not by_flag:
        monkeypatch.setenv("ROGER_WILCO_CONFIG", "my host.json")
    said = user.run("install", *ALL, *(["--config", "my host.json"] if by_flag else []))
    pinned = str(tmp_path / "my host.json")
    assert user.values(CLAUDE)["hooks"] == settings.hooks(declaration.of("claude"), [user.program], pinned)
    assert user.values(CODEX)["mcp_servers"]["roger"] == settings.mcp_server(
        declaration.of("codex"), [user.program], pinned
    )
    assert f"ROGER_WILCO_CONFIG='{pinned}'" in said and "no host config" in said


def test_stale_entries_are_replaced_in_place_and_the_original_still_comes_back(user, tmp_path, monkeypatch):
    user.write(CLAUDE, '{"hooks": { }, "model": "opus"}')
    before, new = user.snapshot(), user.program
    with monkeypatch.context() as earlier:
        earlier.setattr(harnesses, "PI_PACKAGE", "/old venv/roger_wilco/pi")
        hooks = settings.hooks
        earlier.setattr(settings, "hooks", lambda *given: hooks(*given) | {"Gone": hooks(*given)["Stop"]})
        user.program = program(tmp_path / "old venv/bin/roger")
        user.run("install", *ALL, "--config", "old.json")
    user.program = new
    user.run("install", *ALL)
    assert not [name for name, (_, content) in user.snapshot().items() if content and b"old venv" in content]
    assert user.values(CLAUDE)["hooks"] == settings.hooks(declaration.of("claude"), [new], None)
    user.run("uninstall")
    assert user.snapshot() == before


def test_the_user_s_hooks_keep_their_places_even_if_they_look_like_ours(user):
    first, last = group("/home/roger/bin/other hook codex"), group("echo roger")
    shared = group("say done", "roger hook codex")
    user.write(CODEX_HOOKS, {"hooks": {"Stop": [first, group("/gone/roger hook codex"), shared, last]}})
    user.run("install", "codex")
    ours = settings.hooks(declaration.of("codex"), [user.program], None)["Stop"]
    assert user.values(CODEX_HOOKS)["hooks"]["Stop"] == [first, *ours, group("say done"), last]
    assert "Trust it again" not in user.run("uninstall", "codex")
    assert user.values(CODEX_HOOKS) == {"hooks": {"Stop": [first, group(), group("say done"), last]}}
    user.run("install", "codex")
    assert user.values(CODEX_HOOKS)["hooks"]["Stop"] == [first, *ours, group("say done"), last]


def test_claude_code_needs_no_empty_group_in_our_place(user):
    user.write(CLAUDE, {"hooks": {"Stop": [group("/gone/roger hook claude"), group("say done")]}})
    user.run("uninstall", "claude")
    assert user.values(CLAUDE) == {"hooks": {"Stop": [group("say done")]}}


def test_what_the_user_added_to_our_entries_survives_a_reinstall(user):
    user.write(PI, {"packages": [{"source": "/gone/roger_wilco/pi/", "skills": []}, "npm:other"]})
    user.write(CODEX, '[mcp_servers.roger]\ncommand = "/gone/roger"\nargs = ["mcp"]\nenv = { A = "b" } # mine\n')
    user.run("install", "pi", "codex")
    assert user.values(PI)["packages"] == [{"source": harnesses.PI_PACKAGE, "skills": []}, "npm:other"]
    assert user.values(CODEX)["mcp_servers"]["roger"]["command"] == user.program
    assert 'env = { A = "b" } # mine' in user.text(CODEX)


def test_somebody_else_s_server_of_the_same_name_is_neither_replaced_nor_removed(user):
    user.write(CLAUDE_STATE, {"mcpServers": {"roger": {"command": "rabbit"}}})
    before = user.snapshot()
    assert "does not run `roger mcp`" in user.run("install", "claude", status=1)
    user.run("uninstall")
    assert user.snapshot() == before


def test_approval_is_given_kept_and_taken_back_by_flags(user):
    def approvals():
        mode = user.values(CODEX)["mcp_servers"]["roger"].get("default_tools_approval_mode")
        return user.values(CLAUDE)["permissions"]["allow"], mode

    user.write(CLAUDE, {"permissions": {"allow": ["Bash"]}})
    before = user.snapshot()
    assert "--approve" in user.run("install", *ALL)
    assert approvals() == (["Bash", harnesses.READ_ATTACHMENTS], None)
    for flags in (["--approve"], []):
        assert "--approve" not in user.run("install", *ALL, *flags)
        assert approvals() == (["Bash", harnesses.READ_ATTACHMENTS, "mcp__roger"], "approve")
    user.run("install", *ALL, "--no-approve")
    assert approvals() == (["Bash", harnesses.READ_ATTACHMENTS], None)
    user.run("install", *ALL, "--approve")
    user.run("uninstall")
    assert user.snapshot() == before


@pytest.mark.parametrize(("typed", "approved"), [(b"y\n", True), (b"\n", False), (b"\x04", False)])
def test_a_terminal_is_offered_approval(user, typed, approved):
    ours, its = pty.openpty()
    os.write(ours, typed)
    command = [user.program, "install", "claude"]
    subprocess.run(command, stdin=its, stdout=its, stderr=its, env={"HOME": str(user.home)}, check=True, timeout=60)
    shown = b""
    while b"[y/N]" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours), os.close(its)
    assert ("mcp__roger" in user.values(CLAUDE)["permissions"]["allow"]) == approved


def test_other_clients_get_a_snippet_and_a_misspelling_gets_a_suggestion(user):
    said = user.run("install", "cursor")
    server = json.loads(said[said.index("{") : said.rindex("}") + 1])["mcpServers"]["roger"]
    assert server == {"command": user.program, "args": ["mcp"]}
    pinned = user.json("install", "mcp", "--config", "/etc/host.json")["snippet"]["mcpServers"]["roger"]
    assert pinned["env"] == {"ROGER_WILCO_CONFIG": "/etc/host.json"}
    assert "Did you mean claude?" in user.run("install", "pi", "cluade", status=1)
    assert user.snapshot() == {}


def test_settings_that_defeat_the_install_are_pointed_out(user):
    user.write(CLAUDE, {"disableAllHooks": True})
    user.write(CODEX, "[features]\nhooks = false\n")
    user.write(CODEX_HOOKS, "\ufeff{}")
    user.write(PI, "{} // mine")
    said = user.run("install")
    assert all(words in said for words in ("disableAllHooks", "features.hooks", "byte-order mark", "only plain JSON"))


def test_an_old_copy_of_the_skill_is_updated_and_an_edited_one_is_left(user, tmp_path, monkeypatch):
    user.run("install", "claude")
    (newer := tmp_path / "SKILL.md").write_text("newer")
    monkeypatch.setattr("roger_ops.install.plan.SKILL", str(newer))
    user.run("install", "claude")
    assert user.text(SKILL) == "newer"
    user.write(SKILL, "mine")
    for command in ("install", "uninstall"):
        assert "has been edited" in user.run(command, "claude")
        assert user.text(SKILL) == "mine"


@pytest.mark.parametrize("left", ["", '{"originals": 3}'])
def test_uninstalling_works_without_its_undo_log(user, left):
    user.write(CLAUDE, {"model": "opus"})
    before = user.text(CLAUDE)
    user.run("install", "claude", "--approve")
    user.write(f".claude/{undo_log.FILE}", left)
    user.run("uninstall")
    assert (user.text(CLAUDE), user.values(CLAUDE_STATE)) == (before, {})
