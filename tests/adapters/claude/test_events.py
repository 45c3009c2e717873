"""Claude Code's hooks as processes, on recorded events."""

import json
import signal
from contextlib import closing
from pathlib import Path

import pytest

from roger_wilco import Client
from roger_wilco.claude import bell
from roger_wilco.hooks.state import HookState
from tests.adapters.hooks.replay import Replay
from tests.rig.waiting import until

pytestmark = pytest.mark.extended


@pytest.fixture
def claude(replay, peer):
    claude = replay("claude")
    claude.fire("SessionStart")
    peer.finds(claude, "idle")
    return claude


@pytest.mark.representative
def test_one_waiter_lasts_through_turns_and_wakes_once_the_turn_is_over(claude, peer):
    for _ in range(3):
        claude.prompt()
        claude.fire("Stop")
    until(lambda: len(claude.background()) == 1, "one waiter")
    claude.prompt()
    sent = peer.tell(claude, "one", "two")
    assert claude.boundary() == ""
    assert not claude.has_rung()
    claude.fire("Stop")
    assert claude.wake().count('"sentAt"') == 2
    peer.sees_delivered(claude, *sent)


def test_a_ring_that_goes_unheard_loses_nothing_and_is_repeated_on_the_bell_that_all_sessions_watch(claude, peer):
    shared = Path(claude.settings["FileChanged"][0]["matcher"])
    shared.parent.mkdir()
    peer.tell(claude, "hello")
    until(shared.exists, "the other bell")
    assert "hello" in claude.wake()


def test_a_session_that_hears_no_bell_warns_its_user_once(claude, fleet):
    state = HookState(str(fleet.host("a").config), claude.process.pid, claude.session)
    Path(bell.shared()).parent.mkdir()
    for unanswered in range(6):
        assert "systemMessage" not in claude.fire("UserPromptSubmit")
        bell.ring(state, unanswered)
    assert "roger install claude" in claude.fire("UserPromptSubmit")["systemMessage"]
    assert "systemMessage" not in claude.fire("UserPromptSubmit")


@pytest.mark.parametrize("end", [("StopFailure", {}), ("Notification", {"notification_type": "idle_prompt"})])
def test_a_turn_that_ends_without_stop_leaves_the_session_wakeable(claude, peer, end):
    peer.tell(claude, "first")
    claude.wake()
    claude.prompt()
    claude.fire(end[0], **end[1])
    peer.tell(claude, "second")
    assert "second" in claude.wake()


def test_the_end_of_a_turn_that_the_daemon_missed_is_told_to_it_later(claude, peer, fleet):
    claude.prompt()
    peer.finds(claude, "working")
    fleet.host("a").stop()
    claude.fire("Stop")
    peer.send(claude.address, "meanwhile")
    fleet.host("a").start()
    assert "meanwhile" in claude.wake()


def test_a_turn_that_ends_while_the_daemon_hangs_is_followed_by_a_wake(processes, tmp_path):
    config, daemon = processes.config("a"), processes.processes["a"]
    with closing(Replay("claude", tmp_path, config)) as claude, Client(script="ci", config=config) as sender:
        claude.begin()
        sender.send(claude.address, "meanwhile")
        daemon.send_signal(signal.SIGSTOP)
        assert claude.fire("Stop") == {}
        daemon.send_signal(signal.SIGCONT)
        assert "meanwhile" in claude.wake()


@pytest.mark.parametrize("mode", ["sdk-cli", "sdk-py"])
def test_a_headless_session_is_woken_once_it_has_shown_that_it_stays_and_does_not_end_with_its_process(
    replay, peer, mode
):
    claude = replay("claude", mode=mode)
    claude.begin()
    peer.tell(claude, "hello")
    claude.fire("Stop")
    assert "hello" in claude.wake()
    claude.fire("SessionEnd", reason="other")
    assert peer.finds(claude, "gone").standing == "active"


@pytest.mark.representative
def test_a_headless_run_on_the_side_of_an_open_session_leaves_it_its_mail_and_its_place(claude, replay, peer, fleet):
    fleet.agent("holder", cwd=str(claude.folder)).claim(["path:src"])
    claude.prompt()
    sent = peer.tell(claude, "for the open one", priority="now")
    side = replay("claude", mode="sdk-cli")
    side.open(claude.session)
    assert (side.begin(source="resume"), side.boundary()) == ("", "")
    until(lambda: side.edit("src/a"), "its edits to be guarded")
    side.fire("Stop")
    side.fire("SessionEnd", reason="other")
    assert fleet.host("a").parts.roster.sessions[claude.session].profile.process.pid == claude.process.pid
    peer.finds(claude, "working")
    claude.fire("StopFailure")
    assert "for the open one" in claude.wake()
    peer.sees_delivered(claude, *sent)


def test_a_headless_session_that_is_killed_is_not_taken_for_a_one_shot_run(replay, peer):
    claude = replay("claude", mode="sdk-cli")
    claude.begin()
    peer.finds(claude)
    claude.close()
    assert peer.finds(claude, "gone").standing == "active"


@pytest.mark.parametrize("is_the_job", [True, False], ids=["moved", "a fork that the job started"])
@pytest.mark.representative
def test_a_session_that_moves_to_the_background_keeps_what_it_held(claude, replay, peer, tmp_path, is_the_job):
    alias, moved = peer.finds(claude).alias, replay("claude", ROGER_WILCO_ALIAS="of-another-terminal")
    job = {"sessionId": moved.session if is_the_job else "other", "movedFromSessionId": claude.session}
    (tmp_path / "state.json").write_text(json.dumps(job))
    moved.variables = {"CLAUDE_JOB_DIR": str(tmp_path)}
    moved.fire("SessionStart", source="fork")
    assert (peer.finds(moved).alias == alias) == is_the_job
    assert peer.finds(moved).alias != "of-another-terminal"
    until(lambda: bool(claude.background()) != is_the_job, "only a session that is left to have a waiter")


@pytest.mark.representative
def test_a_rewind_past_a_task_is_followed_by_a_wake_with_its_text(claude, peer):
    claude.prompt()
    claude.fire("Stop")
    before = claude.last_answer
    task = peer.assign(claude, "mend the parser")
    assert "mend the parser" in claude.prompt()
    claude.fire("Stop")
    peer.sees_delivered(claude, task)
    claude.last_answer = before
    assert claude.prompt() == ""
    claude.fire("Stop")
    assert "mend the parser" in claude.wake()


@pytest.mark.parametrize("is_answered", [True, False])
@pytest.mark.representative
def test_escape_has_the_next_prompt_briefed_only_if_it_took_the_last_one_back(claude, peer, is_answered):
    task = peer.assign(claude, "mend the parser")
    claude.prompt()
    peer.sees_delivered(claude, task)
    if is_answered:
        claude.answer()
    assert ("mend the parser" in claude.prompt()) != is_answered


def test_a_session_that_turns_out_to_save_nothing_goes_over_to_tokens_and_back(claude, peer):
    [sent] = peer.tell(claude, "hello")
    assert "hello" in claude.fire("UserPromptSubmit")["additionalContext"]
    claude.fire("StopFailure")
    until(lambda: peer.row(claude.address).evidence == "token", "tokens")
    assert "roger_inbox" in claude.wake()
    assert peer.status(sent).state == "received"
    claude.fire("Stop")
    until(lambda: peer.row(claude.address).evidence == "transcript", "the transcript to count again")


def test_context_keeps_within_what_claude_code_passes_on(claude, peer):
    claude.prompt()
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
