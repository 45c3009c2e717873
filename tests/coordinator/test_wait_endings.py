"""What ends a wait early, and what does not."""

import pytest

from roger_contract import ids
from tests.rig.waiting import until
from tests.support.failures import refused


@pytest.fixture
def task(alice, bob):
    return alice.send("bob", "Migrate it", task=True).id


@pytest.fixture
def person(fleet):
    return fleet.host("b").client(person=True, workspace="app")


def outcome(client, message, **options):
    return client.wait([message], timeout=0.01, **options).outcome


@pytest.mark.parametrize(("move", "state"), [("result", "done"), ("fail", "failed"), ("nack", "declined")])
def test_only_a_task_that_is_done_succeeds(fleet, alice, bob, task, move, state):
    bob.reply(task, "That is how it went", move=move)
    waited = fleet.host("a").http(alice.id).post("/wait", json={"ids": [task]}).json()
    [status] = waited["messages"]
    assert (waited["outcome"], waited["succeeded"]) == ("finished", state == "done")
    assert (status["task"]["state"], status["answer"]["move"], status["answer"]["priority"]) == (state, move, "normal")


def test_a_failure_is_final_and_only_for_tasks(alice, bob, task):
    failure = bob.reply(task, "No disk", move="fail")
    assert bob.reply(task, "No disk", move="fail").id == failure.id
    for message, move in ((task, "result"), (alice.send("bob", "hello").id, "fail")):
        with refused("illegal_move"):
            bob.reply(message, "x", move=move)


def test_an_owners_question_ends_one_wait(fleet, alice, bob, task, pool):
    waiting = pool.submit(alice.wait, [task], timeout=30)
    fleet.await_waits()
    bob.reply(task, "Which table?")
    waited = waiting.result()
    assert (waited.outcome, waited.succeeded, waited.question.body) == ("question", False, "Which table?")
    assert outcome(alice, task) == "timeout"


def test_a_wait_that_is_asked_again_ends_the_same_way(alice, bob, task):
    bob.reply(task, "Which table?")
    wait_id = ids.mint()
    assert [outcome(alice, task, wait_id=wait_id) for _ in range(2)] == ["question", "question"]


@pytest.mark.parametrize("since", ["nothing", "an answer", "a new message", "progress"])
def test_a_question_that_was_read_counts_until_it_is_dealt_with(alice, bob, task, since):
    question = bob.reply(task, "Which table?").id
    alice.take()
    if since == "an answer":
        alice.reply(question, "users")
    elif since == "a new message":
        alice.send("bob", "Take the users table")
    elif since == "progress":
        bob.reply(task, "Found it", move="progress")
    assert outcome(alice, task) == ("question" if since == "nothing" else "timeout")


def test_what_does_not_need_the_waiter_leaves_it_waiting(fleet, alice, bob, task, person):
    carol = fleet.agent("carol")
    bob.take()
    bob.reply(task, move="ack"), bob.reply(task, "Half way", move="progress"), bob.reply(task, "FYI", priority="quiet")
    carol.reply(task, "Which table?"), carol.send("alice", "Mine next", task=True)
    person.send("alice", "For later", priority="quiet")
    for member in (alice, carol, person):
        member.room_join("ops")
    person.send("#ops", "@carol stop", priority="now")
    bob.activity("waiting")
    bob.host.beat()
    waited = alice.wait([task], timeout=0.01)
    assert waited.outcome == "timeout"
    assert "has accepted it, and is waiting for a person" in waited.messages[0].why


@pytest.mark.parametrize("mail", ["now", "from a person", "in a room"])
def test_urgent_mail_interrupts_one_wait(fleet, alice, task, person, pool, mail):
    carol = fleet.agent("carol")
    alice.room_join("ops"), person.room_join("ops")
    waiting = pool.submit(alice.wait, [task], timeout=30)
    fleet.await_waits()
    if mail == "now":
        carol.send("alice", "STOP", priority="now")
    else:
        person.send("#ops" if mail == "in a room" else "alice", "@alice STOP")
    assert (waiting.result().outcome, waiting.result().interruption.body[-4:]) == ("interrupted", "STOP")
    assert outcome(alice, task) == "timeout"


def test_an_urgent_answer_does_not_interrupt_the_wait_for_the_rest(alice, bob, task):
    urgent = alice.send("bob", "And this", task=True, priority="now").id
    bob.reply(urgent, "Done", move="result")
    assert alice.wait([urgent, task], timeout=0.01).outcome == "timeout"


def test_a_persons_backlog_interrupts_nothing(fleet, bob, person):
    person.whoami()
    bob.send("@me", "Yesterday's news", priority="now")
    fleet.advance(120, sweep=False)
    task = person.send("bob", "Migrate it", task=True).id
    assert outcome(person, task) == "timeout"
    bob.send("@me", "Look at this", priority="now")
    assert outcome(person, task) == "interrupted"


def test_no_mail_ends_a_scripts_wait_so_the_other_side_gives_way(fleet, bob, pool):
    script = fleet.host("a").client(script="nightly", workspace="app")
    task = script.send("bob", "Migrate it", task=True).id
    bob.reply(task, "Which table?", priority="now")
    counter = bob.send("nightly", "Tell me", task=True).id
    waiting = pool.submit(script.wait, [task], timeout=30)
    assert bob.wait([counter], timeout=30).question.id == task
    bob.reply(task, "Done", move="result")
    assert waiting.result().succeeded


def test_if_one_waits_again_without_answering_the_other_gives_way(alice, bob, task, pool):
    counter = bob.send("alice", "Which table?", task=True).id
    bobs = pool.submit(bob.wait, [counter], timeout=30)
    assert alice.wait([task], timeout=30).outcome == "question"
    alices = pool.submit(alice.wait, [task], timeout=30)
    assert bobs.result().question.id == task
    bob.reply(task, "Done", move="result")
    assert alices.result().succeeded


@pytest.mark.parametrize("how", ["is not running", "is unreachable"])
def test_a_wait_ends_once_the_owner_has_been_gone_for_20_seconds(fleet, alice, bob, task, how):
    bob.exit() if how == "is not running" else bob.host.stop()
    until(lambda: how in alice.wait([task], timeout=0).messages[0].why, "the coordinator to know")
    assert outcome(alice, task) == "timeout"
    fleet.advance(19, sweep=False)
    assert alice.wait([task], timeout=30).outcome == "owner_gone"
    assert outcome(alice, task, await_recipient=300) == "timeout"
    assert alice.status(task).task.state == "open"


def test_a_silent_host_is_gone_20_seconds_after_its_heartbeat_is_overdue(fleet, alice, bob, task, monkeypatch):
    async def lost(*_):
        pass

    bob.host.beat()
    monkeypatch.setattr(bob.host.parts.heartbeat, "beat", lost)
    fleet.advance(35, sweep=False)
    assert "unreachable" not in alice.wait([task], timeout=0).messages[0].why
    fleet.advance(25, sweep=False)
    assert outcome(alice, task) == "owner_gone"


def test_an_exit_during_a_wait_starts_its_count(fleet, alice, bob, task, pool, monkeypatch):
    monkeypatch.setattr("roger_contract.limits.GONE_SECONDS", 0.1)
    waiting = pool.submit(alice.wait, [task], timeout=30)
    fleet.await_waits()
    bob.exit()
    assert waiting.result().outcome == "owner_gone"


def test_an_owner_that_is_back_in_time_or_a_person_is_not_gone(fleet, alice, bob, task):
    asked = alice.send("@me", "May I?", task=True).id
    bob.host.stop()
    bob.host.start()
    fleet.advance(3600, sweep=False)
    assert (outcome(alice, task), outcome(alice, asked)) == ("timeout", "timeout")


def test_a_wait_for_any_goes_on_while_one_owner_is_there(fleet, alice, bob, task):
    fleet.agent("carol")
    other = alice.send("carol", "You too", task=True).id
    bob.exit()
    fleet.advance(30, sweep=False)
    assert [alice.wait([task, other], any=one, timeout=0.01).outcome for one in (True, False)] == [
        "timeout",
        "owner_gone",
    ]


def test_a_send_to_an_agent_that_is_gone_says_so(fleet, alice, bob):
    assert alice.send("bob", "Hello").cautions is alice.send("@me", "Hello").cautions is None
    question = bob.send("alice", "Which table?").id
    bob.exit()
    for sent in (alice.send("bob", "Hello?"), alice.send("bob", "Do it", task=True), alice.reply(question, "users")):
        assert (sent.state, [(c.code, c.to) for c in sent.cautions]) == ("accepted", [("recipient_gone", bob.at)])


@pytest.mark.parametrize("cause", ["interrupted", "question", "a cycle"])
def test_a_wait_for_a_claim_ends_on_what_needs_the_waiter(fleet, alice, bob, person, pool, cause):
    bob.claim(["deploy"])
    earlier = bob.send("alice", "STOP", task=True).id
    alice.reply(earlier, move="ack")
    waiting = pool.submit(alice.claim, ["deploy"], wait=30)
    fleet.await_blocked("claims")
    if cause == "interrupted":
        person.send("alice", "STOP")
    elif cause == "question":
        bob.send("alice", "STOP", task=True)
    else:
        pool.submit(bob.wait, [earlier], timeout=30)
    error = waiting.exception()
    assert (error.code, error.details["outcome"]) == ("claim_conflict", "question" if cause == "a cycle" else cause)
    assert (error.details.get("question") or error.details["interruption"])["body"] == "STOP"
    with refused("claim_conflict") as again:
        alice.claim(["deploy"], wait=0.01)
    assert "outcome" not in again.value.details
    alice.reply(earlier, "Done", move="result")
