"""The commands' branches for macOS, on a Linux that is made to behave like it."""

import os
import select
from types import SimpleNamespace

import pytest

from roger_wilco.commands import doorbell
from roger_wilco.commands.receiving import Serve


@pytest.mark.parametrize(("answer", "is_orphaned"), [(select.POLLNVAL, False), (select.POLLHUP, True)])
def test_serve_goes_on_when_its_output_is_a_device_that_cannot_be_polled(monkeypatch, answer, is_orphaned):
    poll = SimpleNamespace(register=lambda *_: None, poll=lambda _: [(1, answer)])
    monkeypatch.setattr(select, "poll", lambda: poll)
    assert Serve._is_orphaned(SimpleNamespace(_parent=os.getppid())) == is_orphaned


def test_an_agent_whose_environment_is_hidden_is_still_found_in_its_pane(monkeypatch):
    def process(pid, tty, environment):
        return SimpleNamespace(pid=pid, terminal=lambda: tty, environ=lambda: environment)

    agent, shell = process(3, "/dev/ttys001", {}), process(2, "/dev/ttys001", {})
    server = process(1, "/dev/ttys000", {"HOME": "/"})
    command = process(4, "/dev/ttys002", None)  # the agent gave it a terminal of its own
    command.parents = lambda: [agent, shell, server]
    monkeypatch.setenv("TMUX_PANE", "%1")
    monkeypatch.setattr(os, "getsid", {0: 4, 3: 2, 2: 2, 1: 1}.get)
    assert doorbell._ancestors_in_pane(command, "TMUX_PANE") == [agent, shell]
