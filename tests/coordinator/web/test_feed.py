from contextlib import ExitStack

import asyncpg
import pytest

from roger_coordinator.inboxes.locked import LOG_LOCK
from roger_coordinator.web import overview
from tests.coordinator.web import scenes
from tests.coordinator.web.visitor import Visitor


def test_the_first_event_holds_the_whole_fleet(fleet):
    person, task = scenes.working_day(fleet)
    visitor = fleet.closing(Visitor(fleet.url))
    visitor.sign_in(person.board_link().url)
    first = visitor.overview()
    lists, sessions = first["lists"], {session["alias"]: session for session in first["sessions"]}
    assert [(host["name"], host["live"]) for host in lists["hosts"]] == [
        (name, True) for name in ("build-1", "build-2", "laptop")
    ]
    assert [sessions["reviewer"][key] for key in ("workspace", "rank", "presence", "undelivered")] == [
        *("web-app", 2, "waiting", 2)
    ]
    assert {claim["key"] for claim in lists["claims"]} == {"staging-database", "path:guide/**", "path:src/auth/**"}
    assert (lists["tasks"][-1]["id"], lists["tasks"][-1]["progress"]) == (task.id, "Reproduced; adding a lock")
    assert [room["topic"] for room in lists["rooms"]] == ["Shipping 1.4"]
    assert [letter["subject"] for letter in lists["dead"]] == ["Draft the release notes"]
    assert [entity["label"] for entity in lists["entities"]] == ["Release 1.4"]
    assert lists["messages"][0]["state"] == "received"


def test_many_sessions_and_claims_are_read_and_sent_in_pages(fleet, visitor, alice, monkeypatch):
    scenes.crowd(fleet, 3)
    alice.claim(["deploy", "backup", "path:a", "path:b", "path:c"])
    monkeypatch.setattr("roger_contract.limits.PAGE_ITEMS", 2)
    with visitor.changes() as changes:
        parts = [next(changes) for _ in range(3)]
    assert [(len(part["sessions"]), part.get("more")) for part in parts] == [(2, True), (2, True), (1, None)]
    assert len({session["id"] for part in parts for session in part["sessions"]}) == 5
    assert [claim["key"] for claim in parts[-1]["lists"]["claims"]] == [
        "backup",
        "deploy",
        "path:a",
        "path:b",
        "path:c",
    ]


def test_later_events_hold_only_what_has_changed(visitor, alice, bob):
    with visitor.changes() as changes:
        next(changes)
        alice.rank(2)
        change = next(change for change in changes if change["sessions"])
        assert ([(s["alias"], s["rank"]) for s in change["sessions"]], change["lists"]) == ([("alice", 2)], {})
        alice.send("bob", "A receipt announces nothing, and is shown all the same")
        assert any(change["lists"].get("messages", [{}])[0].get("state") == "received" for change in changes)


def test_presence_that_lapses_in_silence_is_shown_at_a_ping(fleet, visitor, bob, monkeypatch):
    monkeypatch.setattr("roger_contract.limits.PING_SECONDS", 0.5)
    fleet.host("b").stop()
    fleet.host("a").stop()
    with visitor.changes() as changes:
        next(changes)
        fleet.advance(100, sweep=False)
        assert any(s["id"] == bob.id and s["presence"] == "unreachable" for c in changes for s in c["sessions"])


def test_boards_share_a_reading(fleet, visitor, monkeypatch):
    readings, read = [], overview.read
    monkeypatch.setattr(overview, "read", lambda tx: readings.append(tx) or read(tx))
    monkeypatch.setattr("roger_coordinator.web.feed._SHORTEST_REST", 2)
    with ExitStack() as stack:
        boards = [stack.enter_context(visitor.changes()) for _ in range(10)]
        assert len({next(board)["now"] for board in boards}) <= len(readings) < len(boards)


@pytest.mark.timeout(60)
def test_a_board_does_not_wait_for_senders_and_so_holds_none_up(fleet, visitor, alice):
    alice.room_join("dev")
    post = alice.send("#dev", "hello")

    async def begin_sending():
        db = await asyncpg.connect(fleet.database_url)
        await db.execute("SELECT pg_advisory_lock_shared($1)", LOG_LOCK)
        return db

    sender = fleet.run(begin_sending())
    try:
        assert visitor.overview()["lists"]["messages"][0]["id"] == post.id
        assert visitor.ask("posts", room="#dev")["posts"][0]["id"] == post.id
    finally:
        fleet.run(sender.close())
