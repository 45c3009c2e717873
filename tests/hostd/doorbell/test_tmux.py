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
from tests.hostd.doorbell.desk import Desk, await_outcome, line_for
from tests.rig import programs
from tests.rig.waiting import until

pytestmark = pytest.mark.extended


def blocked(alice, desk, words):
    """Send, and see that nothing is typed."""
    sent = alice.send(desk.address, "hello")
    desk.await_obstacle(words)
    await_outcome(alice, sent, "no_live_surface")
    assert "Roger-Wilco" not in desk.pane.screen()
    return sent


def rings(alice, desk, sent, *earlier):
    await_outcome(alice, sent, "submitted", desk.pane.screen)
    assert desk.heard(len(earlier) + 1) == [*earlier, line_for(sent)]


def await_child(desk, name):
    until(lambda: name in [child.name() for child in psutil.Process(desk.pid).children(recursive=True)], name)


def after_paste(monkeypatch, act):
    paste = Tmux.paste

    async def paste_and_act(self, line):
        await paste(self, line)
        act()

    monkeypatch.setattr(Tmux, "paste", paste_and_act)
    monkeypatch.setattr(ringing, "ECHO_SECONDS", (0.2, 0.2))


@pytest.mark.representative
def test_a_draft_is_left_alone_and_the_ring_follows_it(alice, desk):
    desk.draft("half a thou")
    sent = blocked(alice, desk, "no empty input")
    assert (
        "but the pane shows no empty input" in desk.host.roger("doorbell", "--status", "--session", desk.session).stdout
    )
    desk.enter("ght")
    rings(alice, desk, sent, "half a thought")


def test_keys_that_arrive_with_the_line_keep_it_from_being_submitted(alice, desk, monkeypatch):
    after_paste(monkeypatch, lambda: desk.type("rm -r"))
    await_outcome(alice, alice.send(desk.address, "hello"), "pasted_not_submitted")
    assert desk.heard() == []


def test_a_line_that_was_left_unsubmitted_serves_for_the_next_ring(alice, desk, monkeypatch):
    with monkeypatch.context() as patch:
        after_paste(patch, lambda: desk.tmux.run("copy-mode", "-t", desk.pane.id))
        await_outcome(alice, sent := alice.send(desk.address, "hello"), "pasted_not_submitted")
    desk.pane.press("q")
    alice.nudge(sent.id)
    rings(alice, desk, sent)


def test_a_program_that_shows_nothing_gets_no_enter(alice, shell, monkeypatch):
    monkeypatch.setattr(ringing, "ECHO_SECONDS", (0.2,))
    desk = shell.start("raw").register()
    await_outcome(alice, alice.send(desk.address, "hello"), "pasted_not_submitted")
    assert desk.heard() == []


def test_copy_mode_and_disabled_input_are_waited_out(alice, desk):
    desk.tmux.run("copy-mode", "-t", desk.pane.id)
    sent = blocked(alice, desk, "copy mode")
    desk.tmux.run("send-keys", "-t", desk.pane.id, "q", ";", "select-pane", "-d", "-t", desk.pane.id)
    desk.await_obstacle("turned off")
    desk.tmux.run("select-pane", "-e", "-t", desk.pane.id)
    rings(alice, desk, sent)


def test_a_person_at_the_keyboard_is_waited_for(alice, desk):
    ours, its = pty.openpty()
    command = [desk.tmux.program, "-S", desk.tmux.socket, "attach", "-t", desk.pane.id]
    with subprocess.Popen(command, stdin=its, stdout=its, env={"TERM": "xterm"}) as client:
        try:
            until(lambda: desk.tmux.run("list-clients"), "a client")
            desk.draft("x")
            sent = alice.send(desk.address, "hello")
            session = desk.host.parts.roster.sessions[desk.session]
            until(lambda: os.write(ours, b"x") and "typing" in str(desk.host.parts.ringer.obstacle(session)), "typing")
            os.write(ours, b"\x15")
            rings(alice, desk, sent)
        finally:
            client.kill()
            os.close(ours), os.close(its)


@pytest.mark.representative
def test_the_shell_of_a_suspended_or_backgrounded_program_is_not_rung(alice, desk):
    desk.pane.press("C-z")
    desk.pane.wait_for("Stopped")
    sent = blocked(alice, desk, "suspended")
    desk.enter("clear; fg >/dev/null")  # or the screen would depend on the length of this checkout's path
    rings(alice, desk, sent)

    desk.tell("!sleep 600")  # or it would stop again, at its first read
    await_child(desk, "sleep")
    desk.pane.press("C-z")
    until(lambda: desk.pane.screen().count("Stopped") == 1, "the shell")
    desk.enter("bg; clear")
    until(lambda: desk.pane.screen() == ">", "the shell")
    desk.client.check()
    blocked(alice, desk, "not in the foreground")


@pytest.mark.parametrize(("command", "words"), [("quit", "has exited"), ("become a shell", "bare shell")])
def test_the_shell_that_follows_a_program_is_not_rung(alice, desk, command, words):
    desk.tell(command)
    until(lambda: desk.pane.screen().endswith(f"{command}\n>"), "the shell")
    blocked(alice, desk, words)
    desk.await_rest()


def test_an_editor_that_the_program_opened_is_not_rung(alice, desk):
    (desk.folder / "vi").symlink_to(shutil.which("cat"))
    desk.tell("edit")
    await_child(desk, "vi")
    sent = blocked(alice, desk, "an editor")
    desk.pane.press("C-d")
    rings(alice, desk, sent, "edit")


@pytest.mark.parametrize("has_proc", [True, False], ids=["linux", "macos"])
def test_a_child_shell_blocks_the_ring_only_if_it_reads_the_terminal(alice, shell, monkeypatch, has_proc):
    if not has_proc:
        device = terminal.device
        monkeypatch.setattr(terminal, "device", lambda path: 0 if path.startswith("/proc") else device(path))
        monkeypatch.setattr(occupant, "_HAS_PROC", False)
        monkeypatch.setattr(occupant, "_LSOF", str(programs.path("lsof")))
    desk = shell.start().register()
    desk.tell("lend to a shell")
    await_child(desk, "sh")
    sent = blocked(alice, desk, "or a shell")
    desk.enter("exit")
    rings(alice, desk, sent, "lend to a shell")
    desk.client.read(sent.id)
    desk.tell("keep a shell")
    await_child(desk, "sh")
    rings(alice, desk, alice.send(desk.address, "again"), "lend to a shell", line_for(sent), "keep a shell")


def test_a_program_that_may_not_be_looked_at_has_not_exited(alice, desk, monkeypatch):
    def deny(process):
        raise psutil.AccessDenied(process.pid)

    with monkeypatch.context() as patch:
        patch.setattr(psutil.Process, "cmdline", deny)
        sent = blocked(alice, desk, "cannot be looked at")
    rings(alice, desk, sent)


def test_a_pane_id_that_has_come_to_mean_another_pane_is_not_rung(alice, desk, tmp_path):
    other = Desk(desk.host, desk.tmux, tmp_path / "other").start()
    profile = desk.host.parts.roster.sessions[desk.session].profile
    profile.doorbell = replace(profile.doorbell, pane=replace(profile.doorbell.pane, id=other.pane.id))
    blocked(alice, desk, "not in that pane")
    assert other.pane.screen() == ">"


def test_synchronized_panes_get_nothing_and_a_narrow_pane_wraps(alice, desk):
    beside = desk.tmux.run("split-window", "-h", "-l", 130, "-P", "-F", "#{pane_id}", "-t", desk.pane.id, "cat").strip()
    desk.tmux.run("set-option", "-w", "-t", desk.pane.id, "synchronize-panes", "on")
    rings(alice, desk, alice.send(desk.address, "hello"))
    assert desk.tmux.run("capture-pane", "-p", "-t", beside).strip() == ""
    assert desk.tmux.run("list-buffers") == ""


def test_an_agent_with_no_prompt_is_rung_even_if_the_line_just_fills_a_row(alice, shell):
    desk = shell.start("").register()
    first = alice.send(desk.address, "one")
    rings(alice, desk, first)
    desk.client.read(first.id)
    desk.tmux.run("resize-window", "-x", len(line_for(first)), "-t", desk.pane.id)
    rings(alice, desk, alice.send(desk.address, "two"), line_for(first))


def test_an_unusual_prompt_is_a_draft_until_it_is_declared(alice, shell):
    desk = shell.start("You: ").register()
    sent = blocked(alice, desk, "--prompt")
    # From outside: while the agent runs a command, the row below its unknown prompt passes for an empty input.
    pane = {"TMUX": f"{desk.tmux.socket},0,0", "TMUX_PANE": desk.pane.id, "PATH": desk.env["PATH"]}
    desk.host.json("doorbell", "--prompt", "You:", "--pid", str(desk.pid), **pane)
    rings(alice, desk, sent)


def test_a_hung_tmux_holds_up_nothing(alice, bob, desk, monkeypatch):
    server = int(desk.tmux.run("display-message", "-p", "#{pid}"))
    monkeypatch.setattr(terminal, "TIMEOUT_SECONDS", 1)
    os.kill(server, signal.SIGSTOP)
    try:
        sent = alice.send(desk.address, "hello")
        alice.send(bob.at, "on the same host")
        bob.take()
        desk.await_obstacle("does not answer")
        desk.host.stop()
        monkeypatch.setattr(terminal, "TIMEOUT_SECONDS", 30)
        desk.host.start()
    finally:
        os.kill(server, signal.SIGCONT)
    rings(alice, desk, sent)
