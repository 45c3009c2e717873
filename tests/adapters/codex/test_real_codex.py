"""What only Codex does, beyond the conformance suite."""

import pytest

from roger_contract import limits
from tests.adapters.conformance.codex import CodexDriver
from tests.rig.replies import Call, Held

pytestmark = pytest.mark.extended


@pytest.fixture
def codex(installed):
    return installed(CodexDriver)


def open_to_review(codex, choice):
    """Start it as a user would after `roger install`, and answer its question about the new hooks."""
    harness = codex.harness
    harness.trust_hooks, harness.ready = False, "Hooks need review"
    harness._open()
    harness.press(*["Down"] * (choice - 1))
    harness.wait_for(f"\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} {choice}.")
    harness.press("Enter")
    harness.wait_idle()


def test_the_largest_body_comes_in_one_wake(codex, peer):
    codex.start()
    body = "x" * limits.BODY_BYTES
    peer.sees_delivered(codex, *peer.tell(codex, body))
    assert codex.model.wait(body) is codex.model.requests[1]


def test_a_wake_that_escape_held_back_costs_no_turn(codex, peer):
    codex.start()
    codex.begin(Held())
    sent = peer.tell(codex, "during the turn")
    codex.harness.interrupt()
    peer.finds(codex, "idle")
    codex.until(lambda: not codex.host.parts.roster.sessions[codex.session_id].runtime, "the waiter to ring")
    codex.turn()
    codex.harness.wait_for("no longer waiting")
    peer.sees_delivered(codex, *sent, *peer.tell(codex, "afterwards"))
    codex.model.wait("afterwards")
    assert codex.bodies() == ["during the turn", "afterwards"]
    assert len(codex.model.requests) == 4


@pytest.mark.parametrize("model", ["mock", None], ids=["direct", "code mode"])
def test_until_its_hooks_are_trusted_the_tools_work_and_mail_is_fetched(codex, peer, model):
    if model:
        codex.harness.configure(model=model)
    open_to_review(codex, 3)
    assert codex.json("roger_identity")["address"] == codex.address
    body = "x" * 25_000
    sent = peer.tell(codex, body)
    codex.turn(*[Call("roger_inbox")] * 3)
    peer.sees_delivered(codex, *sent)
    assert codex.bodies() == [body]


def test_terminals_that_share_the_background_server_keep_apart(codex, installed, peer):
    codex.harness.configure(features={"daemon_auto_start": True})
    try:
        open_to_review(codex, 2)
        codex.call("roger_identity", alias="first")
        assert "app-server" in codex.process().cmdline()
        codex.clear()
        assert codex.json("roger_identity")["alias"] == "first"
        other = installed(CodexDriver)
        other.harness.trust_hooks = False
        other.start()
        assert other.process() == codex.process()
        assert other.json("roger_identity")["address"] == other.address != codex.address
        sent = [peer.tell(driver, f"for {driver.address}")[0] for driver in (codex, other)]
        peer.sees_delivered(codex, *sent)
    finally:
        codex.harness.command("app-server", "daemon", "stop")
