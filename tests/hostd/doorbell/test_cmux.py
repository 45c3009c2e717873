"""cmux runs only on macOS, so a stand-in plays it. tmux merely gives the agent a terminal here."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.hostd.doorbell.desk import Desk, await_outcome, line_for
from tests.rig import programs

SURFACE = "6F9619FF-8B86-D011-B42D-00C04FC964FF"
RULE = "─" * 40


class Surface:
    def __init__(self, folder):
        self.folder, self.screen = folder, folder / SURFACE
        folder.mkdir()
        command = shlex.join([sys.executable, str(Path(__file__).with_name("stand_in_cmux.py"))])
        (folder / "cmux").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / "cmux").chmod(0o755)
        (folder / "typed").touch()
        self.show("")

    def show(self, draft):
        self.screen.write_text(f"earlier output\n{RULE}\n> {draft}_\n{RULE}\n  ? for help\n\n")

    def typed(self):
        return [json.loads(line) for line in (self.folder / "typed").read_text().splitlines()]


@pytest.fixture
def surface(tmp_path):
    return Surface(tmp_path / "cmux")


@pytest.fixture
def desk(fleet, tmux, surface, tmp_path):
    variables = {"TMUX": "", "CMUX_SURFACE_ID": SURFACE, "CMUX_SOCKET_PATH": surface.folder}
    path = f"{surface.folder}:{programs.search_path()}"
    return Desk(fleet.host("b"), tmux, tmp_path / "desk", PATH=path, **variables).start().register()


def test_it_waits_for_a_draft_and_then_sends_the_line_and_enter(alice, desk, surface):
    assert desk.roger("address")["address"] == desk.address
    surface.show("a draft")
    await_outcome(alice, sent := alice.send(desk.address, "hello\nrm -rf", type="a\\nb"), "no_live_surface")
    assert surface.typed() == []
    surface.show("")
    await_outcome(alice, sent, "submitted")
    assert surface.typed() == [["send", line_for(sent)], ["send-key", "Enter"]]


def test_a_surface_that_is_gone_or_whose_agent_is_gets_nothing(alice, desk, surface):
    surface.screen.unlink()
    await_outcome(alice, alice.send(desk.address, "hello"), "no_live_surface")
    desk.await_obstacle("cmux cannot reach")
    desk.tell("quit")
    desk.await_obstacle("has exited")
    surface.show("")
    desk.await_rest()
    assert surface.typed() == []
