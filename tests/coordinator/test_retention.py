import pytest

from roger_contract.limits import DAY, HOUR
from roger_coordinator.upkeep import retention
from tests.support.failures import refused


def kept(fleet):
    return {row[0] for row in fleet.sql("SELECT id::text FROM messages")}


def test_a_message_is_dropped_90_days_after_it_settles_and_remembered_for_a_month_more(fleet, alice, bob):
    sent = alice.send("bob", "x", key="k")
    fleet.advance(20 * DAY)
    assert bob.take()[0]["id"] == sent.id  # never while its recipient needs it
    fleet.advance(90 * DAY - HOUR)
    assert kept(fleet) == {sent.id}
    fleet.advance(2 * HOUR)
    assert kept(fleet) == set()
    assert fleet.sql("SELECT FROM deliveries") == []

    assert alice.status(sent.id).state == "delivered"
    retry = alice.send("bob", "x", key="k")
    assert (retry.id, retry.state) == (sent.id, "delivered")
    with refused("not_found", "not kept"):
        bob.read(sent.id)
    fleet.advance(31 * DAY)
    with refused("not_found"):
        alice.status(sent.id)


def test_an_open_task_keeps_its_whole_thread(fleet, alice, bob):
    question = alice.send("bob", "q")
    task = bob.reply(question.id, "first do this", task=True)
    alice.take(), bob.take()
    fleet.advance(100 * DAY)
    assert kept(fleet) == {question.id, task.id}
    result = alice.reply(task.id, "done", move="result")
    fleet.advance(2 * HOUR)
    assert kept(fleet) == {task.id, result.id}


def test_an_expired_registration_loses_its_alias_and_mail_and_senders_are_told(fleet, alice, bob):
    bob.claim(["k"], ttl=30 * DAY)
    task = alice.send("bob", "owed", task=True)
    bob.take()
    unread = alice.send("bob", "unread")
    fleet.host("b").stop()
    fleet.advance(7 * DAY - HOUR)
    assert [(s.alias, s.live) for s in alice.board(all=True).sessions] == [("alice", True), ("bob", False)]

    fleet.advance(2 * HOUR)
    board = alice.board(all=True)
    assert ([s.alias for s in board.sessions], [c.key for c in board.claims]) == (["alice"], ["k"])
    assert (alice.status(unread.id).state, alice.status(task.id).task.state) == ("expired", "cancelled")
    told = {m.data["notice"]: m.data["ids"] for m in alice.mailbox()}
    assert told == {"stall": [task.id], "expired": [unread.id], "task_abandoned": [task.id]}

    fleet.host("b").start()  # it comes back, and is registered anew
    assert bob.whoami().alias == "bob"
    fresh = alice.send("bob", "welcome back")
    assert [m["id"] for m in bob.take(2) if m.get("type") != "notice"] == [fresh.id]


def test_a_notice_that_expires_causes_no_other(fleet, alice, bob):
    alice.send("bob", "x", expires_in=60)
    fleet.advance(61)
    assert len(kept(fleet)) == 2
    fleet.host("a").stop()
    fleet.advance(8 * DAY, sweep=False)
    fleet.transact(retention.expire_sessions)
    assert len(kept(fleet)) == 2


def test_time_that_the_coordinator_was_down_expires_nobody(fleet, alice, bob):
    bob.claim(["k"])
    sent = alice.send("bob", "x", task=True)
    fleet.host("b").stop()
    fleet.advance(30 * DAY, coordinator_was_up=False)
    assert [claim.key for claim in alice.board().claims] == ["k"]
    assert alice.status(sent.id).state in ("accepted", "received")
    assert alice.mailbox() == []


def test_a_person_never_expires(fleet, alice):
    sent = alice.send("@me", "after your holiday")
    fleet.advance(60 * DAY)
    assert fleet.host("a").client(person=True).read(sent.id).body == "after your holiday"


@pytest.mark.policy(sends_per_minute=100)
def test_clean_up_goes_in_small_batches(fleet, alice, bob, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 4)
    for number in range(10):
        alice.send("bob", str(number))
    bob.take(10)
    fleet.advance(91 * DAY, sweep=False)
    assert [fleet.transact(retention.drop_messages) for _ in range(4)] == [4, 4, 2, 0]


def test_numbers_go_on_after_a_registration_has_expired(fleet, alice):
    nameless = fleet.host("a").client(workspace="app")
    nameless.whoami()
    sent = [alice.send("script", "old").id for _ in range(2)]
    fleet.advance(100), fleet.advance(8 * DAY)
    nameless.check()  # it is told, and that takes a number too
    sent.append(alice.send("script", "new").id)
    assert [alice.status(message_id).deliveries[0].seq for message_id in sent] == [1, 2, 4]


def test_a_step_that_keeps_failing_stops_neither_the_others_nor_the_coordinator(fleet, alice, bob):
    fleet.sql("ALTER TABLE deliveries ADD CONSTRAINT broken CHECK (state <> 'expired')")
    stuck = alice.send("bob", "x", expires_in=0.01)
    alice.send("bob", "y", deadline=0.02)
    assert alice.take()[0]["data"]["notice"] == "deadline"
    fleet.sql("ALTER TABLE deliveries DROP CONSTRAINT broken")
    alice.sees(stuck.id, "expired")
