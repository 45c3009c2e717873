from concurrent.futures import ThreadPoolExecutor

import pytest

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.limits import MINUTE
from tests.coordinator.mail import notices
from tests.rig.waiting import until
from tests.support.failures import refused


@pytest.fixture
def task(alice, bob):
    sent = alice.send("bob", "Fix the parser\nDetails follow.", task=True)
    bob.take()
    return sent


def test_ack_is_not_done(alice, bob, task):
    assert task.task.state == "open"
    [item] = bob.check().needs_me
    assert (item.short_id, item.peer, item.subject) == (ids.short(task.id), "alice@app", "Fix the parser")
    assert (item.status, item.live) == ("unacked", True)

    assert bob.reply(item.short_id, move="ack").task.state == "accepted"
    bob.reply(task.id, "half way", move="progress")
    for [item] in (bob.check().needs_me, alice.check().waiting_for):
        assert (item.status, item.progress) == ("accepted", "half way")
    alice.expect(2)
    assert alice.receive(moment="idle").offers == []  # neither wakes anybody
    got = alice.take(2)

    result = bob.reply(task.id, "fixed in abc123", move="result")
    assert result.task.state == alice.status(task.id).task.state == "done"
    assert bob.check().needs_me == alice.check().waiting_for == []
    got += alice.take()
    assert [(m["move"], m.get("priority")) for m in got] == [("ack", "quiet"), ("progress", "quiet"), ("result", None)]
    assert {(m["re"], m["thread"]) for m in got} == {(task.id, task.id)}


def test_some_types_make_a_task_by_default(alice, bob):
    for kind in ("request", "delegate", "blocker"):
        assert alice.send("bob", "x", type=kind).task.state == "open"
    assert alice.send("bob", "x", type="request", task=False).task is None
    assert alice.send("bob", "x", type="fyi").task is None


@pytest.mark.parametrize(("move", "state"), [("result", "done"), ("nack", "declined")])
def test_an_answer_inherits_now(alice, bob, move, state):
    sent = alice.send("bob", "urgent", task=True, priority="now")
    assert bob.reply(sent.id, "x", move=move).task.state == state
    assert alice.take()[0]["priority"] == "now"


def test_illegal_moves_are_refused_and_send_nothing(fleet, alice, bob, task):
    for outsider in (alice, fleet.agent("carol")):
        with refused("forbidden", "not yours"):
            outsider.reply(task.id, "x", move="result")
    with refused("forbidden", "only by its sender"):
        bob.cancel(task.id)
    bob.reply(task.id, "no", move="nack")
    for move in ("ack", "progress", "result"):
        with refused("illegal_move", "declined"):
            bob.reply(task.id, "x", move=move)
    with refused("illegal_move", "declined"):
        alice.cancel(task.id)
    assert [m.move for m in alice.mailbox()] == ["nack"]


def test_repeated_moves_are_harmless(alice, bob, task):
    for move in ("ack", "result"):
        first, again = bob.reply(task.id, "same", move=move), bob.reply(task.id, "same", move=move)
        assert (again.id, again.repeat) == (first.id, True)
    assert bob.reply(task.id, "new words", move="result").task.state == "done"
    seen = [(m.move, m.priority, m.body) for m in alice.mailbox()]
    assert seen == [("ack", "quiet", "same"), ("result", "normal", "same"), (None, "quiet", "new words")]


def test_a_task_has_one_ending_when_a_result_races_a_cancel(alice, bob):
    def attempt(move):
        try:
            return move()
        except RogerError as error:
            assert error.code == "illegal_move"

    with ThreadPoolExecutor(2) as pool:
        for _ in range(15):
            task = alice.send("bob", "x", task=True).id
            moves = [lambda t=task: alice.cancel(t), lambda t=task: bob.reply(t, "ok", move="result")]
            cancelled, done = pool.map(attempt, moves)
            assert bool(cancelled) != bool(done)
            assert alice.status(task).task.state == ("done" if done else "cancelled")
            assert any(m.move == "result" for m in alice.thread(task).messages) == bool(done)


def test_a_task_is_never_closed_without_its_answer(fleet, alice, bob, task):
    fleet.sql("ALTER TABLE messages ADD CONSTRAINT broken CHECK (move IS NULL) NOT VALID")
    answer = fleet.host("b").http(bob.id).post("reply", json={"re": task.id, "body": "x", "move": "result"})
    assert answer.json()["error"]["code"] == "internal"
    assert alice.status(task.id).task.state == "open"


def test_a_plain_message_takes_a_result_in_one_step_but_no_nack(alice, bob):
    question = alice.send("bob", "which port?")
    with refused("illegal_move", "not a task"):
        bob.reply(question.id, "x", move="nack")
    bob.reply(question.id, "7073", move="result")
    assert alice.wait([question.id], until="answered").messages[0].answer.body == "7073"


def test_thanks_and_thanks_for_the_thanks_wake_nobody(alice, bob, task):
    result = bob.reply(task.id, "done", move="result")
    thanks = alice.reply(result.id, "Great, thanks!")
    bob.reply(thanks.id, "You're welcome.")
    alice.reply(result.id, move="ack")
    alice.reply(result.id, "Thanks, but the build is red")
    bob.reply(alice.send("bob", "may I merge?").id, "OK")
    assert [m.priority for m in alice.thread(task.id).messages[2:]] == ["quiet", "quiet", "quiet", "normal"]
    assert alice.mailbox()[-1].priority == "normal"


def test_a_thread_is_read_whole_from_any_of_its_messages(alice, bob, task):
    first = bob.reply(task.id, "which parser?")
    alice.send("bob", "unrelated")
    second = alice.reply(first.id, "the new one")
    page = bob.thread(second.id, limit=2)
    rest = bob.thread(first.id, after=page.next)
    assert [(m.id, m.re) for m in page.messages + rest.messages] == [
        (task.id, None),
        (first.id, task.id),
        (second.id, first.id),
    ]


def test_a_cancelled_task_that_was_not_delivered_is_withheld(alice, bob):
    sent = alice.send("bob", "never mind", task=True)
    bob.expect()
    for _ in range(2):
        status = alice.cancel(sent.id, "plans changed")
        assert (status.state, status.task.state, status.reason) == ("cancelled", "cancelled", "plans changed")
    until(lambda: bob.verify().count == 0, "the recall")
    assert notices(alice) == []


def test_cancelling_a_delivered_task_tells_its_owner(alice, bob, task):
    alice.cancel(task.id, "plans changed")
    [got] = bob.take()
    assert (got["move"], got["re"], got["body"]) == ("cancel", task.id, "plans changed")


def test_late_evidence_beats_a_cancel_and_the_owner_is_warned(alice, bob):
    sent = alice.send("bob", "race", task=True)
    bob.expect()
    shown = bob.receive().text
    alice.cancel(sent.id)
    until(lambda: bob.verify().count == 0, "the recall")
    bob.save(shown)
    bob.verify()
    assert alice.sees(sent.id, "delivered").task.state == "cancelled"
    assert notices(bob) == ["task_cancelled"]


def test_only_an_undelivered_message_can_be_withdrawn_and_only_by_its_sender(alice, bob):
    delivered = alice.send("bob", "1")
    bob.take()
    with refused("illegal_move", "delivered"):
        alice.cancel(delivered.id)
    pending = alice.send("bob", "2")
    with refused("forbidden"):
        bob.cancel(pending.id)
    assert alice.cancel(pending.id).state == "cancelled"


def test_file_refuses_an_open_task_and_is_no_evidence_for_a_session_with_a_transcript(fleet, alice, bob, task):
    with refused("illegal_move", "open task"):
        bob.file(task.id)
    unread = alice.send("bob", "fyi")
    assert [item.status for item in bob.check().needs_me] == ["unacked", "unread"]
    with refused("forbidden"):
        alice.file(unread.id)
    assert bob.file(unread.id).state == "refused"
    assert notices(alice) == ["refused"]

    script = fleet.host("b").client(script="cron")
    sent = alice.send(script.address().address, "fyi")
    assert (script.file(sent.id).evidence, script.receive().offers) == ("token", [])


def test_nudge_rings_again_and_creates_no_message(fleet, alice, bob, task):
    bob.listen()
    alice.nudge(task.id)
    assert bob.notification(30).ids == [task.id]
    mail = bob.receive(moment="idle")
    assert (mail.offers, ids.short(task.id) in mail.text) == ([], True)
    assert len(fleet.sql("SELECT FROM messages")) == 1
    bob.reply(task.id, "x", move="result")
    with refused("illegal_move", "done"):
        alice.nudge(task.id)


def test_the_owner_can_close_a_task_whose_sender_has_ended(fleet, bob):
    brief = fleet.agent("brief", ephemeral=True)
    task = brief.send("bob", "do it", task=True)
    brief.exit()
    result = bob.reply(task.id, "done", move="result")
    assert (result.state, result.task.state) == ("expired", "done")


def test_a_passed_deadline_is_told_once(fleet, alice, bob):
    late, prompt = alice.send("bob", "x", deadline=100), alice.send("bob", "y", deadline=100)
    bob.reply(prompt.id, "done", move="result")
    fleet.advance(90)
    assert notices(alice) == []
    fleet.advance(20), fleet.advance(200)
    assert [m.data for m in alice.mailbox() if m.type == "notice"] == [{"notice": "deadline", "ids": [late.id]}]


def test_timers_fire_by_themselves(alice, bob):
    alice.send("bob", "x", deadline=0.05)
    expiring = alice.send("bob", "y", expires_in=0.05)
    assert {m["data"]["notice"] for m in alice.take(2)} == {"deadline", "expired"}
    assert alice.status(expiring.id).state == "expired"


@pytest.mark.parametrize(
    ("stop", "words"),
    [
        (lambda bob: bob.activity("waiting"), "waiting for a person"),
        (lambda bob: bob.activity("idle"), "idle"),
        (lambda bob: bob.leave(), "gone"),
        (lambda bob: bob.host.stop(), "host b, which has been unreachable"),
    ],
)
def test_a_stalled_owner_is_reported_once(fleet, alice, bob, task, stop, words):
    bob.reply(task.id, move="ack")
    stop(bob)
    fleet.advance(9 * MINUTE)
    assert notices(alice) == []
    fleet.advance(2 * MINUTE), fleet.advance(20 * MINUTE)
    assert notices(alice) == ["stall"]
    assert words in alice.mailbox()[-1].body


def test_an_owner_that_works_or_waits_for_an_answer_has_not_stalled(fleet, alice, bob, task):
    carol = fleet.agent("carol", activity="working")
    bob.send("carol", "a part of it", task=True)
    bob.activity("idle")
    fleet.advance(30 * MINUTE)
    assert notices(alice) == notices(bob) == notices(carol) == []


def test_expiry_does_not_cancel_a_task_that_its_owner_has_accepted(fleet, alice, bob):
    sent = alice.send("bob", "do it", task=True, expires_in=60)
    bob.reply(sent.id, move="ack")
    fleet.advance(61)
    assert alice.status(sent.id).task.state == "accepted"
