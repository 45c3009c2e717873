"""What only OpenCode has: agents, `/undo`, and no session before a first prompt. The conformance suite has the rest."""

import pytest

from roger_hostd.inbound.offers import Offers
from tests.adapters.conformance.conftest import checkout, installed, peer
from tests.adapters.conformance.opencode import OpenCodeDriver
from tests.rig.replies import Call, Shell, Write, on
from tests.support.fleet import ROGER

__all__ = ["checkout", "installed", "peer"]
pytestmark = [pytest.mark.extended, pytest.mark.timeout(400)]


@pytest.fixture
def worker(installed):
    return installed(OpenCodeDriver, env={"ROGER_WILCO_ALIAS": "worker"})


def wake(agent, peer, body, *replies):
    agent.model.script = on(body, *replies)
    sent = peer.send("worker", body).id
    peer.sees_delivered(agent, sent)
    agent.until(lambda: agent.session_id and agent.harness.records()[-1].get("finish") == "stop", "the turn to end")
    peer.finds(agent, "idle")


def test_a_wake_keeps_the_agent_and_the_model_at_launch_later_and_after_new(worker, peer):
    def assert_still_planning(body):
        wake(worker, peer, body, Write(worker.cwd / "forbidden", "x"))
        assert {record["agent"] for record in worker.harness.records()} == {"plan"}
        assert worker.model.requests[-1].body["model"] == "other"
        assert not (worker.cwd / "forbidden").exists()

    worker.start("--agent", "plan", "--model", "mock/other")
    peer.finds(worker, "idle")
    assert worker.model.requests == []
    assert_still_planning("the first mail")
    assert_still_planning("the second mail")
    former = worker.address
    worker.harness.command_key("n")
    worker.harness.wait_for("Ask anything")
    assert_still_planning("the third mail")
    assert peer.find("worker").address == worker.address != former


def test_mail_waits_out_an_undo_so_that_redo_still_works(worker, peer, monkeypatch):
    offered, receive = [], Offers.receive

    async def noting(*given, **options):
        mail = await receive(*given, **options)
        offered.extend(mail.offers)
        return mail

    monkeypatch.setattr(Offers, "receive", noting)
    worker.start()
    worker.turn()
    worker.harness.command_key("u")
    worker.harness.wait_for("reverted")
    [sent] = peer.tell(worker, "meanwhile")
    worker.until(lambda: offered, "the plugin to look")
    worker.harness.command_key("r")
    peer.sees_delivered(worker, sent)
    assert "go on" in worker.seen()


def test_mail_that_an_undo_took_back_is_named(worker, peer):
    worker.start()
    worker.turn()
    [sent] = peer.tell(worker, "by the way", priority="quiet")
    worker.turn()
    peer.sees_delivered(worker, sent)
    worker.harness.command_key("u")
    worker.harness.wait_for("reverted")
    assert worker.turn().is_new(f"lost this mail: {sent[-8:]}.")


def test_a_command_is_the_session_and_a_patch_is_guarded(worker, peer, fleet):
    fleet.agent("holder", cwd=str(worker.cwd)).claim(["path:held"])
    worker.start("--model", "mock/gpt-mock")
    worker.until(lambda: worker.host.parts.known_claims.claims, "the claim to reach the host")
    patch = "*** Begin Patch\n*** Add File: free\n+x\n*** Add File: held\n+x\n*** End Patch"
    last = worker.turn(Call("apply_patch", {"patchText": patch}), Shell(f"{ROGER} send peer hello"))
    assert last.count("held is claimed by holder") == 1
    assert not (worker.cwd / "held").exists()
    assert peer.expect()[0]["from"] == worker.address
    [schema] = (t["function"]["parameters"] for t in last.body["tools"] if t["function"]["name"] == "roger_send")
    assert set(schema["required"]) < set(schema["properties"])
