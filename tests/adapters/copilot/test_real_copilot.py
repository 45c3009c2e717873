"""What only GitHub Copilot CLI does, beyond the conformance suite."""

import json
import subprocess

import pytest

from roger_wilco.hooks import declaration, settings
from tests.adapters.conformance.copilot import CopilotDriver
from tests.rig.replies import Call, Held, Read, Shell, on
from tests.support.fleet import ROGER

pytestmark = pytest.mark.extended


@pytest.fixture
def copilot(installed):
    return installed(CopilotDriver)


def test_outside_tmux_the_extension_wakes_it_and_keeps_plan_mode_and_the_draft(copilot, peer):
    copilot.harness.wrapper = ["env", "-u", "TMUX", "-u", "TMUX_PANE"]
    copilot.harness.start("--experimental", "--plan")
    copilot.harness.type("half a thought")
    for body in ("one", "two"):
        peer.finds(copilot, "idle")
        peer.sees_delivered(copilot, *peer.tell(copilot, body))
        assert copilot.model.wait(f'"body":"{body}"').is_new("[[PLAN]] Roger-Wilco: you have mail.")
    peer.finds(copilot, "idle")
    assert len(copilot.model.requests) == 2
    assert "half a thought" in copilot.harness.input_box()


def test_the_doorbell_keeps_plan_mode_and_follows_the_session_that_is_shown(copilot, peer):
    copilot.harness.start("--plan")
    peer.finds(copilot, "idle")
    peer.sees_delivered(copilot, *peer.tell(copilot, "one"))
    assert copilot.model.wait('"body":"one"').is_new("[[PLAN]] I want to create")
    former = peer.finds(copilot, "idle")
    copilot.harness.wait_idle()
    copilot.harness.open_another("/new")
    assert peer.finds(copilot, "idle").alias != former.alias
    behind = peer.send(former.address, "for the one behind").id
    peer.sees_delivered(copilot, *peer.tell(copilot, "two"))
    assert peer.status(behind).state == "received"


def test_the_extension_wakes_a_session_in_the_background(copilot, peer):
    copilot.harness.start("--experimental")
    copilot.turn()
    former = copilot.address
    copilot.harness.open_another("/new")
    peer.finds(copilot, "idle")
    peer.sees_delivered(copilot, peer.send(former, "for the one behind").id)


def test_after_a_stopped_turn_it_is_woken_and_after_a_rewind_it_is_briefed(copilot, peer):
    copilot.start()
    copilot.call("roger_claim", keys=["the-parser"])
    assert not copilot.begin(Read(copilot.cwd), Held()).is_new("the-parser")
    copilot.model.wait(lambda request: request.results, since=len(copilot.model.requests) - 1)
    sent = peer.tell(copilot, "during the turn")
    copilot.harness.interrupt()
    peer.sees_delivered(copilot, *sent)
    peer.finds(copilot, "idle")
    copilot.harness.wait_idle()
    copilot.harness.rewind()
    briefed = copilot.turn()
    assert briefed.is_new("Your claims") and briefed.is_new(f"lost this mail: {sent[0][-8:]}.")


def test_a_commands_output_is_evidence(copilot, peer):
    copilot.start()
    copilot.begin(command := Held(Shell("roger receive")))
    sent = peer.tell(copilot, "d > e", priority="quiet")
    command.release()
    peer.sees_delivered(copilot, *sent)
    assert copilot.model.wait("d > e").results


@pytest.mark.timeout(240)
def test_a_call_can_wait_for_longer_than_a_minute(copilot):
    copilot.start()
    copilot.begin(Call("roger_inbox", {"wait": 65}))
    copilot.model.wait(lambda request: request.results, timeout=120)
    copilot.harness.wait_idle()
    assert [r["data"]["success"] for r in copilot.harness.records() if r["type"] == "tool.execution_complete"] == [True]


def test_a_patch_is_checked_against_claims_and_a_denied_tool_stays_denied(copilot, fleet, peer):
    fleet.agent("holder", cwd=str(copilot.cwd)).claim(["path:app.py"])
    copilot.until(lambda: copilot.host.parts.known_claims.claims, "the claim to reach the host")
    copilot.harness.env["COPILOT_MODEL"] = "gpt-5.4"
    patch = Call("apply_patch", "*** Begin Patch\n*** Add File: app.py\n+x\n*** End Patch\n")
    copilot.model.script = on("try", patch, Call("roger_send", {"to": "peer", "body": "hello"}))
    copilot.harness.run("try", "--deny-tool=roger(roger_send)")
    assert "app.py is claimed by holder" in copilot.seen()
    assert "denied" in copilot.model.requests[-1].results[0]
    assert peer.mailbox() == []


def test_doctor_finds_it_connected_and_claude_codes_hooks_do_nothing_in_it(copilot, fleet):
    done = subprocess.run([ROGER, "doctor", "--json"], env=copilot.harness.env, cwd=copilot.cwd, capture_output=True)
    [found] = [check["found"] for check in json.loads(done.stdout)["checks"] if check["check"] == "copilot"]
    assert found == "GitHub Copilot CLI 1.0.102 is connected."

    hooks = settings.hooks(declaration.of("claude"), ["sh", "-c", 'touch ran; exec "$@"', "-", ROGER], None)
    (copilot.cwd / ".claude").mkdir()
    (copilot.cwd / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    assert copilot.harness.run("hello") == "ok"
    assert (copilot.cwd / "ran").exists()
    assert {session.profile.harness for session in copilot.host.parts.roster.sessions.values()} - {None} == {"copilot"}
