"""What only Qwen Code does, beyond the conformance suite."""

import json
import subprocess

import pytest

from roger_contract.wake_line import WAKE_LINE
from tests.adapters.conformance.qwen import QwenDriver
from tests.rig.replies import Call, Held, Shell, Write, on
from tests.support.fleet import ROGER

pytestmark = pytest.mark.extended


@pytest.fixture
def qwen(installed):
    return installed(QwenDriver)


def test_a_wake_keeps_plan_mode_and_the_users_draft(qwen, peer):
    qwen.allow_only_what_was_installed()  # a rule that allows a tool holds in plan mode too
    qwen.harness.start("--approval-mode", "plan")
    peer.finds(qwen, "idle")
    qwen.harness.type("half a thought")
    qwen.model.script = on("write it", Write(qwen.cwd / "written", "x"))
    peer.sees_delivered(qwen, *peer.tell(qwen, "write it"))
    assert "plan mode" in qwen.model.wait(lambda request: request.results).results[0].lower()
    peer.finds(qwen, "idle")
    assert not (qwen.cwd / "written").exists()
    assert "half a thought" in qwen.harness.input_box()


def test_escaped_context_and_a_commands_output_are_evidence(qwen, peer):
    qwen.start()
    sent = peer.tell(qwen, "a > b &gt; c", priority="quiet")
    assert qwen.turn().is_new("a &gt; b &gt; c")
    peer.sees_delivered(qwen, *sent)
    command = Held(Shell(f"{ROGER} receive"))
    qwen.begin(command)
    sent = peer.tell(qwen, "d > e", priority="quiet")
    command.release()
    peer.sees_delivered(qwen, *sent)
    assert qwen.model.wait("d > e").results


def test_after_escape_it_is_woken_and_briefed_since_its_prompt_was_taken_back(qwen, peer):
    qwen.start()
    qwen.host.client(qwen.session_id).claim(["the-parser"])
    qwen.begin(Held())
    sent = peer.tell(qwen, "during the turn")
    qwen.harness.press("Escape")
    peer.sees_delivered(qwen, *sent)
    assert qwen.model.wait("during the turn").is_new("the-parser")


def test_with_no_socket_it_has_a_doorbell_and_keeps_its_evidence(qwen, peer):
    qwen.harness.configure(agents={"crossSessionMessaging": False})
    qwen.start()
    for body in ("one", "two"):
        peer.finds(qwen, "idle")
        [sent] = peer.tell(qwen, body)
        peer.sees_delivered(qwen, sent)
        assert qwen.model.wait(f'"body":"{body}"').is_new(WAKE_LINE)
    assert peer.status(sent).evidence == "transcript"


def test_where_messages_are_held_doctor_says_so_and_mail_comes_with_a_prompt(qwen, peer):
    def doctor():
        done = subprocess.run([ROGER, "doctor", "--json"], env=qwen.harness.env, cwd=qwen.cwd, capture_output=True)
        return next(check for check in json.loads(done.stdout)["checks"] if check["check"] == "qwen")

    assert doctor()["found"] == "Qwen Code 0.24.4 is connected."
    qwen.harness.configure(agents={"crossSessionInbound": "hold"})
    assert "crossSessionInbound" in doctor()["fix"]
    qwen.start()
    sent = peer.tell(qwen, "no wake")
    assert qwen.turn().is_new("no wake")
    peer.sees_delivered(qwen, *sent)
    assert len(qwen.model.requests) == 1


def test_with_no_recording_it_fetches_and_acknowledges_by_token(qwen, peer):
    qwen.harness.configure(general={"chatRecording": False})
    qwen.start()
    qwen.begin()
    qwen.until(lambda: peer.row(qwen.address).evidence == "token", "the lack of a transcript to be noticed")
    qwen.model.script = on("roger_inbox", Call("roger_inbox"))
    peer.tell(qwen, "fetch this")
    assert "claimToken" in qwen.model.wait("fetch this").results[0]


def test_a_rewind_is_briefed_and_a_resume_closes_the_session_that_it_leaves(qwen, peer):
    earlier = qwen.run_once("an earlier prompt")
    qwen.start()
    qwen.call("roger_claim", keys=["the-parser"])
    [sent] = peer.tell(qwen, "by the way", priority="quiet")
    qwen.turn()
    qwen.harness.rewind()
    briefed = qwen.turn()
    assert briefed.is_new("the-parser") and briefed.is_new(f"lost this mail: {sent[-8:]}.")
    former = qwen.address
    qwen.harness.submit(f"/resume {earlier}")
    peer.finds(qwen, "gone", address=former)
    peer.finds(qwen, "idle")
    peer.sees_delivered(qwen, *peer.tell(qwen, "for the earlier one"))
    assert [claim.owner for claim in peer.board().claims] == [former] != [qwen.address]


@pytest.mark.parametrize("lists", [{"excluded": ["ro*"]}, {"allowed": []}, {"allowed": ["ro*"]}], ids=str)
def test_install_says_whether_its_lists_of_servers_keep_our_tools_out(qwen, lists):
    qwen.harness.configure(mcp=lists)
    said = subprocess.run([ROGER, "install", "qwen"], env=qwen.harness.env, capture_output=True, text=True).stdout
    qwen.run_once("hello")
    assert ("MCP server" in said) == (qwen.model.requests[-1].tool("roger_send") is None)
