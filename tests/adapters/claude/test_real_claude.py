"""What only Claude Code does, beyond the conformance suite."""

import pytest

from roger_contract import limits
from tests.adapters.conformance.claude import ClaudeDriver
from tests.rig.harness import merge_json
from tests.rig.replies import Call, Held, Shell, on

pytestmark = pytest.mark.extended


@pytest.fixture
def claude(installed, peer):
    claude = installed(ClaudeDriver)
    claude.start()
    peer.finds(claude, "idle")
    return claude


def test_the_largest_body_comes_in_one_wake(claude, peer):
    body = "x" * limits.BODY_BYTES
    peer.sees_delivered(claude, *peer.tell(claude, body))
    assert claude.model.wait(body) is claude.model.requests[0]


def test_after_escape_the_session_is_woken_once_its_user_has_left_it(claude, peer):
    claude.model.script = on('"body":"first"', Call("roger_board"), Held())
    peer.tell(claude, "first")  # this uses up the waiter, and the turn that it wakes never stops
    claude.model.wait(lambda request: request.results)
    sent = peer.tell(claude, "during the turn")
    claude.harness.press("Escape")
    peer.sees_delivered(claude, *sent)
    claude.until(lambda: claude.bodies() == ["first", "during the turn"], "the mail")


def test_mail_during_a_compaction_arrives_once(claude, peer):
    claude.turn()
    summary = Held("<summary>Nothing much.</summary>")
    claude.model.side_script = lambda request: summary
    before = len(claude.model.side_requests)
    claude.harness.submit("/compact")
    claude.until(lambda: len(claude.model.side_requests) > before, "the compaction to start")
    sent = peer.tell(claude, "meanwhile")
    summary.release()
    peer.sees_delivered(claude, *sent)
    claude.model.wait("meanwhile")
    peer.finds(claude, "idle")
    claude.turn()
    assert claude.bodies() == ["meanwhile"]


def test_tools_and_wakes_follow_a_switch_to_another_session_and_back(claude, peer):
    claude.turn()
    first, address = claude.session_id, claude.address
    claude.harness.submit("/branch")
    claude.until(lambda: claude.session_id != first, "a branch")
    assert claude.json("roger_identity")["address"] == claude.address
    peer.finds(claude, "gone", address=address)
    sent = peer.send(address, "for the first").id
    claude.harness.submit(f"/resume {first}")
    peer.sees_delivered(claude, sent)
    claude.model.wait("for the first")
    peer.finds(claude, "idle")
    assert claude.json("roger_identity")["address"] == address


def test_a_one_shot_run_that_continues_a_session_acts_for_it_and_leaves_it_standing(claude, peer):
    claude.turn()
    address = claude.address
    claude.quit()
    sent = peer.send(address, "while away").id
    claude.model.script = on("once more", Call("roger_identity"))
    claude.harness.run("once more", "--continue")
    assert address in claude.model.requests[-1].results[0]
    peer.sees_delivered(claude, sent)
    assert peer.finds(claude, "gone", address=address).standing == "active"


def test_a_long_command_that_the_user_approved_shows_as_working(installed, peer):
    claude = installed(ClaudeDriver)
    merge_json(claude.harness.settings, {"permissions": {"ask": ["Bash"]}})
    claude.start()
    claude.begin(Shell("tail -f /dev/null"))
    peer.finds(claude, "waiting")
    claude.harness.press("Enter")
    peer.finds(claude, "working")
