"""`board` and `check` while the coordinator is away."""

import json
import os

import pytest

from roger_contract.limits import HOUR, MINUTE
from roger_contract.models.local import Hello
from tests.rig.waiting import until
from tests.support.failures import refused


def aliases(board):
    return sorted(session.alias for session in board.sessions)


def stored(host):
    query = "SELECT count(*) FROM facts WHERE name = 'board' OR name LIKE 'agenda %'"
    return host.fleet.run(host.parts.store.read(lambda db: db.execute(query).fetchone()[0]))


def test_both_outlast_a_restart_and_say_their_age_to_people_programs_and_agents(fleet, alice, bob):
    bob.claim(["deploy"])
    task = bob.send("alice", "review it", task=True)
    alice.take()
    assert (alice.board().offline, alice.check().offline) == (None, None)
    until(lambda: stored(alice.host) == 2, "the copies to be stored")
    fleet.stop_coordinator()
    alice.host.stop()
    fleet.offset += 5 * MINUTE
    alice.host.start()

    board, agenda = alice.board(), alice.check()
    assert (aliases(board), [claim.key for claim in board.claims]) == (["alice", "bob"], ["deploy"])
    assert [(item.id, item.age >= 5 * MINUTE) for item in agenda.needs_me] == [(task.id, True)]
    for answer in (board, agenda):
        assert (answer.offline, answer.stale_for) == (True, pytest.approx(5.5 * MINUTE, abs=30))
    for command, shown in (("board", "deploy"), ("check", "review it")):
        done = alice.host.roger(command, "--session", alice.id)
        assert (done.returncode, shown in done.stdout, "from 5 min ago" in done.stdout) == (0, True, True)
    for name, arguments in (("roger_board", {}), ("roger_inbox", {"action": "check"})):
        assert "from 5 min ago" in json.loads(alice.tool(name, arguments).text)["offline"]
    with refused("unavailable"):  # or a watcher would spin
        alice.board(since=board.version, wait=1)


def test_an_active_host_has_copies_though_nobody_asked(fleet, alice, bob):
    bob.claim(["path:src/**"])
    task = alice.send("bob", "x", task=True)
    bob.take()
    bob.reply(task.id, "half way", move="progress")
    alice.expect()
    fleet.advance(MINUTE)
    fleet.stop_coordinator()
    assert (aliases(alice.board()), len(alice.board().claims)) == (["alice", "bob"], 1)
    assert [item.progress for item in alice.check().waiting_for] == ["half way"]


def test_what_the_host_has_seen_since_corrects_its_copies(fleet, alice, bob):
    answered, cancelled = (bob.send("alice", body, task=True) for body in ("answered", "cancelled"))
    finished = alice.send("bob", "finished", task=True)
    alice.take(2), bob.take()
    alice.claim(["released"]), alice.claim(["brief"], ttl=MINUTE)
    leaver = fleet.agent("leaver")
    alice.board(), alice.check()

    alice.release(["released"]), alice.claim(["new"]), alice.room_join("dev")
    bob.cancel(cancelled.id), bob.reply(finished.id, "done", move="result"), bob.send("alice", "new task", task=True)
    alice.take(3)
    alice.send("bob", "given", task=True)
    bob.send("alice", "unread")
    alice.expect()
    fleet.stop_coordinator()
    fleet.offset += HOUR
    alice.reply(answered.id, "done", move="result"), alice.send("bob", "queued", task=True)
    leaver.leave(), fleet.agent("newcomer")

    board, agenda = alice.board(), alice.check()
    assert [(item.subject, item.status) for item in agenda.needs_me] == [("new task", "unacked"), ("unread", "unread")]
    assert [(item.subject, item.state) for item in agenda.waiting_for] == [("given", "accepted"), ("queued", "queued")]
    assert [claim.key for claim in agenda.claims + board.claims] == ["new", "new"]
    assert (agenda.rooms, aliases(board)) == (["#dev"], ["alice", "bob", "newcomer"])


def test_path_claims_are_as_recent_as_the_stream(fleet, alice, bob):
    bob.claim(["path:old/**"])
    alice.board(), alice.check()
    bob.release(["path:old/**"]), bob.claim(["path:docs/**", "path:src/**"])
    bob.send("alice", "yours", claims=["path:src/**"])
    until(lambda: alice.at in [claim.owner for claim in alice.host.parts.known_claims.claims], "the hand-over")
    fleet.stop_coordinator()
    assert [claim.key for claim in alice.board().claims] == ["path:docs/**", "path:src/**"]
    assert [claim.key for claim in alice.check().claims] == ["path:src/**"]


def test_a_host_that_never_had_a_copy_says_that_it_may_be_incomplete(fleet, alice, bob):
    fleet.stop_coordinator()
    board = alice.board()
    assert (aliases(board), board.offline, board.partial, board.stale_for < MINUTE) == (["alice"], True, True, True)
    assert "may be incomplete" in alice.host.roger("check", "--session", alice.id).stdout


def test_the_board_of_an_outage_has_the_claim_of_a_lock_that_is_running(fleet, alice):
    fleet.host("a").client(Hello(script="lock-1", harness="lock", pid=os.getpid(), ephemeral=True)).claim(["deploy"])
    fleet.stop_coordinator()
    assert [claim.key for claim in alice.board().claims] == ["deploy"]
