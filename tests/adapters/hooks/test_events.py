"""What the hooks of Claude Code and Codex have in common."""

import json

import pytest

from tests.rig.waiting import until

ONE_SHOT = {"claude": "sdk-cli", "codex": "exec"}


@pytest.fixture(params=["claude", "codex"])
def name(request):
    return request.param


@pytest.fixture
def harness(replay, name):
    harness = replay(name, ROGER_WILCO_ALIAS="worker", ROGER_WILCO_SESSION="inherited")
    harness.begin()
    return harness


def test_the_board_follows_a_session_from_start_to_end(harness, peer):
    row = peer.finds(harness, "working")
    assert (row.alias, row.workspace, row.harness, row.evidence) == ("worker", "app", harness.name, "transcript")
    harness.ask_user()
    peer.finds(harness, "waiting")
    harness.boundary()
    peer.finds(harness, "working")
    harness.fire("Stop")
    peer.finds(harness, "idle")
    harness.fire("SessionEnd", reason="other")
    harness.close()
    assert peer.finds(harness, "gone").standing == "active"


def test_a_tool_boundary_brings_what_is_urgent_and_a_prompt_the_rest(harness, peer):
    sent = peer.tell(harness, "ordinary") + peer.tell(harness, "pressing", priority="now")
    urgent = harness.boundary()
    assert "pressing" in urgent
    assert "ordinary" not in urgent
    assert harness.boundary() == ""
    assert "ordinary" in harness.context("UserPromptSubmit")
    peer.sees_delivered(harness, *sent)


def test_mail_that_is_shown_and_never_saved_is_offered_again(harness, peer, fleet):
    [sent] = peer.tell(harness, "again")
    assert "again" in harness.fire("UserPromptSubmit")["additionalContext"]
    assert peer.status(sent).state == "received"
    fleet.advance(601)
    assert "again" in harness.context("UserPromptSubmit")
    peer.sees_delivered(harness, sent)


def test_a_subagent_gets_no_mail_and_leaves_the_parents_state_as_it_was(harness, peer):
    peer.tell(harness, "pressing", priority="now")
    assert harness.boundary(agent_id="child", transcript_path="/elsewhere.jsonl") == ""
    assert "pressing" in harness.boundary()
    harness.fire("Stop")
    harness.ask_user(agent_id="child")
    peer.finds(harness, "waiting")
    harness.boundary(agent_id="child")
    peer.finds(harness, "idle")


def test_a_compaction_in_a_turn_reminds_at_once_and_leaves_ordinary_mail(harness, peer):
    peer.tell(harness, "ordinary")
    text = harness.context("SessionStart", source="compact")
    assert "you are worker@app" in text
    assert "ordinary" not in text
    peer.finds(harness, "working")


def test_a_clear_that_the_daemon_missed_is_made_up_for(harness, peer, fleet):
    harness.fire("Stop")
    peer.finds(harness, "idle")
    fleet.host("a").stop()
    if harness.name == "claude":
        harness.fire("SessionEnd", reason="clear")
    harness.open()
    harness.begin(source="clear")
    harness.fire("Stop")
    fleet.host("a").start()
    assert peer.finds(harness, "idle").alias == "worker"
    assert len(peer.board().sessions) == 2


def test_edits_under_a_claim_are_stopped_for_a_subagent_too(harness, fleet):
    fleet.agent("holder", cwd=str(harness.folder)).claim(["path:src"])
    until(lambda: harness.edit("src/a b.py"), "the claim to reach the host")
    assert "src/a b.py is claimed by holder" in harness.edit("src/a b.py", agent_id="child")
    assert harness.edit("README") is None


def test_a_one_shot_run_ends_unless_it_continues_a_session(replay, name, peer):
    once, continued = replay(name, mode=ONE_SHOT[name]), replay(name, mode=ONE_SHOT[name])
    for harness, source in ((once, "startup"), (continued, "resume")):
        harness.begin(source=source)
        harness.fire("Stop")
        peer.finds(harness)
        harness.fire("SessionEnd", reason="other")
        harness.close()
    assert peer.finds(continued, "gone").standing == "active"
    until(lambda: getattr(peer.row(once.address), "standing", "ended") == "ended", "the run to end")


def test_words_among_the_arguments_end_no_session(replay, name, peer):
    harness = replay(name, "--profile", "review", "exec", "e", "app-server", "-p", ROGER_WILCO_ALIAS="worker")
    harness.begin()
    harness.fire("SessionEnd", reason="other")
    harness.close()
    row = peer.finds(harness, "gone")
    assert (row.standing, row.alias) == ("active", "worker")


def test_a_wrapper_between_the_harness_and_its_hook_is_not_taken_for_the_harness(replay, name, peer, fleet):
    harness = replay(name)
    harness.wrapper = """sh -c '"$@"; exit $?' wrapper sh -c '"$@"; exit $?' """
    harness.begin()
    harness.fire("Stop")
    peer.finds(harness, "idle")
    assert fleet.host("a").parts.roster.sessions[harness.session].profile.process.pid == harness.process.pid


@pytest.mark.parametrize("daemon_is_up", [True, False])
@pytest.mark.parametrize("is_killed", [True, False])
def test_nothing_is_left_running_after_a_session(harness, fleet, daemon_is_up, is_killed):
    harness.fire("Stop")
    until(lambda: fleet.host("a").parts.roster.sessions[harness.session].runtime, "the waiter to listen")
    assert harness.background()
    if not daemon_is_up:
        fleet.host("a").stop()
    harness.close() if is_killed else harness.fire("SessionEnd", reason="resume")
    until(lambda: not harness.background(), "all to exit")


def test_what_a_killed_harness_left_is_swept_by_the_next(replay, name, harness, fleet):
    harness.close()
    later = replay(name)
    later.begin()
    states = list((fleet.host("a").state_dir / "hooks").glob("*.json"))
    assert [json.loads(state.read_text())["hello"]["session"] for state in states] == [later.session]
