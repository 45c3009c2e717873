"""A hook never breaks its harness, and costs it little."""

import json
import os
import shlex
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from roger_wilco.hooks import call
from tests.adapters.hooks.replay import Replay
from tests.support.fleet import ROGER

each = pytest.mark.parametrize("name", ["claude", "codex", "qwen", "gemini", "copilot"])

OURS = ("roger_contract", "roger_wilco", "roger_ops")
LIGHT = "import __future__, _socket, fcntl, gc, json, os, select, sys, time"


@pytest.fixture
def config(tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "host.json").write_text(json.dumps({"stateDir": "state"}))
    return tmp_path / "host.json"


def is_silent(name, folder, config):
    with closing(Replay(name, folder, config)) as harness:
        return [harness.fire(event) for event in harness.settings] == [{}] * len(harness.settings)


@each
@pytest.mark.parametrize("content", [None, "{broken", '{"stateDir": "state"}', '{"stateDir": "host.json"}'])
def test_with_no_daemon_every_event_passes_in_silence(name, tmp_path, config, content):
    config.write_text(content) if content else config.unlink()
    assert is_silent(name, tmp_path, config)


@pytest.mark.parametrize(
    ("variables", "fields"),
    [
        ({}, {"cursor_version": "2.4.0"}),
        ({"CLAUDE_CODE_SESSION_ID": "of-the-claude-that-started-it"}, {}),
        ({"COPILOT_CLI": "1", "CLAUDE_CODE_SESSION_ID": "of-the-claude-that-started-it"}, {}),
        ({"CLAUDE_CODE_SESSION_ID": "", "CLAUDE_PID": ""}, {}),
    ],
)
def test_claude_codes_hooks_do_nothing_in_another_program_that_runs_them(replay, fleet, variables, fields):
    cursor = replay("claude")
    cursor.variables = variables
    assert [cursor.fire(event, **fields) for event in cursor.settings] == [{}] * len(cursor.settings)
    assert (cursor.bell, cursor.background(), fleet.host("a").parts.roster.sessions) == (None, [], {})


def test_a_claude_code_that_copilot_has_started_joins_though_it_inherits_copilots_mark(replay, peer):
    claude = replay("claude", COPILOT_CLI="1")
    claude.begin()
    assert peer.finds(claude).harness == "claude"


@each
def test_a_hung_daemon_is_given_up_on(name, tmp_path, config, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as hung:
        hung.bind("state/hostd.sock")
        hung.listen(100)
        assert is_silent(name, tmp_path, config)


def test_after_one_unanswered_hello_the_next_hooks_hardly_wait(config, monkeypatch):
    waits, event = [], {"session_id": "s", "hook_event_name": "Stop"}
    channel = call.Channel
    monkeypatch.setattr(call, "Channel", lambda *arguments: waits.append(arguments[2]) or channel(*arguments))
    for _ in range(3):
        call.HookCall("claude", os.getpid(), event, str(config)).greet()
    assert waits == [1.5, 0.2, 0.2]


@each
@pytest.mark.parametrize(
    "event", ["", "{", "[]", "{}", '{"session_id": 5}', '{"session_id": "../s", "hook_event_name": "Stop"}']
)
def test_an_event_that_makes_no_sense_is_passed_over(name, config, event):
    done = subprocess.run([ROGER, "hook", name, "--config", config], input=event, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not list((config.parent / "state").iterdir())


@pytest.mark.parametrize("arguments", [[], ["pi"], ["claude", "--config"], ["claude", "--wait"]])
def test_a_wrong_command_line_never_exits_with_the_status_that_blocks(arguments):
    done = subprocess.run([ROGER, "hook", *arguments], input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "usage: roger hook" in done.stderr


def test_it_says_why_it_did_nothing_if_asked():
    env = os.environ | {"ROGER_WILCO_DEBUG": "1"}
    done = subprocess.run([ROGER, "hook", "codex"], input=b'{"session_id": "s"}', capture_output=True, env=env)
    assert b"Cannot read the host config" in done.stderr


def modules(profile):
    return {line.rpartition("|")[2].strip() for line in profile.splitlines()[1:]}


@each
def test_hooks_import_only_light_modules(name, replay, peer):
    harness = replay(name)
    harness.begin()
    light = modules(harness.run(shlex.join([sys.executable, "-X", "importtime", "-c", LIGHT]), "").result()["errors"])
    said = ""
    for event, groups in harness.settings.items():
        if event == "FileChanged":
            continue  # it runs in the background
        if event.startswith(("PostTool", "AfterTool")):
            peer.tell(harness, "pressing", priority="now")
        command = f"export PYTHONPROFILEIMPORTTIME=1; {groups[0]['hooks'][0]['command']}"
        result = harness.run(command, json.dumps(harness.event(event))).result()
        said += result["output"]
        beyond = modules(result["errors"]) - light
        assert "roger_ops.hook" in beyond
        assert {module for module in beyond if not module.startswith(OURS)} == set(), event
    assert "pressing" in said
