from datetime import datetime, timedelta

import pytest

from roger_coordinator.web import traffic
from tests.coordinator.mail import dead_letter
from tests.support.failures import error_of


def test_the_browser_acts_as_the_person_wherever_they_have_moved(fleet, visitor, alice):
    fleet.host("c", user="operator").client(person=True).whoami()
    sent = visitor.ask("send", to="alice", body="hello", key="once")
    assert visitor.ask("send", to="alice", body="hello", key="once")["id"] == sent["id"]
    visitor.ask("ping", to=alice.at)
    visitor.ask("rank", rank=1, who=alice.at)
    assert [(m["from"], m["fromKind"]) for m in alice.take(2)] == [("fleet:user.operator", "person")] * 2
    assert alice.whoami().rank == 1
    alice.sees(sent["id"], "delivered")
    reply = alice.reply(sent["id"], "hello to you")
    timeline = visitor.ask("conversation", id=sent["id"][-8:])
    assert (timeline["thread"][0]["body"], timeline["status"]["evidence"]) == ("hello", "transcript")
    assert [line["id"] for line in timeline["thread"]] == [sent["id"], reply.id]


def test_mail_that_waited_in_an_outbox_was_accepted_later_than_it_was_sent(fleet, visitor, alice):
    item = {"session": alice.id, "queuedFor": 3600, "send": {"to": "alice", "body": "late"}}
    [verdict] = fleet.host("a").http().post("sends", json={"items": [item]}).json()["verdicts"]
    timeline = visitor.ask("conversation", id=verdict["sent"]["id"])
    sent, committed = map(datetime.fromisoformat, (timeline["thread"][0]["sentAt"], timeline["committedAt"]))
    assert committed - sent > timedelta(minutes=59)


def test_a_claim_is_broken_in_its_own_workspace_and_a_dead_letter_is_retried(fleet, visitor, alice, bob):
    elsewhere = fleet.agent("carol", workspace="other")
    for holder in (alice, elsewhere):
        holder.claim("path:src/**")
    visitor.ask("release", "other", keys=["path:src/**"], force=True)
    assert [claim.owner for claim in alice.board().claims] == [alice.at]
    letter = dead_letter(alice, bob, "again")
    assert visitor.ask("retry", id=letter.id)["state"] == "accepted"


@pytest.mark.policy(sends_per_minute=1000)
def test_history_comes_in_pages_and_a_backlog_from_its_head(visitor, alice):
    alice.room_join("dev")
    visitor.ask("room_join", room="#dev")
    posts = [visitor.ask("send", to="#dev", body=f"post {n}")["id"] for n in range(traffic.PAGE + 2)]
    first = visitor.ask("posts", room="#dev")
    second = visitor.ask("posts", room="#dev", before=first["earlier"])
    assert ([post["id"] for post in first["posts"] + second["posts"]], second["earlier"]) == (posts[::-1], None)
    assert [line["id"] for line in visitor.ask("earlier", before=first["earlier"])["messages"]] == posts[1::-1]
    assert visitor.ask("backlog", session=alice.id)["messages"][0]["id"] == posts[0]


def test_other_operations_and_bad_input_are_refused(visitor, stranger):
    for name in ("register", "report", "board_link", "identity", "log"):
        assert error_of(visitor.post(name, json={})) == "unknown_operation"
    assert error_of(visitor.get("send")) == "unknown_operation"
    for answer in (
        visitor.post("send", content=b"{"),
        visitor.post("send", json={"to": "nobody", "body": "x", "awaitRecipient": 60}),
        visitor.post("release", json={"keys": ["k"]}, params={"workspace": "\0"}),
        visitor.post("backlog", json={"session": "a b"}),
        stranger.post("sign-in", content=b'{"code": "\\ud800"}'),
    ):
        assert error_of(answer) == "validation_failed"
    assert error_of(stranger.post("sign-in", json={"code": "x" * 2000})) == "oversized_content"
    assert error_of(visitor.post("conversation", json={"id": "00000000"})) == "not_found"
