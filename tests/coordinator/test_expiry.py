"""What time takes from a session that is away, what it is told, and what it gets back."""

import pytest

from roger_contract.limits import DAY, HOUR
from tests.rig.waiting import until
from tests.support.failures import refused


def notices_about(agent, kind):
    return [m for m in agent.mailbox() if m.type == "notice" and m.data["notice"] == kind]


def test_a_laptop_that_was_shut_for_15_days_gets_back_all_that_it_can(fleet, alice, bob):
    bob.identity(alias="builder")
    bob.room_join("dev")
    [claim] = bob.claim(["release"], ttl=30 * DAY).claims
    bob.claim(["brief"], ttl=10 * DAY)
    early, late = (bob.send("alice", body, task=True) for body in ("early", "late"))
    owed = alice.send("builder", "owed", task=True)
    bob.take(), alice.take(2)
    bob.host.stop()
    unread = alice.send("builder", "unread")
    alice.reply(early.id, "before the expiry", move="result")
    fleet.advance(8 * DAY)
    assert [s.alias for s in alice.board(all=True).sessions] == ["alice"]
    with refused("recipient_ended"):
        alice.send("builder", "anybody there?")
    alice.reply(late.id, "after the expiry", move="result")
    fleet.advance(7 * DAY)
    with refused("claim_conflict"):
        alice.claim(["release"])

    bob.host.start()
    agenda = bob.check()
    assert (bob.whoami().alias, agenda.rooms) == ("builder", ["#dev"])
    assert [(c.key, c.fence, c.expires_at) for c in agenda.claims] == [("release", claim.fence, claim.expires_at)]
    until(lambda: unread.id not in [offer.id for offer in bob.receive().offers], "the recall")
    told, *answers = bob.take(3)
    assert [answer["body"] for answer in answers] == ["before the expiry", "after the expiry"]
    assert (told["data"]["ids"], '"brief"' in told["body"]) == ([owed.id, unread.id], True)
    for answer in answers:
        alice.sees(answer["id"], "delivered")


def test_an_alias_that_was_given_away_stays_so_and_its_former_holder_is_told(fleet, alice, bob):
    bob.host.stop()
    fleet.advance(8 * DAY)
    other = fleet.agent("bob", host="a")
    bob.host.start()
    assert (other.whoami().alias, bob.whoami().alias != "bob") == ("bob", True)
    assert "another session: bob" in notices_about(bob, "registration_expired")[0].body


def test_a_notice_that_was_waiting_is_delivered_when_it_comes_back(fleet, alice, bob):
    bob.send("alice", "by noon", task=True, deadline=HOUR)
    bob.host.stop()
    fleet.advance(2 * HOUR), fleet.advance(8 * DAY)
    bob.host.start()
    bob.check()
    assert [notice.state != "expired" for notice in notices_about(bob, "deadline")] == [True]


def test_a_session_is_told_of_its_expiry_even_once_its_row_is_gone(fleet, alice, bob):
    bob.room_join("dev")
    bob.host.stop()
    fleet.advance(8 * DAY), fleet.advance(91 * DAY)
    assert fleet.sql("SELECT FROM sessions WHERE id = $1", bob.id) == []
    bob.host.start()
    assert (bob.check().rooms, len(notices_about(bob, "registration_expired"))) == (["#dev"], 1)


def test_a_conversation_that_is_cleared_on_waking_passes_on_what_it_had(fleet, alice, bob):
    bob.room_join("dev")
    bob.leave()
    fleet.advance(8 * DAY)
    heir = fleet.agent(host="b", succeeds=bob.id)
    assert (heir.whoami().alias, heir.check().rooms) == ("bob", ["#dev"])


def test_an_http_client_is_told_to_register_again(fleet, alice, bob):
    bob.host.stop()
    fleet.advance(8 * DAY)
    assert bob.host.http(bob.id).post("/check", json={}).json()["error"]["code"] == "unknown_session"


@pytest.mark.parametrize("withdrawn", [False, True])
def test_late_evidence_counts_and_a_late_result_arrives(fleet, alice, bob, withdrawn):
    task = alice.send("bob", "port it", task=True)
    bob.expect()
    fleet.stop_coordinator()
    bob.take()
    result = bob.reply(task.id, "ported", move="result")
    bob.host.stop()
    fleet.start_coordinator()
    if withdrawn:
        alice.cancel(task.id)
    fleet.advance(8 * DAY)
    assert alice.status(task.id).task.state == "cancelled"

    bob.host.start()
    alice.sees(task.id, "delivered")
    [arrived] = until(lambda: [m for m in alice.mailbox() if m.id == result.id], "the result")
    expected = ("cancelled", "quiet") if withdrawn else ("done", "normal")
    assert (alice.status(task.id).task.state, arrived.priority) == expected


def test_a_named_script_never_expires(fleet, alice):
    weekly = fleet.host("a").client(script="weekly", workspace="app")
    weekly.room_join("dev")
    answer = alice.reply(weekly.send("alice", "report?").id, "all well")
    for days in (1, 8, 400):
        fleet.advance(days * DAY)
    assert weekly.check().rooms == ["#dev"]
    assert [lease.id for lease in weekly.fetch().messages] == [answer.id]


def test_a_former_address_forwards_for_as_long_as_its_successor_is_there(fleet, alice, bob):
    heir = fleet.agent(host="b", succeeds=bob.id)
    for days in (8, 200):
        fleet.advance(days * DAY)
    assert alice.send(bob.at, "x").to == heir.at
    assert fleet.host("b").client(bob.id).address().address == heir.at  # as a stale variable would name it


@pytest.mark.parametrize("ttl", [None, HOUR])
def test_an_agent_is_told_of_a_claim_that_ran_out_and_not_of_one_that_it_released(fleet, alice, bob, ttl):
    bob.claim(["kept", "released"], ttl=ttl)
    bob.release(["released"])
    bob.host.stop()
    fleet.advance(2 * HOUR, sweep=False)
    alice.claim(["kept"])
    fleet.advance(1)
    bob.host.start()
    [notice] = notices_about(bob, "claim_expired")
    assert (notice.priority, '"kept"' in notice.body, "released" in notice.body) == ("quiet", True, False)


def test_a_task_is_kept_while_its_result_is_unread(fleet, alice, bob):
    task = alice.send("bob", "x", task=True)
    bob.take()
    bob.reply(task.id, "done", move="result")
    fleet.advance(100 * DAY)
    assert alice.status(task.id).task.state == "done"
