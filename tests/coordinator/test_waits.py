from concurrent.futures import as_completed

import pytest


def test_a_wait_for_a_message_ends_at_delivery(fleet, pool, alice, bob):
    sent = alice.send("bob", "x")
    assert alice.wait([sent.id], timeout=0.05).outcome == "timeout"
    waiting = pool.submit(alice.wait, [sent.id])
    fleet.await_blocked(f"session:{alice.id}")
    bob.take()
    assert (waiting.result().outcome, waiting.result().messages[0].state) == ("finished", "delivered")


def test_a_wait_for_tasks_ends_with_any_or_all_answers(fleet, alice, bob, pool):
    one, two = (alice.send("bob", body, task=True).id for body in "12")
    bob.take(2)
    bob.reply(one, move="ack")
    assert alice.wait([one], until="delivered").outcome == "finished"
    for_all = pool.submit(fleet.host("a").client(alice.id).wait, [one, two])
    for_any = pool.submit(alice.wait, [one, two], any=True)
    fleet.await_waits(2)

    bob.reply(two, "no", move="nack")
    assert [m.answer and m.answer.body for m in for_any.result().messages] == [None, "no"]
    assert not for_all.done()
    bob.reply(one, "yes", move="result")
    assert [m.task.state for m in for_all.result().messages] == ["done", "declined"]
    fleet.await_waits(0)


def test_a_wait_ends_when_its_message_can_no_longer_arrive(alice, bob):
    sent = alice.send("bob", "x", task=True, expires_in=0.05)
    assert alice.wait([sent.id]).messages[0].state == "expired"


@pytest.mark.parametrize("acked", [False, True])
def test_of_two_that_wait_for_each_other_one_returns_with_the_question(fleet, alice, bob, pool, acked):
    first, second = alice.send("bob", "A?", task=True), bob.send("alice", "B?", task=True)
    if acked:
        bob.reply(first.id, move="ack"), alice.reply(second.id, move="ack")
    alices, bobs = pool.submit(alice.wait, [first.id]), pool.submit(bob.wait, [second.id])
    assert (alices.result().outcome, alices.result().question.body) == ("question", "B?")
    alice.reply(second.id, "B!", move="result")
    assert bobs.result().messages[0].answer.body == "B!"


def test_a_ring_of_three_does_not_deadlock(fleet, pool):
    ring = [fleet.agent(name) for name in "abc"]
    tasks = [agent.send(to, f"to {to}", task=True) for agent, to in zip(ring, "bca", strict=True)]
    waits = [pool.submit(agent.wait, [task.id]) for agent, task in zip(ring, tasks, strict=True)]
    assert next(as_completed(waits)) is waits[0]
    assert waits[0].result().question.id == tasks[2].id
    ring[0].reply(tasks[2].id, "x", move="result")
    waits[2].result()
    ring[2].reply(tasks[1].id, "x", move="result")
    assert waits[1].result().outcome == "finished"


def test_a_wait_outlasts_the_coordinator_and_covers_queued_mail(fleet, alice, bob, pool):
    fleet.stop_coordinator()
    sent = alice.send("bob", "x", task=True)
    assert alice.wait([sent.id], timeout=0.05).messages[0].state == "queued"
    waiting = pool.submit(alice.wait, [sent.id])
    fleet.start_coordinator()
    fleet.await_waits(1)
    fleet.stop_coordinator()
    fleet.start_coordinator()
    bob.reply(sent.id, "done", move="result")
    assert waiting.result().messages[0].answer.body == "done"


@pytest.mark.parametrize("task", [False, True])
def test_waits_for_delivery_do_not_deadlock_either(alice, bob, pool, task):
    first = alice.send("bob", "do it", task=task)
    question = bob.send("alice", "which branch?")
    alices, bobs = pool.submit(alice.wait, [first.id]), pool.submit(bob.wait, [question.id])
    assert alices.result().question.id == question.id
    alice.save(alices.result().question.envelope)
    assert bobs.result().outcome == "finished"
