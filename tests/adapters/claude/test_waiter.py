"""Claude Code's hooks as processes, on recorded events."""

import signal
from contextlib import closing

import pytest

from roger_wilco import Client
from tests.adapters.hooks.replay import Replay
from tests.rig.waiting import until


@pytest.fixture
def claude(replay, peer):
    claude = replay("claude")
    claude.fire("SessionStart")
    peer.finds(claude, "idle")
    return claude


def living(claude):
    return [waiter for waiter in claude.waiters if not waiter.is_over()]


def rewake(claude):
    """The one wake that there has been."""
    [wake] = until(lambda: [w for w in claude.waiters if w.is_over() and w.result()["status"] == 2], "a rewake")
    claude.waiters.remove(wake)
    claude.save(wake.result()["errors"])
    return wake.result()["errors"]


def test_one_waiter_lasts_through_turns_and_wakes_once_the_turn_is_over(claude, peer):
    for _ in range(3):
        claude.fire("UserPromptSubmit")
        claude.fire("Stop")
    until(lambda: len(living(claude)) == 1, "one waiter")
    claude.fire("UserPromptSubmit")
    sent = peer.tell(claude, "one", "two")
    assert claude.boundary() == ""
    assert not [waiter for waiter in claude.waiters if waiter.is_over() and waiter.result()["status"]]
    claude.fire("Stop")
    assert rewake(claude).count('"sentAt"') == 2
    peer.sees_delivered(claude, *sent)


@pytest.mark.parametrize("end", [("StopFailure", {}), ("Notification", {"notification_type": "idle_prompt"})])
def test_a_turn_that_ends_without_stop_leaves_the_session_wakeable(claude, peer, end):
    peer.tell(claude, "first")
    rewake(claude)
    claude.fire("UserPromptSubmit")
    claude.fire(end[0], **end[1])
    peer.tell(claude, "second")
    assert "second" in rewake(claude)


def test_the_end_of_a_turn_that_the_daemon_missed_is_told_to_it_later(claude, peer, fleet):
    claude.fire("UserPromptSubmit")
    peer.finds(claude, "working")
    fleet.host("a").stop()
    claude.fire("Stop")
    peer.send(claude.address, "meanwhile")
    fleet.host("a").start()
    assert "meanwhile" in rewake(claude)


def test_a_turn_that_ends_while_the_daemon_hangs_is_followed_by_a_wake(processes, tmp_path):
    config, daemon = processes.config("a"), processes.processes["a"]
    with closing(Replay("claude", tmp_path, config)) as claude, Client(script="ci", config=config) as sender:
        claude.begin()
        sender.send(claude.address, "meanwhile")
        daemon.send_signal(signal.SIGSTOP)
        assert claude.fire("Stop") == {}
        daemon.send_signal(signal.SIGCONT)
        assert "meanwhile" in rewake(claude)


@pytest.mark.parametrize("daemon_is_up", [True, False])
def test_the_waiter_exits_with_its_session(claude, fleet, daemon_is_up):
    if not daemon_is_up:
        fleet.host("a").stop()
    claude.fire("SessionEnd", reason="resume")
    assert claude.waiters[0].result() == {"status": 0, "output": "", "errors": ""}


@pytest.mark.parametrize("daemon_is_up", [True, False])
def test_the_waiter_exits_when_its_harness_is_killed(claude, fleet, daemon_is_up):
    until(lambda: fleet.host("a").parts.roster.sessions[claude.session].runtime, "the waiter to listen")
    if not daemon_is_up:
        fleet.host("a").stop()
    claude.family.note()
    claude.process.kill()
    claude.process.wait()
    until(lambda: not claude.family.living(), "the orphan to exit")


def test_a_headless_session_that_is_fed_prompts_is_woken(replay, peer):
    claude = replay("claude", "-p", "--input-format", "stream-json")
    claude.fire("SessionStart")
    peer.finds(claude)
    peer.tell(claude, "hello")
    assert "hello" in rewake(claude)


def test_context_keeps_within_what_claude_code_passes_on(claude, peer):
    claude.fire("UserPromptSubmit")
    sent = peer.tell(claude, "x" * 30_000, priority="now")
    assert all(0 < len(claude.boundary()) <= 9_900 for _ in range(4))
    peer.sees_delivered(claude, *sent)


@pytest.mark.parametrize(
    ("tool", "arguments", "is_denied"),
    [
        ("roger_inbox", {}, True),
        ("roger_message", {"id": "x"}, True),
        ("roger_message", {"id": "x", "action": "file"}, True),
        ("roger_wait", {"ids": ["x"]}, True),
        ("roger_send", {"to": "x", "body": "y", "wait": 5}, True),
        ("roger_send", {"to": "x", "body": "y"}, False),
        ("roger_inbox", {"action": "check"}, False),
    ],
)
def test_a_subagent_may_use_only_the_tools_that_take_no_mail(replay, tool, arguments, is_denied):
    claude, call = replay("claude"), {"tool_name": f"mcp__roger__{tool}", "tool_input": arguments}
    assert claude.fire("PreToolUse", **call) == {}
    assert bool(claude.fire("PreToolUse", **call, agent_id="child")) == is_denied
