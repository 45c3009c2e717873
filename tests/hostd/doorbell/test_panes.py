"""Registering a pane, and who a command in it is."""

import os

from roger_contract.models.doorbell import Pane
from roger_contract.models.local import Hello
from tests.hostd.doorbell.desk import Desk, await_outcome, line_for, outcome
from tests.rig.waiting import until
from tests.support.failures import refused


def leave(desk):
    desk.tell("quit")
    until(lambda: desk.pane.screen().endswith("quit\n>"), "the shell")


def test_a_command_in_the_pane_is_its_session_unless_it_says_otherwise(alice, desk):
    assert desk.roger("address")["address"] == desk.roger("doorbell")["address"] == desk.address
    assert (alice.find(desk.address).kind, alice.find(desk.address).live) == ("agent", True)
    assert desk.roger("address", "--person")["kind"] == "person"
    assert desk.roger("address", "--as", "cron")["kind"] == "script"
    assert desk.roger("address", "--session", "another")["session"] == "another"
    desk.pane.press("C-z")
    desk.pane.wait_for("Stopped")
    assert desk.in_shell("address")["address"] == desk.address


def test_two_panes_are_two_sessions(desk, tmp_path):
    assert Desk(desk.host, desk.tmux, desk.folder).start().register().address != desk.address


def test_a_restarted_agent_gets_its_session_back_and_is_rung_for_all_that_is_unread(alice, desk):
    await_outcome(alice, first := alice.send(desk.address, "one"), "submitted")
    leave(desk)
    until(lambda: not alice.find(desk.address).live, "it to be gone")
    assert desk.in_shell("address")["kind"] == "person"
    await_outcome(alice, second := alice.send(desk.address, "two", priority="now"), "no_live_surface")
    assert desk.address == desk.start().register().address
    await_outcome(alice, second, "submitted")
    assert desk.heard(2) == [line_for(first), line_for(second)]
    desk.register().await_rest()
    assert len(desk.heard()) == 2


def test_a_pane_has_one_session_and_off_frees_it(alice, desk):
    former = desk.client
    desk.register("--session", "named")
    assert former.doorbell().pane is None
    assert desk.roger("address")["session"] == "named"
    assert "pane" not in desk.roger("doorbell", "--off")
    alice.sees((sent := alice.send(desk.address, "hello")).id, "received")
    desk.await_rest()
    assert outcome(alice, sent) is None
    assert desk.roger("address")["kind"] == "script"


def test_a_cleared_session_hands_its_doorbell_on(alice, desk):
    heir = desk.host.client(Hello(session="heir", pid=desk.pid, cleared=True)).address()
    await_outcome(alice, alice.send(heir.address, "hello"), "submitted")
    assert desk.roger("address")["session"] == "heir"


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


def test_a_registration_that_could_never_ring_is_refused(desk, bob, tmp_path):
    def pane(name, program=desk.tmux.program):
        return Pane("tmux", name, str(desk.tmux.socket), program=str(program))

    with refused("validation_failed", "not in that pane"):
        bob.doorbell(pane=pane(Desk(desk.host, desk.tmux, tmp_path / "other").pane.id), pid=desk.pid)
    with refused("unavailable", "cannot reach the pane"):
        bob.doorbell(pane=pane("%99"), pid=desk.pid)
    with refused("validation_failed", "not the ID of a pane"):
        bob.doorbell(pane=pane("main:0.1"), pid=desk.pid)
    with refused("validation_failed", "ends in /tmux"):
        bob.doorbell(pane=pane(desk.pane.id, "/bin/true"), pid=desk.pid)
    with refused("validation_failed", "needs the pane"):
        bob.doorbell(pid=os.getpid())
    assert "wakes an agent" in desk.roger("doorbell", "--person")["error"]["message"]
