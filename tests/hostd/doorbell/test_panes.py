"""Registering a pane, and who a command in it is."""

import os

from roger_contract.models.doorbell import Pane
from roger_contract.models.local import Hello
from tests.hostd.doorbell.terminal_agent import TerminalAgent, await_outcome, line_for, outcome
from tests.rig.waiting import until
from tests.support.failures import refused


def leave(agent):
    agent.tell("quit")
    until(lambda: agent.pane.screen().endswith("quit\n>"), "the shell")


def test_a_command_in_the_pane_is_its_session_unless_it_says_otherwise(alice, agent):
    assert agent.roger("address")["address"] == agent.roger("doorbell")["address"] == agent.address
    assert (alice.find(agent.address).kind, alice.find(agent.address).live) == ("agent", True)
    assert agent.roger("address", "--person")["kind"] == "person"
    assert agent.roger("address", "--as", "cron")["kind"] == "script"
    assert agent.roger("address", "--session", "another")["session"] == "another"
    agent.pane.press("C-z")
    agent.pane.wait_for("Stopped")
    assert agent.in_shell("address")["address"] == agent.address


def test_two_panes_are_two_sessions(agent, tmp_path):
    assert TerminalAgent(agent.host, agent.tmux, agent.folder).start().register().address != agent.address


def test_a_restarted_agent_gets_its_session_back_and_is_rung_for_all_that_is_unread(alice, agent):
    await_outcome(alice, first := alice.send(agent.address, "one"), "submitted")
    leave(agent)
    until(lambda: not alice.find(agent.address).live, "it to be gone")
    assert agent.in_shell("address")["kind"] == "person"
    await_outcome(alice, second := alice.send(agent.address, "two", priority="now"), "no_live_surface")
    assert agent.address == agent.start().register().address
    await_outcome(alice, second, "submitted")
    assert agent.heard(2) == [line_for(first), line_for(second)]
    agent.register().await_doorbell_idle()
    assert len(agent.heard()) == 2


def test_a_pane_has_one_session_and_off_frees_it(alice, agent):
    former = agent.client
    agent.register("--session", "named")
    assert former.doorbell().pane is None
    assert agent.roger("address")["session"] == "named"
    assert "pane" not in agent.roger("doorbell", "--off")
    alice.sees((sent := alice.send(agent.address, "hello")).id, "received")
    agent.await_doorbell_idle()
    assert outcome(alice, sent) is None
    assert agent.roger("address")["kind"] == "script"


def test_a_cleared_session_hands_its_doorbell_on(alice, agent):
    heir = agent.host.client(Hello(session="heir", pid=agent.pid, cleared=True)).address()
    await_outcome(alice, alice.send(heir.address, "hello"), "submitted")
    assert agent.roger("address")["session"] == "heir"


def test_an_agent_that_is_the_pane_s_own_process_and_a_shell_script(fleet, alice, shell):
    (shell.folder / "agent").write_text(
        'roger doorbell --session scripted; while read line; do echo "$line" >> log; done'
    )
    pane = shell.tmux.open(["sh", "agent"], cwd=shell.folder, env=shell.env)
    pane.wait_for("When it rings")
    sent = alice.send("fleet:scripted", "hello")
    assert shell.heard(1) == [line_for(sent)]


def test_a_shell_is_refused_and_leaves_no_session_behind(shell):
    assert "never rings into a shell" in shell.in_shell("doorbell")["error"]["message"]
    assert "bare shell" in shell.in_shell("doorbell", "--pid", str(shell.pane.pid))["error"]["message"]
    assert shell.host.parts.roster.sessions == {}
    assert "needs tmux or cmux" in shell.host.roger("doorbell").stderr


def test_a_registration_that_could_never_ring_is_refused(agent, bob, tmp_path):
    def pane(name, program=agent.tmux.program):
        return Pane("tmux", name, str(agent.tmux.socket), program=str(program))

    with refused("validation_failed", "not in that pane"):
        bob.doorbell(pane=pane(TerminalAgent(agent.host, agent.tmux, tmp_path / "other").pane.id), pid=agent.pid)
    with refused("unavailable", "cannot reach the pane"):
        bob.doorbell(pane=pane("%99"), pid=agent.pid)
    with refused("validation_failed", "not the ID of a pane"):
        bob.doorbell(pane=pane("main:0.1"), pid=agent.pid)
    with refused("validation_failed", "ends in /tmux"):
        bob.doorbell(pane=pane(agent.pane.id, "/bin/true"), pid=agent.pid)
    with refused("validation_failed", "needs the pane"):
        bob.doorbell(pid=os.getpid())
    assert "wakes an agent" in agent.roger("doorbell", "--person")["error"]["message"]
