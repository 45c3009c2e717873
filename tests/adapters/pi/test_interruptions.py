"""No loss and no double, whatever the user does to Pi meanwhile."""

import socket
from functools import partial

import pytest

from roger_contract import limits
from tests.adapters.pi.signs import footer, gets, notice, shows_waiting
from tests.rig.harness import merge_json
from tests.rig.pi import PiRpc, PiTui
from tests.rig.replies import Call, Held, Shell, on

pytestmark = pytest.mark.extended

COMMANDS = """export default (pi) => {
  pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });
  pi.registerCommand("back", { handler: (id, ctx) => ctx.navigateTree(id) });
};"""


def reload(pi):
    link = pi.host.parts.roster.sessions[pi.session_id].runtime
    pi.harness.submit("/reload" if isinstance(pi.harness, PiTui) else "/again")
    session = pi.host.parts.roster.sessions[pi.session_id]
    pi.until(lambda: session.runtime not in (link, None), "the new copy of the extension to connect")


def lets_a_wake_pass(start, peer):
    """Returns once a Pi that started later has been woken, by when any earlier one would have been."""
    other = start(user="other")
    peer.sees_delivered(other, *peer.tell(other, "a yardstick"))


@pytest.mark.representative
def test_after_esc_the_agent_stays_stopped_even_across_a_reload_and_a_daemon_restart(start, peer):
    pi = start(PiTui)
    pi.begin(Held())
    sent = peer.tell(pi, "before") + peer.tell(pi, "pressing", priority="now")
    pi.harness.interrupt()
    sent += peer.tell(pi, "just after")
    reload(pi)
    pi.host.stop()
    pi.until(lambda: "roger: off" in footer(pi), "the footer to notice")
    pi.host.start()
    shows_waiting(pi, 3)
    lets_a_wake_pass(start, peer)
    assert len(pi.model.requests) == 1
    pi.turn()
    gets(pi, peer, sent, ["pressing", "before", "just after"])
    assert len(pi.model.requests) == 3


def test_esc_while_pi_waits_to_retry_counts_too(make, start, peer):
    pi = make(PiTui)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        provider = {"baseUrl": f"http://127.0.0.1:{refusing.getsockname()[1]}/v1"}
        merge_json(pi.harness.config / "models.json", {"providers": {"mock": provider}})
        merge_json(pi.harness.settings, {"retry": {"baseDelayMs": 600_000}})
        pi.start()
        peer.finds(pi)
        pi.harness.submit("hello")
        pi.harness.wait_for("Retrying")
        [sent] = peer.tell(pi, "meanwhile")
        pi.harness.press("Escape")
        pi.harness.wait_for("Retry cancelled")
        lets_a_wake_pass(start, peer)
        assert peer.status(sent).state == "received"


def test_later_mail_wakes_it_once_the_esc_is_no_longer_recent(start, peer):
    pi = start(ROGER_WILCO_ESC_SECONDS=0.5)
    pi.begin(Held())
    sent = peer.tell(pi, "before")
    pi.harness.interrupt()
    gets(pi, peer, sent + peer.tell(pi, "later"), ["before", "later"])


def test_esc_stops_a_blocking_tool_in_the_daemon_too(start, peer):
    pi = start()
    session = pi.host.parts.roster.sessions[pi.session_id]
    pi.begin(Call("roger_send", {"to": "peer", "body": "well?", "task": True, "wait": 600}))
    [task] = peer.take()
    pi.harness.interrupt()
    pi.until(lambda: not session.requests, "the daemon to stop waiting")
    answer = peer.reply(task["id"], "done", move="result").id
    shows_waiting(pi, 1)
    assert pi.turn().count("may have been sent") == 1
    gets(pi, peer, [answer], ["done"])


def test_a_blocking_tool_outlasts_a_restart_of_the_daemon(start, peer):
    pi = start()
    pi.begin(Call("roger_send", {"to": "peer", "body": "well?", "task": True, "wait": 600}))
    [task] = peer.take()
    pi.host.stop()
    pi.host.start()
    peer.reply(task["id"], "done", move="result")
    pi.until(lambda: "succeeded" in pi.seen(), "the tool's result")
    assert len(peer.mailbox()) == 1


def test_a_fresh_session_has_no_file_yet_and_a_daemon_restart_doubles_nothing(start, peer):
    pi = start()
    held = Held(Shell("true"))
    pi.model.script = on("first", held)
    sent = peer.tell(pi, "first", priority="now")
    pi.model.wait("first")
    assert not pi.harness.transcript
    assert peer.status(sent[0]).state == "received"
    pi.host.stop()
    pi.host.start()
    pi.until(lambda: pi.host.parts.roster.sessions[pi.session_id].runtime, "Pi to reconnect")
    peer.finds(pi, "working")
    held.release()
    gets(pi, peer, sent, ["first"])


def test_a_reload_and_a_move_in_the_tree_neither_lose_nor_repeat(start, peer):
    pi = start(extension=COMMANDS)
    pi.turn()
    fork_point = pi.harness.records()[-1]["id"]
    [left_behind] = peer.tell(pi, "quiet", priority="quiet")
    reload(pi)
    task = peer.assign(pi, "a task")
    gets(pi, peer, [left_behind, task], ["quiet", "a task"])
    pi.call("roger_reply", id=task, move="ack")

    sent = peer.tell(pi, "still waiting", priority="quiet")
    pi.harness.submit(f"/back {fork_point}")
    gets(pi, peer, sent + peer.tell(pi, "on the new branch"), ["still waiting", "on the new branch"])
    assert pi.seen().count(f"Tasks that you owe: {task[-8:]}") == 1
    assert pi.seen().count(f"lost this mail: {left_behind[-8:]}.") == 1


def test_mail_during_a_compaction_follows_it(start, peer):
    pi = start()
    pi.turn()
    summary = Held("A summary.")
    pi.model.side_script = lambda request: summary
    pi.harness.send("compact")
    pi.until(lambda: pi.model.side_requests, "the compaction to start")
    sent = peer.tell(pi, "meanwhile", priority="now")
    shows_waiting(pi, 1)
    assert len(pi.model.requests) == 1
    summary.release()
    woken = pi.model.wait("meanwhile")
    assert woken.count("A summary.") and woken.count("Roger-Wilco: you are") == 1
    gets(pi, peer, sent, ["meanwhile"])


def test_cancelling_a_compaction_counts_as_esc(start, peer):
    pi = start()
    pi.turn()
    pi.model.side_script = lambda request: Held()
    pi.harness.send("compact")
    pi.until(lambda: pi.model.side_requests, "the compaction to start")
    sent = peer.tell(pi, "meanwhile")
    pi.harness.interrupt()
    lets_a_wake_pass(start, peer)
    assert len(pi.model.requests) == 1
    pi.turn()
    gets(pi, peer, sent, ["meanwhile"])


def test_a_compaction_in_the_middle_of_a_turn_is_followed_by_the_reminder_and_by_no_ordinary_mail(make, peer):
    pi = make()
    merge_json(pi.harness.settings, {"compaction": {"reserveTokens": 127_999}})  # always over the threshold
    pi.start()
    peer.finds(pi)
    pi.begin(held := Held(Shell("true")), Shell("true"), Shell("true"))
    sent = peer.tell(pi, "ordinary")
    held.release()
    pi.model.wait("ordinary")
    turn = pi.model.requests[:4]
    assert any(request.is_new("Roger-Wilco: you are") for request in turn)
    assert not any(request.count("ordinary") for request in turn)
    peer.sees_delivered(pi, *sent)


def test_clearing_twice_with_the_daemon_down_still_hands_everything_on(start, peer):
    pi = start(ROGER_WILCO_ALIAS="worker", ROGER_WILCO_WORKSPACE="site")
    pi.call("roger_claim", keys=["the-parser"])
    pi.host.stop()
    sent = [peer.send("worker@site", "for whoever it is now").id]
    pi.harness.call("new_session")
    pi.harness.call("new_session")
    pi.host.start()
    gets(pi, peer, sent, ["for whoever it is now"])
    assert peer.find("worker@site").address == peer.board().claims[0].owner == pi.address


def test_switching_sessions_in_one_process_moves_the_address(start, peer):
    pi = start(ROGER_WILCO_ALIAS="worker")
    pi.turn()
    parent, file = pi.address, pi.harness.transcript
    pi.harness.call("clone")
    assert peer.finds(pi).alias != "worker"
    peer.finds(pi, "gone", address=parent)
    sent, clone = [peer.send("worker", "for the parent").id], pi.address
    assert not pi.turn().count("for the parent")
    pi.harness.call("switch_session", sessionPath=str(file))
    gets(pi, peer, sent, ["for the parent"])
    assert (pi.address, peer.finds(pi).alias) == (parent, "worker")
    peer.finds(pi, "gone", address=clone)


@pytest.mark.representative
def test_mail_is_delivered_after_the_file_was_deleted_and_what_was_deleted_stays_so(start, peer):
    pi = start()
    pi.harness.prompt("a secret")
    (file := pi.harness.transcript).unlink()
    gets(pi, peer, peer.tell(pi, "afterwards"), ["afterwards"])
    assert "a secret" not in file.read_text()


def test_a_session_that_was_left_while_the_daemon_was_down_is_gone(start, peer):
    pi = start()
    pi.turn()
    parent = pi.address
    pi.host.stop()
    pi.harness.call("clone")
    pi.host.start()
    peer.finds(pi)
    peer.finds(pi, "gone", address=parent)


def test_mail_that_the_file_never_gets_is_not_delivered_and_not_repeated(start, peer):
    pi = start()
    pi.turn()
    (file := pi.harness.transcript).unlink()
    file.symlink_to("/dev/null")
    [sent] = peer.tell(pi, "unsaved")
    notice(pi, "senders are not told")
    pi.turn()
    assert (pi.bodies(), len(pi.model.requests)) == (["unsaved"], 3)
    assert peer.status(sent).state == "received"


def test_a_flood_comes_a_portion_at_a_time(start, peer):
    pi = start()
    bodies = [letter * limits.BODY_BYTES for letter in "abc<"]  # the last is escaped to six times its size
    pi.begin(held := Held())
    sent = peer.tell(pi, *bodies)
    held.release()
    gets(pi, peer, sent, bodies)
    first = pi.model.requests[1]
    assert [first.count(body) for body in bodies[:3]] == [1, 1, 0]


def test_the_oldest_pi_wakes_steers_stays_stopped_and_clears(start, peer):
    pi = start(partial(PiRpc, oldest=True), extension=COMMANDS, ROGER_WILCO_ALIAS="worker")
    gets(pi, peer, peer.tell(pi, "wake"), ["wake"])
    pi.begin(held := Held(Call("roger_board", {"all": None, "action": None})), Held())
    sent = peer.tell(pi, "pressing", priority="now") + peer.tell(pi, "ordinary")
    held.release()
    assert "peer" in pi.model.wait("pressing").results[0]
    pi.harness.interrupt()
    before = len(pi.model.requests)
    reload(pi)
    lets_a_wake_pass(start, peer)
    assert len(pi.model.requests) == before
    pi.turn()
    gets(pi, peer, sent, ["wake", "pressing", "ordinary"])
    pi.harness.call("new_session")
    assert pi.turn().is_new("you are worker@app")
    pi.harness.submit("/roger")
    notice(pi, pi.address)
