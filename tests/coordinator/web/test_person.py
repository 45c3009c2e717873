"""What a person can do from the board, as its page asks for it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from roger_coordinator.web import traffic
from tests.coordinator.web import scenes
from tests.rig.waiting import until
from tests.support.failures import refused


def test_a_task_is_read_by_opening_it_and_its_answer_ends_the_wait(visitor, person, alice):
    task = alice.send("@me", "Which database?", task=True)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(alice.wait, [task.id])
        assert [need["messageId"] for need in visitor.overview()["own"]["needs"]] == [task.id]
        visitor.ask("mark_read", ids=[task.id])
        status = person.status(task.id)  # the sender's connection is taken by its wait
        assert (status.state, status.task.state) == ("delivered", "open")
        visitor.ask("reply", re=task.id, body="Postgres", move="result")
        assert waiting.result().messages[0].answer.body == "Postgres"
    assert visitor.overview()["own"]["needs"] == []
    until(lambda: person.verify().count == 0, "the person's host to let go of it")


def test_opening_the_mail_of_others_reads_none_of_it(fleet, visitor, alice):
    unread = alice.send(fleet.agent("tokens", transcript=None).at, "for an agent")
    visitor.ask("mark_read", ids=[unread.id])
    assert alice.status(unread.id).state in ("accepted", "received")


def test_a_board_in_sight_keeps_its_person_live_and_not_their_host(fleet, visitor, bob):
    def presence():
        return fleet.sql("SELECT presence FROM session_states WHERE kind = 'person'")[0][0]

    fleet.host("a").stop()
    fleet.advance(120, sweep=False)
    with visitor.changes(hidden=True) as changes:
        assert ("sessions" in next(changes), presence()) == (False, "unreachable")
    with visitor.changes() as changes:
        hosts = {host["name"]: host["live"] for host in next(changes)["lists"]["hosts"]}
        assert (presence(), hosts) == ("live", {"a": False, "b": True})
        fleet.advance(120, sweep=False)
        until(lambda: presence() == "live", "the open board to renew it")


def test_sessions_that_have_ended_keep_their_names_and_lead_to_their_successors(fleet, visitor, alice):
    brief = fleet.agent("brief", ephemeral=True)
    asked, left = alice.send("@me", "Which table?"), brief.send("@me", "Bye")
    brief.leave()
    successor = scenes.cleared(fleet, alice)
    until(lambda: visitor.ask("conversation", id=left.id)["former"], "the session to end")
    assert visitor.ask("conversation", id=left.id)["former"] == [{"id": brief.id, "name": "brief@app"}]
    former = {"id": alice.id, "name": "alice@app", "successor": successor.id}
    assert visitor.ask("conversation", id=asked.id)["former"] == [former]
    assert [line["senderName"] for line in visitor.overview()["lists"]["messages"][-2:]] == ["brief@app", "alice@app"]
    visitor.ask("reply", re=asked.id, body="users")
    until(lambda: "users" in [m.body for m in successor.mailbox()], "the answer")


@pytest.mark.policy(sends_per_minute=1000)
def test_a_long_thread_comes_in_pages_that_keep_its_task_and_what_was_opened(visitor, alice):
    task = visitor.ask("send", to="alice", body="Count", task=True)["id"]
    replies = [visitor.ask("reply", re=task, body=f"step {n}")["id"] for n in range(traffic.PAGE + 2)]
    latest = visitor.ask("conversation", id=replies[0])
    assert [m["id"] for m in latest["thread"]] == [task, replies[0], *replies[2:]]
    assert (latest["task"]["id"], latest["task"]["owner"]) == (task, alice.at)
    earlier = visitor.ask("conversation", id=task, before=latest["earlier"])
    assert ([m["id"] for m in earlier["thread"]], earlier["earlier"]) == ([task, *replies[:2]], None)


@pytest.mark.policy(pair_events=2)
def test_one_held_pair_is_released_and_the_sessions_other_stays_held(fleet, visitor, person, alice, bob):
    carol = fleet.agent("carol")
    with_bob, with_carol = scenes.held_exchange(alice, bob), scenes.held_exchange(alice, carol)
    for miss in ({"guard": "loop"}, {"room": "#dev"}):
        assert visitor.ask("guard_release", who="alice", other="bob", **miss)["lifted"] == []
    with refused("validation_failed", "one pair in a room"):
        person.guard_release("alice", room="dev")
    visitor.ask("guard_release", who="alice@app", other="bob@app", guard="pair")
    assert [alice.status(sent.id).state == "held" for sent in (with_bob, with_carol)] == [False, True]
    [advice] = [need.advice for need in person.check().attention if need.kind == "held"]
    assert "--other" in advice and fleet.host("a").roger(*advice.split()[1:], "--person").returncode == 0
    assert alice.status(with_carol.id).state != "held"


def test_a_host_whose_restored_credential_awaits_confirmation_is_shown_as_such(fleet, visitor, bob):
    fleet.host("b").stop()
    scenes.unconfirm(fleet, "b")
    hosts = visitor.overview()["lists"]["hosts"]
    assert [(host["unconfirmed"], host["revoked"]) for host in hosts] == [(False, False), (True, False)]
