"""cmux runs only on macOS, so a stand-in plays it. tmux merely gives the agent a terminal here."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.hostd.doorbell.terminal_agent import TerminalAgent, await_outcome, line_for
from tests.rig import programs

SURFACE = "6F9619FF-8B86-D011-B42D-00C04FC964FF"
WORKSPACE = "A1B2C3D4-E5F6-7890-ABCD-EF1234567890"
RULE = "─" * 40


class Surface:
    def __init__(self, folder):
        self.folder, self.screen = folder, folder / WORKSPACE / SURFACE
        self.screen.parent.mkdir(parents=True)
        command = shlex.join([sys.executable, str(Path(__file__).with_name("stand_in_cmux.py"))])
        (folder / "cmux").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / "cmux").chmod(0o755)
        (folder / "typed").touch()
        self.show("")

    def show(self, draft, prompt=">"):
        self.screen.write_text(f"earlier output\n{RULE}\n{prompt} {draft}_\n{RULE}\n  ? for help\n\n")

    def typed(self):
        return [json.loads(line) for line in (self.folder / "typed").read_text().splitlines()]


@pytest.fixture
def surface(tmp_path):
    return Surface(tmp_path / "cmux")


@pytest.fixture
def shell(fleet, tmux, surface, tmp_path, monkeypatch):
    monkeypatch.setenv("CMUX_WORKSPACE_ID", "that-of-the-daemon")
    variables = {"CMUX_SURFACE_ID": SURFACE, "CMUX_WORKSPACE_ID": WORKSPACE, "CMUX_SOCKET_PATH": surface.folder}
    path = f"{surface.folder}:{programs.search_path()}"
    return TerminalAgent(fleet.host("b"), tmux, tmp_path / "project", PATH=path, TMUX="", **variables)


def test_it_waits_for_a_draft_and_then_sends_the_line_and_enter(alice, agent, surface):
    assert agent.roger("address")["address"] == agent.address
    surface.show("a draft")
    await_outcome(alice, sent := alice.send(agent.address, "hello\nrm -rf", type="a\\nb"), "no_live_surface")
    assert surface.typed() == []
    surface.show("")
    await_outcome(alice, sent, "submitted")
    assert surface.typed() == [["send", line_for(sent)], ["send-key", "Enter"]]


def test_a_surface_that_is_gone_or_whose_agent_is_gets_nothing(alice, agent, surface):
    surface.screen.unlink()
    await_outcome(alice, alice.send(agent.address, "hello"), "no_live_surface")
    agent.await_obstacle("cmux cannot reach the pane (Error: invalid_params")
    agent.tell("quit")
    agent.await_obstacle("has exited")
    surface.show("")
    agent.await_doorbell_idle()
    assert surface.typed() == []


def test_a_surface_that_was_moved_to_another_workspace_still_rings(alice, agent, surface):
    (surface.folder / "finds-anywhere").touch()
    surface.screen.parent.rename(surface.folder / "another")
    await_outcome(alice, alice.send(agent.address, "hello"), "submitted")


def test_muse_s_prompt_is_an_empty_input(alice, agent, surface):
    surface.show("", prompt="\N{MATHEMATICAL RIGHT ANGLE BRACKET}")
    await_outcome(alice, alice.send(agent.address, "hello"), "submitted")


@pytest.mark.parametrize(
    "refusal",
    [
        "Error: ERROR: Access denied - only processes started inside cmux can connect",
        "Error: Failed to write to socket (Broken pipe, errno 32)",
    ],
)
def test_the_default_access_mode_is_named_at_registration(shell, surface, refusal):
    (surface.folder / "refusal").write_text(refusal)
    assert "Choose Automation mode" in shell.start().roger("doorbell")["error"]["message"]


def test_a_later_refusal_is_named_by_doctor_and_the_ring_follows_its_end(alice, agent, surface):
    (refusal := surface.folder / "refusal").write_text("Error: ERROR: Access denied")
    await_outcome(alice, sent := alice.send(agent.address, "hello"), "no_live_surface")
    [backlog] = (check for check in agent.host.json("doctor", PATH="")["checks"] if check["check"] == "backlog")
    assert backlog["outcome"] == "warning" and "Choose Automation mode" in backlog["found"]
    refusal.unlink()
    await_outcome(alice, sent, "submitted")
