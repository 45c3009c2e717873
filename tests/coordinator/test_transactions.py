"""What a commit, a lock or a credential promises, also when a connection fails or two requests race."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import asyncpg
import pytest

from roger_coordinator.db import topics
from roger_coordinator.trust import hosts
from tests.rig.waiting import until
from tests.support.failures import refused

WAITING = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"


@pytest.fixture
def statements(monkeypatch):
    """Each statement that is sent, with the server process that it goes to."""
    seen = []
    for name in ("execute", "fetch", "fetchrow", "fetchval"):

        def spy(db, query, *arguments, original=getattr(asyncpg.Connection, name), **options):  # noqa: B008
            seen.append((db.get_server_pid(), query))
            return original(db, query, *arguments, **options)

        monkeypatch.setattr(asyncpg.Connection, name, spy)
    return seen


@pytest.mark.policy(sends_per_minute=1000, pair_events=1000)
def test_a_batch_of_tasks_takes_no_more_statements_than_one_task_and_notifies_once(alice, bob, statements):
    def transaction_of(count):
        statements.clear()
        items = [{"session": alice.id, "send": {"to": "bob", "body": str(n), "task": True}} for n in range(count)]
        alice.host.http().post("sends", json={"items": items}).raise_for_status()
        [pid] = [pid for pid, query in statements if "INSERT INTO tasks" in query]
        queries = [query for other, query in statements if other == pid]
        at = next(n for n, query in enumerate(queries) if "INSERT INTO tasks" in query)
        begin = max(n for n, query in enumerate(queries[:at]) if query == "BEGIN")
        return queries[begin : queries.index("COMMIT", at)]

    one, many = transaction_of(1), transaction_of(100)
    assert len(many) <= len(one)
    assert sum("pg_notify" in query for query in many) == 1


def test_mail_whose_commit_was_never_confirmed_still_flows(alice, bob, monkeypatch):
    execute, lost = asyncpg.Connection.execute, []

    async def losing(db, query, *arguments, **options):
        status = await execute(db, query, *arguments, **options)
        if query == "COMMIT" and lost == [db]:
            lost.append(status)
            raise ConnectionResetError
        if "INSERT INTO deliveries" in query and not lost:
            lost.append(db)
        return status

    monkeypatch.setattr(asyncpg.Connection, "execute", losing)
    sent = alice.send("bob", "x")
    assert (sent.state, [mail["id"] for mail in bob.take()]) == ("queued", [sent.id])


def test_a_transaction_that_swallowed_an_sql_error_is_no_success(fleet):
    async def careless(tx):
        with suppress(asyncpg.DivisionByZeroError):
            await tx.db.execute("SELECT 1 / 0")

    with pytest.raises(AssertionError, match="rolled back"):
        fleet.transact(careless)


@pytest.mark.parametrize("body", [{"items": []}, {"items": "malformed"}])
def test_a_credential_is_refused_from_the_moment_that_it_lapses(fleet, alice, body):
    http = alice.host.http()
    assert http.post("/sends", json={"items": []}).status_code == 200
    fleet.transact(lambda tx: hosts.lapse(tx, "a", 0))  # which announces nothing
    assert http.post("/sends", json=body).json()["error"]["code"] == "unauthorized"


def test_a_send_that_waited_for_its_locks_sees_its_duplicate(fleet, alice, bob):
    request, answers = {"to": "bob", "body": "x", "key": "k"}, []

    async def hold_up(tx):
        await tx.db.execute("SELECT FROM inboxes FOR UPDATE")
        answers.extend(threads.submit(alice.host.http(alice.id).post, "/send", json=request) for _ in range(2))
        await asyncio.to_thread(until, lambda: len(fleet.sql(WAITING)) == 2, "both to wait")

    with ThreadPoolExecutor() as threads:
        fleet.transact(hold_up)
    sent = [answer.result().json() for answer in answers]
    assert sent[0]["id"] == sent[1]["id"]
    assert {one.get("repeat") for one in sent} == {None, True}


@pytest.mark.policy(sends_per_minute=20)
def test_a_rate_window_that_a_later_transaction_began_is_not_begun_again(fleet, alice, bob):
    full = "jsonb_build_object($1::text, ARRAY[date_part('epoch', clock()) + 0.9, 20])"
    fleet.sql(f"UPDATE inboxes SET windows = {full} WHERE host = 'b'", alice.id)
    with refused("rate_limited"):
        alice.send("bob", "x")


def test_mail_that_another_replica_accepts_wakes_this_one_s_stream(fleet, alice, bob):
    with fleet.replica() as url:
        sent = alice.host.http(alice.id).post(f"{url}/v1/send", json={"to": "bob", "body": "x"}).json()
    assert [mail["id"] for mail in bob.take()] == [sent["id"]]


def test_more_topics_than_a_notification_holds_wake_every_watch(fleet):
    async def announce(tx):
        tx.changed.update(topics.session(f"session-{n}") for n in range(1000))

    async def woken():
        with fleet.coordinator.wakeups.watch(topics.session("session-7")) as watch:
            await fleet.coordinator.database.transact(announce)
            return await watch.next()

    assert fleet.run(woken()) == {topics.session("session-7")}


def test_streams_start_over_once_the_pool_reaches_another_postgres_than_the_listener(fleet, alice, bob):
    alice.send("bob", "its number will be used again")
    bob.take()
    fleet.sql("DELETE FROM deliveries"), fleet.sql("UPDATE inboxes SET last_seq = 0, cursor = 0, pending = 0")
    fleet.sql("CREATE OR REPLACE FUNCTION run() RETURNS text LANGUAGE sql STABLE AS $$SELECT 'a promoted standby'$$")
    fleet.run(fleet.coordinator.database.pool.expire_connections())
    sent = [alice.send("bob", body).id for body in "12"]
    assert [mail["id"] for mail in bob.take(2)] == sent
