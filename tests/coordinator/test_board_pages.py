"""A board that takes several pages is still whole, for every kind of caller."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from roger_contract import limits
from roger_coordinator.db import topics
from roger_coordinator.directory import profiles
from tests.rig.waiting import until


@pytest.fixture
def team(fleet, alice, monkeypatch):
    """Five sessions and seven claims, where the daemon asks for two at a time."""
    monkeypatch.setattr(limits, "PAGE_ITEMS", 2)
    team = [alice, *(fleet.agent(name, host="b") for name in ("bob", "carol", "dave", "erin"))]
    alice.claim(["deploy", "backup", "release", *(f"path:{name}" for name in "abcd")])
    alice.rank(1, "erin")
    alice.send("bob", "Review it", task=True)
    team[1].take()
    until(lambda: not alice.find("bob").undelivered, "the delivery")
    return team


def outline(board):
    listed = [s["alias"] for s in board["sessions"]], [c["key"] for c in board["claims"]]
    return *listed, len(board["tasks"]), board["version"], board.get("next")


def test_the_daemon_joins_the_pages_into_what_one_request_gives_and_keeps_that(fleet, alice, team):
    whole = outline(alice.host.http().post("board").json())
    assert (whole[0], len(whole[1])) == (["erin", "alice", "bob", "carol", "dave"], 7)
    assert outline(alice.host.json("board", "--session", alice.id)) == whole
    assert len(alice.board(limit=1).sessions) == 1
    fleet.stop_coordinator()
    assert outline(alice.host.json("board", "--session", alice.id))[:3] == whole[:3]


def test_all_peers_come_from_the_pages_as_one_request_gives_them(fleet, alice, team, monkeypatch):
    def names(peers):
        return [f"{peer['alias']}@{peer['workspace']}" for peer in peers["sessions"]]

    fleet.agent("zoe", workspace="api")
    alice.archive("carol")
    whole = names(alice.host.http().post("peers", json={"all": True}).json())
    assert whole == ["zoe@api", "alice@app", "bob@app", "dave@app", "erin@app"]
    monkeypatch.setattr(profiles, "_PEERS", "the query for all at once is not run")
    assert names(alice.host.json("peers", "--all", "--session", alice.id)) == whole


def test_no_session_slips_between_two_pages_when_its_rank_changes(alice, team):
    pages = [alice.board(limit=2)]
    for rank, agent in enumerate(team, 1):
        agent.rank(rank)
    while pages[-1].next:
        pages.append(alice.board(limit=2, after=pages[-1].next))
    assert sorted(s.address for page in pages for s in page.sessions) == sorted(agent.at for agent in team)
    assert [(len(page.claims), len(page.tasks)) for page in pages] == [(2, 1), (2, 0), (2, 0), (1, 0)]


def test_a_change_on_the_last_page_ends_a_wait(fleet, alice, team):
    version, last = alice.board().version, max(team[1:], key=lambda agent: agent.id)
    assert alice.board(since=version).version == version
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(alice.board, since=version, wait=60)
        fleet.await_blocked(topics.ANY)
        last.identity(display_name="renamed")
        assert "renamed" in [session.display_name for session in waiting.result(30).sessions]
