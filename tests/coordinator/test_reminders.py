"""An owner that ends its turn with a task open is reminded once, and then its sender hears."""

import pytest

from roger_contract.limits import HOUR, MINUTE
from tests.coordinator.mail import notices
from tests.rig.waiting import until


@pytest.fixture
def task(alice, bob):
    bob.activity("working")
    sent = alice.send("bob", "Fix the parser", task=True)
    bob.take()
    return sent


def test_a_silent_owner_is_reminded_at_once_and_then_its_sender_hears(fleet, alice, bob, task):
    bob.activity("idle")
    assert task.id[-8:] in bob.receive(moment="idle", wait=15).text  # by the timers, and not the periodic round
    bob.activity("working"), bob.take()
    fleet.advance(5 * MINUTE)
    assert notices(alice) == []
    bob.activity("idle")
    fleet.advance(40)
    [told] = alice.mailbox()
    assert (told.priority, told.data) == ("now", {"notice": "stall", "ids": [task.id]})
    fleet.advance(HOUR)
    assert (notices(alice), notices(bob)) == (["stall"], ["reminder"])


@pytest.mark.parametrize("move", ["result", "progress"])
def test_an_answer_to_the_reminder_spares_the_sender_a_notice(fleet, alice, bob, task, move):
    bob.activity("idle")
    fleet.advance(3)
    bob.reply(task.id, "42", move=move)
    fleet.advance(5 * MINUTE)
    assert (notices(alice), notices(bob)) == ([], ["reminder"])
    fleet.advance(6 * MINUTE)
    assert (notices(alice), notices(bob)) == ([] if move == "result" else ["stall"], ["reminder"])


def test_an_ack_does_not_put_off_the_reminder(fleet, bob, task):
    bob.reply(task.id, "On it", move="ack"), bob.activity("idle")
    fleet.advance(3)
    assert notices(bob) == ["reminder"]


def test_an_owner_that_has_reported_progress_gets_ten_idle_minutes(fleet, alice, bob, task):
    bob.reply(task.id, "the build is running", move="progress"), bob.activity("idle")
    fleet.advance(9 * MINUTE)
    assert notices(bob) == []
    fleet.advance(MINUTE + 1)
    assert (notices(alice), notices(bob)) == ([], ["reminder"])
    fleet.advance(40)
    assert notices(alice) == ["stall"]


def test_an_owner_is_left_alone_until_its_question_is_answered(fleet, alice, bob, task):
    question = bob.reply(task.id, "Which parser?")
    bob.activity("idle")
    fleet.advance(HOUR)
    assert notices(bob) == []
    bob.activity("working"), alice.reply(question.id, "The new one"), bob.take(), bob.host.beat()
    bob.activity("idle")
    fleet.advance(11 * MINUTE)
    assert notices(bob) == ["reminder"]


def test_an_owner_is_left_alone_while_it_waits_for_a_task_of_its_own(fleet, bob, task):
    carol = fleet.agent("carol", activity="working")
    part = bob.send("carol", "a part of it", task=True)
    bob.activity("idle")
    fleet.advance(HOUR)
    assert notices(bob) == []
    carol.reply(part.id, "done", move="result"), bob.take()
    fleet.advance(3)
    assert notices(bob) == ["reminder"]


@pytest.mark.parametrize("priority", ["normal", "quiet"])
def test_nobody_is_reminded_of_what_it_has_not_seen(fleet, alice, bob, priority):
    bob.activity("idle"), alice.send("bob", "x", task=True, priority=priority)
    fleet.advance(MINUTE)
    assert notices(bob) == []


def test_several_tasks_cost_one_wake_and_a_scripts_user_hears_too(fleet, bob):
    script = fleet.host("a").client(script="ci", workspace="app")
    bob.activity("working")
    tasks = [script.send("bob", "x", task=True).id for _ in range(2)]
    bob.take(2), bob.activity("idle")
    fleet.advance(3), fleet.advance(40)
    assert [sorted(m.data["ids"]) for m in bob.mailbox() if m.type == "notice"] == [sorted(tasks)]
    assert notices(fleet.host("a").client(person=True)) == ["stall"] * 2


def test_a_cancellation_reaches_a_busy_owner_that_has_not_acknowledged(alice, bob, task):
    alice.cancel(task.id)
    assert '"move":"cancel"' in until(lambda: bob.receive(moment="busy").text, "the cancellation")


def test_a_cancellation_that_raced_with_its_task_reaches_a_busy_owner(alice, bob):
    sent = alice.send("bob", "x", task=True)
    bob.expect()
    shown = bob.receive().text
    alice.cancel(sent.id)
    bob.save(shown)
    assert "task_cancelled" in until(lambda: bob.receive(moment="busy").text, "the notice")
