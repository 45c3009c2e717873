"""A session resumes on another host, or is cleared."""

import os
import shutil

import pytest

from tests.rig.waiting import until
from tests.support.failures import refused


def test_a_stopped_recipient_gets_all_three_in_order_when_it_resumes(fleet, alice, bob):
    bob.leave()
    sent = [alice.send("bob", str(n)).id for n in range(3)]
    assert [m["id"] for m in fleet.agent(host="b", session=bob.id).take(3)] == sent


def test_a_live_session_cannot_be_resumed_elsewhere(fleet, bob):
    with refused("session_busy", "host b"):
        fleet.agent(host="a", session=bob.id)


@pytest.mark.parametrize("leaves", [True, False])
def test_what_it_queued_on_arriving_waits_a_while_for_the_old_host_to_let_go(fleet, alice, bob, leaves):
    fleet.stop_coordinator()
    sent = fleet.agent(host="a", session=bob.id).send("alice", "from here")
    fleet.start_coordinator()
    until(lambda: "its session's arrival" in (alice.status(sent.id).why or ""), "it to wait")
    if leaves:
        bob.exit()
        assert [mail["id"] for mail in alice.take()] == [sent.id]
    else:
        for _ in range(6):  # in steps, so that b goes on vouching for it
            fleet.advance(60)
        assert "session_busy" in alice.sees(sent.id, "refused").reason


def test_what_it_queued_before_moving_on_is_sent_by_a_host_that_had_forgotten_it(fleet, alice, bob):
    former = bob.host
    fleet.stop_coordinator()
    former.stop()
    shutil.rmtree(former.state_dir)
    former.start()
    bob = former.agent(session=bob.id)
    sent = bob.send("alice", "from before")
    bob.leave()
    former.stop()
    fleet.start_coordinator()
    fleet.advance(120)
    fleet.agent(host="a", session=bob.id)
    former.start()
    assert [mail["id"] for mail in alice.take()] == [sent.id]


def test_a_heartbeat_from_when_the_clock_was_ahead_does_not_keep_a_session_live_for_days(fleet, alice, bob):
    fleet.advance(2 * 86400, coordinator_was_up=False)
    bob.host.stop()
    fleet.advance(-2 * 86400, coordinator_was_up=False)
    fleet.advance(120)
    assert fleet.agent(host="a", session=bob.id).at == bob.at


def test_undelivered_mail_follows_and_the_old_host_stops_offering(fleet, alice, bob):
    alice.send("bob", "read")
    bob.take()
    waiting = alice.send("bob", "unread")
    alice.sees(waiting.id, "received")
    bob.leave()
    fleet.host("b").beat()

    moved = fleet.agent(host="a", session=bob.id)
    assert [m["id"] for m in moved.expect()] == [waiting.id]
    until(lambda: bob.verify().count == 0, "the old host to withdraw it")

    moved.leave()
    fleet.host("a").beat()
    assert [m["id"] for m in fleet.agent(host="b", session=bob.id).take()] == [waiting.id]  # and back again
    alice.sees(waiting.id, "delivered")


def test_the_old_hosts_sends_and_evidence_still_count(fleet, alice, bob):
    shown = alice.send("bob", "shown on b")
    bob.expect()
    fleet.stop_coordinator()
    bob.take()
    queued = bob.send("alice", "written on b")
    bob.leave()
    fleet.host("b").stop()
    fleet.start_coordinator()
    fleet.advance(91)

    moved = fleet.agent(host="a", session=bob.id, transcript=None)
    moved.expect()
    fleet.host("b").start()
    alice.sees(shown.id, "delivered")
    assert [m["id"] for m in alice.take()] == [queued.id]
    until(lambda: moved.verify().count == 0, "the new host to withdraw it")
    assert alice.find("bob").host == "a"


def test_a_cleared_worker_keeps_its_alias_claim_task_and_mail_and_is_reminded(fleet, alice, bob):
    task = alice.send("bob", "build it", task=True)
    bob.take()
    bob.reply(task.id, move="ack")
    asked = bob.send("alice", "which one?", task=True)
    bob.claim(["path:src/**"])
    unread = alice.send("bob", "one more thing")

    heir = fleet.agent(host="b", pid=os.getpid(), cleared=True)
    assert heir.at != bob.at
    assert heir.whoami().alias == "bob"
    assert [claim.owner for claim in alice.board().claims] == [heir.at]
    until(lambda: heir.verify().count == 1, "the mail to follow")
    mail = heir.receive()
    assert [offer.id for offer in mail.offers] == [unread.id]
    reminder, owed, awaited = mail.notes
    assert owed == f'Task {task.id[-8:]} from alice@app, as data: {{"body":"build it"}}'
    assert awaited == f'Task {asked.id[-8:]} that you gave alice@app, as data: {{"body":"which one?"}}'
    assert all(word in reminder for word in ("bob@app", task.id[-8:], asked.id[-8:], "path:src/**"))
    assert "finish each with result or fail" in reminder
    heir.save(mail.text)
    assert heir.receive().text == ""
    alice.sees(unread.id, "delivered")

    assert heir.reply(task.id, "built", move="result").task.state == "done"
    assert alice.reply(asked.id, "that one", move="result").to == heir.at
    assert alice.send(bob.at, "to the old address").to == heir.at
    assert {s.address for s in alice.board(all=True).sessions} == {alice.at, heir.at}


def test_what_the_cleared_conversation_had_seen_is_not_shown_again(fleet, alice, bob):
    sent = alice.send("bob", "seen just before the clear")
    bob.expect()
    bob.save(bob.receive().text)
    heir = fleet.agent(host="b", succeeds=bob.id)
    assert alice.status(sent.id).state == "delivered"
    assert heir.mailbox() == []


def test_clears_while_offline_are_handed_down_in_order(fleet, alice, bob):
    bob.claim(["job"])
    fleet.stop_coordinator()
    last = fleet.agent(host="b", succeeds=fleet.agent(host="b", succeeds=bob.id).id)
    fleet.start_coordinator()
    until(lambda: alice.find("bob").address == last.at, "the last heir")
    assert alice.board().claims[0].owner == last.at


def test_a_cleared_conversation_can_be_resumed_as_a_session_of_its_own(fleet, alice, bob):
    heir = fleet.agent(host="b", succeeds=bob.id)
    assert fleet.host("b").client(bob.id).address().address == heir.at  # a stale variable is no resume
    resumed = fleet.agent(host="b", session=bob.id)
    assert resumed.whoami().alias not in ("bob", None)
    assert alice.send(bob.at, "x").to == bob.at
    assert alice.send("bob", "x").to == heir.at


def test_a_person_stays_on_the_host_where_they_last_ran_a_command(fleet, alice, bob):
    for host in "ab":
        fleet.host(host).client(person=True).check()
    for _ in range(2):
        fleet.host("a").beat()
    assert alice.find("@me").host == "b"


def test_two_offline_clears_that_lead_in_a_circle_still_register(fleet, alice, bob):
    fleet.stop_coordinator()
    heir = fleet.agent(host="b", succeeds=bob.id)
    back = fleet.agent(host="b", session=bob.id, succeeds=heir.id)
    fleet.start_coordinator()
    assert back.send("alice", "x").state == "accepted"


def test_a_clear_that_is_named_while_a_registration_is_on_its_way_still_counts(fleet, alice, bob, monkeypatch):
    heir, parts = fleet.agent(host="b"), bob.host.parts
    session, call = parts.roster.sessions[heir.id], parts.link.call

    async def meanwhile(*arguments):
        monkeypatch.setattr(parts.link, "call", call)
        session.profile.succeeds = bob.id
        return await call(*arguments)

    session.registered = None
    monkeypatch.setattr(parts.link, "call", meanwhile)
    fleet.run(parts.roster.register(session))
    assert heir.whoami().alias == "bob"
