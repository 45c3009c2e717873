"""The coordinator's work for a session must not grow with the rest of the fleet. These count rows, and not time."""

import re

import pytest

from roger_contract.limits import GONE_SECONDS, MINUTE
from roger_coordinator.attention import causes
from roger_coordinator.mail import claim_feed
from tests.coordinator.row_counts import rows_read
from tests.support.failures import refused

CROWD = 3000
_CROWD = """
    WITH named AS (SELECT 's' || n AS name, md5(n::text)::uuid AS id FROM generate_series(1, $1) AS n),
    host AS (INSERT INTO hosts (name) SELECT name FROM named),
    session AS (INSERT INTO sessions (id, host, kind, evidence, user_name, workspace, alias)
                SELECT name, name, 'agent', 'token', 'me', name, name FROM named),
    present AS (INSERT INTO presence SELECT name, clock(), 0, clock(), 0, false, NULL, 0 FROM named),
    inbox AS (INSERT INTO inboxes (session, host) SELECT name, name FROM named),
    alias AS (INSERT INTO aliases SELECT name, name, name FROM named),
    message AS (INSERT INTO messages (id, sender, subject, priority, sent_at, review_at, tail)
                SELECT id, name, '', 'normal', clock(), 'infinity', '' FROM named),
    indexed AS (INSERT INTO search_segments VALUES (1, $1, clock(), 'infinity')),
    send AS (INSERT INTO sends (id, sender, fingerprint, message_id) SELECT id, name, '', id FROM named)
    INSERT INTO deliveries (message_id, recipient, seq, state, priority, alert, head)
    SELECT id, name, 1, 'accepted', 'normal', false, '' FROM named
"""
_CLAIMS = """
    INSERT INTO claims (scope, key, owner, fence, claimed_at, grace, review_up)
    SELECT 'app', 'path:held/' || n || '/**', $2, n, clock(), 1800, uptime() + 1800 FROM generate_series(1, $1) AS n
"""
_TASKS = "INSERT INTO tasks (id, thread, sender, owner, state) SELECT id, id, $1, $2, 'open' FROM messages"


@pytest.mark.parametrize("statistics", ["SELECT 1", "ANALYZE"], ids=["stale", "fresh"])
def test_a_session_s_day_reads_nothing_of_the_rest_of_the_fleet(fleet, alice, bob, statistics):
    fleet.sql(_CROWD, CROWD)
    fleet.sql(statistics)
    before = rows_read(fleet)
    carol = fleet.agent("carol")
    task = alice.send("bob", "Review the [[Parser]]", task=True)
    alice.send("*", "main is green again")
    with refused("unknown_recipient", "Did you mean carol?"):
        alice.send("carrol", "hello")
    bob.take(2)
    bob.activity("working")
    bob.claim("path:src/**")
    bob.reply(task.id, "done", move="result")
    assert len(carol.peers().sessions) == 3
    alice.check()
    assert alice.search("parser").messages
    assert alice.log(limit=2).messages
    alice.status(task.id[-8:])
    fleet.advance(MINUTE)
    read = {table: rows - before[table] for table, rows in rows_read(fleet).items()}
    assert read["sessions"] > 0
    assert {table: rows for table, rows in read.items() if rows >= CROWD} == {}


@pytest.mark.policy(sends_per_minute=1000)
def test_a_new_database_does_not_go_through_an_inbox_for_each_of_its_messages(fleet, alice, bob):
    fleet.sql("ALTER TABLE deliveries SET (autovacuum_enabled = false)")
    alice.send("bob", "while the table is empty, plans are made")
    bob.take()
    items = [{"session": alice.id, "send": {"to": "bob", "body": str(n)}} for n in range(400)]
    alice.host.http().post("sends", json={"items": items}).raise_for_status()
    assert len(bob.take(400)) == 400
    assert rows_read(fleet)["deliveries"] < 20 * 400


@pytest.mark.parametrize("statistics", ["SELECT 1", "ANALYZE"], ids=["stale", "fresh"])
def test_a_change_to_a_path_claim_reads_none_of_the_claims_beside_it(fleet, alice, statistics):
    alice.claim("path:first")
    fleet.sql(_CLAIMS, CROWD, alice.id)
    fleet.sql(statistics)
    alice.host.stop()  # a stream starts with all claims, and counting rows restarts the streams
    before = rows_read(fleet)
    http = fleet.host("a").http(alice.id)
    for terms in ({}, {"ttl": 5}):
        http.post("claim", json={"keys": ["path:held/7x/**", "path:src/a.py"], **terms}).raise_for_status()
        http.post("release", json={"keys": ["path:held/7x/**", "path:src/a.py"]}).raise_for_status()
    fleet.transact(lambda tx: claim_feed._changes(tx, "app", after=1))
    fleet.advance(MINUTE)
    assert 0 < rows_read(fleet)["claims"] - before["claims"] < CROWD / 10


def test_a_page_of_the_board_reads_only_its_own_sessions_and_claims(fleet, alice):
    fleet.sql(_CROWD, CROWD)
    fleet.sql(_CLAIMS, CROWD, alice.id)
    alice.host.stop()
    before = rows_read(fleet)
    http, query = alice.host.http(), {"all": True, "limit": 50}
    first = http.post("board", json=query).json()
    second = http.post("board", json=query | {"after": first["next"]}).json()
    assert [len(page[listed]) for page in (first, second) for listed in ("sessions", "claims")] == [50] * 4
    read = {table: rows - before[table] for table, rows in rows_read(fleet).items()}
    assert {table: rows for table, rows in read.items() if rows >= CROWD} == {}


@pytest.mark.parametrize("has_gone", [False, True], ids=["owner-live", "owner-gone"])
def test_watching_what_needs_people_fetches_no_row_for_each_open_task(fleet, alice, bob, has_gone):
    fleet.sql(_CROWD, 300)
    fleet.sql(_TASKS, alice.id, bob.id)
    if has_gone:
        bob.host.stop()
    fleet.advance(2 * MINUTE, sweep=False)
    assert len(fleet.transact(lambda tx: causes.current(tx, None))) == 300 * has_gone
    assert len(fleet.transact(lambda tx: causes.digests(tx, GONE_SECONDS))) == has_gone


def test_a_senders_open_tasks_are_never_sought_through_an_index_of_another_key(fleet):
    """Which index wins depends on statistics, so the right one is taken away, and the wrong ones must still lose."""

    async def plan(tx):
        await tx.db.execute("SAVEPOINT whole; DROP INDEX tasks_sender_idx")
        lines = await tx.db.fetch("EXPLAIN SELECT id FROM open_tasks WHERE sender = 'anybody'")
        await tx.db.execute("ROLLBACK TO whole")
        return "\n".join(line for (line,) in lines)

    assert not re.search("tasks_(thread|owner)_idx", fleet.transact(plan))
