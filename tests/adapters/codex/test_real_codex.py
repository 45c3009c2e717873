"""What only Codex does, beyond the conformance suite."""

import os
from contextlib import suppress

import pytest

from roger_contract import limits
from roger_contract.wake_line import WAKE_LINE
from tests.adapters.conformance.codex import CodexDriver
from tests.rig.processes import is_alive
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

    def is_selected():
        """The dialog drops keys that come just after it was drawn."""
        before = harness.screen()
        harness.press("Down")
        with suppress(AssertionError):
            harness.until(lambda: harness.screen() != before, "the selection to move", timeout=3)
        return f"\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} {choice}." in harness.screen()

    harness.until(is_selected, f"choice {choice}")
    harness.press("Enter")
    harness.wait_idle()


def test_the_largest_body_comes_in_one_wake(codex, peer):
    codex.start()
    body = "x" * limits.BODY_BYTES
    peer.sees_delivered(codex, *peer.tell(codex, body))
    assert codex.model.wait(body) is codex.model.requests[1]


def test_in_tmux_the_doorbell_wakes_it_and_behind_a_draft_the_queue_does(codex, peer):
    codex.start()
    peer.finds(codex, "idle")
    [rung] = peer.tell(codex, "by the doorbell")
    peer.sees_delivered(codex, rung)
    codex.until(lambda: peer.status(rung).deliveries[0].doorbell == "submitted", "the ring's outcome")
    peer.finds(codex, "idle")
    codex.harness.type("half a thought")
    peer.sees_delivered(codex, *peer.tell(codex, "by the queue"))
    woken = codex.model.wait("by the queue")
    assert (woken.count(WAKE_LINE), woken.count("half a thought"), len(codex.model.requests)) == (2, 0, 3)
    assert "half a thought" in codex.harness.screen()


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


def test_after_a_turn_that_failed_the_session_is_still_woken(codex, peer):
    failing = {"base_url": f"{codex.model.url}/nothing", "request_max_retries": 0, "stream_max_retries": 0}
    codex.harness.configure(model_providers={"mock": failing})
    codex.harness.start()
    codex.harness.submit("hello")
    peer.finds(codex, "idle")
    peer.tell(codex, "afterwards")
    codex.harness.wait_for(WAKE_LINE)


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


def test_the_server_leaves_codex_no_process_group_to_wait_for_and_still_exits_with_it(codex):
    codex.start()
    [server] = [child for child in codex.process().children() if "mcp" in child.cmdline()]
    assert os.getpgid(server.pid) == os.getpgid(server.ppid())
    codex.quit()
    codex.until(lambda: not is_alive(server), "the server to exit")


def test_a_profile_with_the_name_of_a_command_is_an_ordinary_session(codex, peer):
    codex.harness.start("--profile", "review")
    codex.turn()
    peer.sees_delivered(codex, *peer.tell(codex, "hello"))
    address = codex.address
    peer.finds(codex, "idle")
    [waiting] = peer.tell(codex, "for later", priority="quiet")
    codex.quit()
    assert peer.finds(codex, "gone", address=address).standing == "active"
    assert peer.status(waiting).state == "received"


def test_a_call_that_the_model_left_behind_does_not_swallow_the_result(codex, peer):
    arguments = '{to: "peer", body: "work", task: true, wait: 600}'
    program = f'// @exec: {{"yield_time_ms": 500}}\ntext(await tools.mcp__roger__roger_send({arguments}));'
    codex.start()
    codex.turn(Call("exec", program), "I will come back to that.")
    [task] = peer.expect()
    peer.finds(codex, "idle")
    assert codex.host.parts.roster.sessions[codex.session_id].requests, "the call still waits"
    peer.sees_delivered(codex, peer.reply(task["id"], "finished", move="result").id)
    codex.until(lambda: codex.bodies() == ["finished"], "the result")


def test_a_long_wait_returns_before_the_model_is_told_to_move_on(codex, peer):
    codex.start()
    text = codex.call("roger_send", to="peer", body="work", task=True, wait=600)
    assert peer.expect()[0]["id"][-8:] in text
    assert "Nothing has failed" in text


def test_after_a_rewind_the_session_is_live_and_is_woken_and_briefed(codex, peer):
    codex.start()
    task = peer.assign(codex, "mend the parser")
    peer.sees_delivered(codex, task)
    peer.finds(codex, "idle")
    codex.harness.rewind()
    profile = codex.host.parts.roster.sessions[codex.session_id].profile
    codex.until(lambda: f"{codex.session_id}_" in profile.transcript.path, "the new file to be followed")
    assert peer.finds(codex, "idle")
    peer.sees_delivered(codex, *peer.tell(codex, "afterwards"))
    woken = codex.model.wait("afterwards")
    assert codex.bodies() == ["afterwards"]
    assert woken.count("mend the parser") == 1


@pytest.mark.timeout(300)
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

        first, second = (peer.finds(driver, "idle").alias for driver in (codex, other))
        other.clear()  # with two terminals, only its unloading shows which thread this was
        assert other.json("roger_identity")["alias"] not in (first, second)
        other.harness.until(lambda: peer.find(second).address == other.address, "the succession", timeout=90)
        assert peer.find(first).address == codex.address
    finally:
        codex.harness.command("app-server", "daemon", "stop")


def test_a_wake_shows_its_user_who_wrote_and_about_what(codex, peer):
    codex.start()
    peer.sees_delivered(codex, peer.assign(codex, "Port \x1b[2J it\nThe details"))
    codex.harness.wait_for(r"Task from peer@app: Port \x1b[2J it")
    assert "Task from peer" not in repr(vars(codex.model.wait("The details")))


def test_mail_between_a_clear_and_its_next_prompt_waits_for_the_new_thread(codex, peer):
    codex.start()
    former = codex.address
    peer.finds(codex, "idle")
    codex.clear()
    asked, sent = len(codex.model.requests), peer.send(former, "meanwhile").id
    peer.finds(codex, "waiting", address=former)
    assert len(codex.model.requests) == asked
    codex.turn()
    peer.sees_delivered(codex, sent)
    assert (peer.status(sent).deliveries[0].to, codex.bodies()) == (codex.address, ["meanwhile"])
