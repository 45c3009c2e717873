"""Codex trusts a hook by its position. The user's own must keep running, and ours never start by themselves."""

import json
import subprocess

import pytest

from tests.rig import codex_trust
from tests.rig.codex import Codex
from tests.rig.model import Model
from tests.support.fleet import ROGER

pytestmark = pytest.mark.extended

MINE = {"type": "command", "command": "touch mine-ran"}


@pytest.fixture
def codex(tmp_path):
    with Model() as model, Codex(tmp_path, model) as harness:
        harness.trust_hooks = False
        yield harness


def roger(codex, *arguments):
    options = {"env": codex.env, "stdin": subprocess.DEVNULL, "text": True, "timeout": 60}
    return subprocess.check_output([ROGER, *arguments, "codex"], **options)


def does_mine_run(codex):
    (sign := codex.cwd / "mine-ran").unlink(missing_ok=True)
    codex.run("hello")
    return sign.exists()


def untrusted(codex):
    return {hook["command"] for hook in codex_trust.hooks(codex) if hook["trustStatus"] != "trusted"}


def test_the_user_s_hook_keeps_running_through_an_uninstall_and_another_install(codex):
    roger(codex, "install")
    codex.add_hook("Stop", MINE["command"])
    codex_trust.trust(codex, lambda hook: hook["command"] == MINE["command"])
    assert "trust" not in roger(codex, "uninstall").lower()
    assert untrusted(codex) == set() and does_mine_run(codex)
    roger(codex, "install")
    assert {hook["command"] for hook in codex_trust.hooks(codex) if hook["trustStatus"] == "trusted"} == {
        MINE["command"]
    }


def test_an_upgrade_names_our_changed_hooks_and_leaves_the_user_s_trusted(codex):
    roger(codex, "install")
    hooks = json.loads(codex.hooks.read_text())["hooks"]
    stale = {"type": "command", "command": "exec /old/roger hook codex"}
    hooks["Stop"] = [{"hooks": [stale, MINE]}, {"hooks": [stale]}, {"hooks": [MINE]}]
    hooks["PreCompact"] = [{"hooks": [stale]}, {"hooks": [MINE]}]
    del hooks["SessionEnd"]
    codex.hooks.write_text(json.dumps({"hooks": hooks}))
    codex_trust.trust(codex)

    said = roger(codex, "install")
    assert "Our hooks for Stop, SessionEnd are new or have changed" in said and "Trust it again" not in said
    waiting = [hook for hook in codex_trust.hooks(codex) if hook["trustStatus"] != "trusted"]
    assert {hook["eventName"] for hook in waiting} == {"stop", "sessionEnd"}
    assert all("hook codex" in hook["command"] for hook in waiting)
    assert does_mine_run(codex)


def test_a_hook_that_must_move_is_named(codex):
    roger(codex, "install")
    settings = json.loads(codex.hooks.read_text())
    settings["hooks"]["Stop"][0]["hooks"].append(MINE)
    codex.hooks.write_text(json.dumps(settings))
    codex_trust.trust(codex)
    assert "Your Stop hook `touch mine-ran` shared a group with ours" in roger(codex, "uninstall")
    assert untrusted(codex) == {MINE["command"]}
