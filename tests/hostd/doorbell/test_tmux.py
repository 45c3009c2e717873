"""Where a doorbell must not type, or must not press Enter."""

import os
import pty
import shutil
import signal
import subprocess
from dataclasses import replace

import psutil
import pytest

from roger_hostd.doorbell import occupant, ringing, terminal
from roger_hostd.doorbell.tmux import Tmux
from tests.hostd.doorbell.terminal_agent import TerminalAgent, await_outcome, line_for
from tests.rig import programs
from tests.rig.waiting import until

pytestmark = pytest.mark.extended


def blocked(alice, agent, words):
    """Send, and see that nothing is typed."""
    sent = alice.send(agent.address, "hello")
    agent.await_obstacle(words)
    await_outcome(alice, sent, "no_live_surface")
    assert "Roger-Wilco" not in agent.pane.screen()
    return sent


def rings(alice, agent, sent, *earlier):
    await_outcome(alice, sent, "submitted", agent.pane.screen)
    assert agent.heard(len(earlier) + 1) == [*earlier, line_for(sent)]


def await_child(agent, name):
    until(lambda: name in [child.name() for child in psutil.Process(agent.pid).children(recursive=True)], name)


def after_paste(monkeypatch, act):
    paste = Tmux.paste

    async def paste_and_act(self, line):
        await paste(self, line)
        act()

    monkeypatch.setattr(Tmux, "paste", paste_and_act)
    monkeypatch.setattr(ringing, "ECHO_SECONDS", (0.2, 0.2))


@pytest.mark.representative
def test_a_draft_is_left_alone_and_the_ring_follows_it(alice, agent):
    agent.draft("half a thou")
    sent = blocked(alice, agent, "no empty input")
    status = agent.host.roger("doorbell", "--status", "--session", agent.session).stdout
    assert "but the pane shows no empty input" in status
    agent.enter("ght")
    rings(alice, agent, sent, "half a thought")


def test_keys_that_arrive_with_the_line_keep_it_from_being_submitted(alice, agent, monkeypatch):
    after_paste(monkeypatch, lambda: agent.type("rm -r"))
    await_outcome(alice, alice.send(agent.address, "hello"), "pasted_not_submitted")
    assert agent.heard() == []


def test_a_line_that_was_left_unsubmitted_serves_for_the_next_ring(alice, agent, monkeypatch):
    with monkeypatch.context() as patch:
        after_paste(patch, lambda: agent.tmux.run("copy-mode", "-t", agent.pane.id))
        await_outcome(alice, sent := alice.send(agent.address, "hello"), "pasted_not_submitted")
    agent.pane.press("q")
    alice.nudge(sent.id)
    rings(alice, agent, sent)


def test_a_program_that_shows_nothing_gets_no_enter(alice, shell, monkeypatch):
    monkeypatch.setattr(ringing, "ECHO_SECONDS", (0.2,))
    agent = shell.start("raw").register()
    await_outcome(alice, alice.send(agent.address, "hello"), "pasted_not_submitted")
    assert agent.heard() == []


def test_copy_mode_and_disabled_input_are_waited_out(alice, agent):
    agent.tmux.run("copy-mode", "-t", agent.pane.id)
    sent = blocked(alice, agent, "copy mode")
    agent.tmux.run("send-keys", "-t", agent.pane.id, "q", ";", "select-pane", "-d", "-t", agent.pane.id)
    agent.await_obstacle("turned off")
    agent.tmux.run("select-pane", "-e", "-t", agent.pane.id)
    rings(alice, agent, sent)


def test_a_person_at_the_keyboard_is_waited_for(alice, agent):
    ours, its = pty.openpty()
    command = [agent.tmux.program, "-S", agent.tmux.socket, "attach", "-t", agent.pane.id]
    with subprocess.Popen(command, stdin=its, stdout=its, env={"TERM": "xterm"}) as client:
        try:
            until(lambda: agent.tmux.run("list-clients"), "a client")
            agent.draft("x")
            sent = alice.send(agent.address, "hello")
            session = agent.host.parts.roster.sessions[agent.session]
            until(lambda: os.write(ours, b"x") and "typing" in str(agent.host.parts.ringer.obstacle(session)), "typing")
            os.write(ours, b"\x15")
            rings(alice, agent, sent)
        finally:
            client.kill()
            os.close(ours), os.close(its)


@pytest.mark.representative
def test_the_shell_of_a_suspended_or_backgrounded_program_is_not_rung(alice, agent):
    agent.pane.press("C-z")
    agent.pane.wait_for("Stopped")
    sent = blocked(alice, agent, "suspended")
    agent.enter("clear; fg >/dev/null")  # or the screen would depend on the length of this checkout's path
    rings(alice, agent, sent)

    agent.tell("!sleep 600")  # or it would stop again, at its first read
    await_child(agent, "sleep")
    agent.pane.press("C-z")
    until(lambda: agent.pane.screen().count("Stopped") == 1, "the shell")
    agent.enter("bg; clear")
    until(lambda: agent.pane.screen() == ">", "the shell")
    agent.client.check()
    blocked(alice, agent, "not in the foreground")


@pytest.mark.parametrize(("command", "words"), [("quit", "has exited"), ("become a shell", "bare shell")])
def test_the_shell_that_follows_a_program_is_not_rung(alice, agent, command, words):
    agent.tell(command)
    until(lambda: agent.pane.screen().endswith(f"{command}\n>"), "the shell")
    blocked(alice, agent, words)
    agent.await_doorbell_idle()


def test_an_editor_that_the_program_opened_is_not_rung(alice, agent):
    (agent.folder / "vi").symlink_to(shutil.which("cat"))
    agent.tell("edit")
    await_child(agent, "vi")
    sent = blocked(alice, agent, "an editor")
    agent.pane.press("C-d")
    rings(alice, agent, sent, "edit")


@pytest.mark.parametrize("has_proc", [True, False], ids=["linux", "macos"])
def test_a_child_shell_blocks_the_ring_only_if_it_reads_the_terminal(alice, shell, monkeypatch, has_proc):
    if not has_proc:
        device = terminal.device
        monkeypatch.setattr(terminal, "device", lambda path: 0 if path.startswith("/proc") else device(path))
        monkeypatch.setattr(occupant, "_HAS_PROC", False)
        monkeypatch.setattr(occupant, "_LSOF", str(programs.path("lsof")))
    agent = shell.start().register()
    agent.tell("lend to a shell")
    await_child(agent, "sh")
    sent = blocked(alice, agent, "or a shell")
    agent.enter("exit")
    rings(alice, agent, sent, "lend to a shell")
    agent.client.read(sent.id)
    agent.tell("keep a shell")
    await_child(agent, "sh")
    rings(alice, agent, alice.send(agent.address, "again"), "lend to a shell", line_for(sent), "keep a shell")


def test_a_program_that_may_not_be_looked_at_has_not_exited(alice, agent, monkeypatch):
    def deny(process):
        raise psutil.AccessDenied(process.pid)

    with monkeypatch.context() as patch:
        patch.setattr(psutil.Process, "cmdline", deny)
        sent = blocked(alice, agent, "cannot be looked at")
    rings(alice, agent, sent)


def test_a_pane_id_that_has_come_to_mean_another_pane_is_not_rung(alice, agent, tmp_path):
    other = TerminalAgent(agent.host, agent.tmux, tmp_path / "other").start()
    profile = agent.host.parts.roster.sessions[agent.session].profile
    profile.doorbell = replace(profile.doorbell, pane=replace(profile.doorbell.pane, id=other.pane.id))
    blocked(alice, agent, "not in that pane")
    assert other.pane.screen() == ">"


def test_synchronized_panes_get_nothing_and_a_narrow_pane_wraps(alice, agent):
    beside = agent.tmux.run(
        "split-window", "-h", "-l", 130, "-P", "-F", "#{pane_id}", "-t", agent.pane.id, "cat"
    ).strip()
    agent.tmux.run("set-option", "-w", "-t", agent.pane.id, "synchronize-panes", "on")
    rings(alice, agent, alice.send(agent.address, "hello"))
    assert agent.tmux.run("capture-pane", "-p", "-t", beside).strip() == ""
    assert agent.tmux.run("list-buffers") == ""


def test_an_agent_with_no_prompt_is_rung_even_if_the_line_just_fills_a_row(alice, shell):
    agent = shell.start("").register()
    first = alice.send(agent.address, "one")
    rings(alice, agent, first)
    agent.client.read(first.id)
    agent.tmux.run("resize-window", "-x", len(line_for(first)), "-t", agent.pane.id)
    rings(alice, agent, alice.send(agent.address, "two"), line_for(first))


def test_an_unusual_prompt_is_a_draft_until_it_is_declared(alice, shell):
    agent = shell.start("You: ").register()
    sent = blocked(alice, agent, "--prompt")
    # From outside: while the agent runs a command, the row below its unknown prompt passes for an empty input.
    pane = {"TMUX": f"{agent.tmux.socket},0,0", "TMUX_PANE": agent.pane.id, "PATH": agent.env["PATH"]}
    agent.host.json("doorbell", "--prompt", "You:", "--pid", str(agent.pid), **pane)
    rings(alice, agent, sent)


def test_a_hung_tmux_holds_up_nothing(alice, bob, agent, monkeypatch):
    server = int(agent.tmux.run("display-message", "-p", "#{pid}"))
    monkeypatch.setattr(terminal, "TIMEOUT_SECONDS", 1)
    os.kill(server, signal.SIGSTOP)
    try:
        sent = alice.send(agent.address, "hello")
        alice.send(bob.at, "on the same host")
        bob.take()
        agent.await_obstacle("does not answer")
        agent.host.stop()
        monkeypatch.setattr(terminal, "TIMEOUT_SECONDS", 30)
        agent.host.start()
    finally:
        os.kill(server, signal.SIGCONT)
    rings(alice, agent, sent)
