"""What makes a send quick must change nothing else."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import pytest

from roger_contract import wire
from roger_contract.models.link import Incoming
from roger_coordinator import survey
from roger_coordinator.handover import Bundle
from roger_coordinator.stream import Stream
from roger_coordinator.trust import hosts
from tests.rig.waiting import until


@pytest.fixture
def statements(monkeypatch):
    seen = []
    for name in ("execute", "fetch", "fetchrow", "fetchval"):

        def spy(db, query, *arguments, honest=getattr(asyncpg.Connection, name), **options):  # noqa: B008
            seen.append(" ".join(query.split()))
            return honest(db, query, *arguments, **options)

        monkeypatch.setattr(asyncpg.Connection, name, spy)
    return seen


def test_a_first_send_reaches_its_host_after_one_read(alice, bob, statements):
    alice.send("bob", "x")
    bob.expect()
    start = next(n for n, query in enumerate(statements) if "survey(" in query)
    steps = [query.partition("(")[0] for query in statements[start - 1 : start + 4]]
    assert steps == ["BEGIN; EXECUTE admit", "SELECT survey", "SELECT write_guards", "SELECT write_mail", "COMMIT"]


def test_what_is_handed_to_the_stream_is_what_it_would_have_read(fleet, alice, bob, monkeypatch):
    handed, is_next = [], Stream._is_next
    monkeypatch.setattr(Stream, "_is_next", lambda *both: (handed.extend(both[1].deliveries), is_next(*both))[1])
    person = alice.host.client(person=True, workspace="app")
    person.room_join("r"), bob.room_join("r")
    alice.send("bob", "é<\u2028", priority="now", expires_in=500.25, data=[1.5])
    person.send("#r", "@bob look")
    bob.expect(2)
    with bob.host.http().stream("GET", "stream", params={"replay": "true"}) as answer:
        events = (json.loads(line[5:]) for line in answer.iter_lines() if line.startswith("data:"))
        read = next(event["deliveries"] for event in events if "deliveries" in event)
    assert [wire.dump(one) for one in handed if one.session == bob.id] == read


def bundle(seq, *, leading=False, age=0):
    delivery = Incoming(session="s", epoch=1, seq=seq, id="m", priority="normal", sent_at=0, envelope="{}")
    return Bundle(time.monotonic() - age, [delivery], {("s", seq)} if leading else set())


def test_a_stream_takes_only_what_comes_next_and_cannot_have_been_recalled(fleet):
    stream = Stream(fleet.coordinator.database, fleet.coordinator.wakeups, "a", "", replay=False)
    offers = [bundle(5), bundle(5, leading=True), bundle(7), bundle(5, leading=True), bundle(6, age=60), bundle(6)]
    assert [stream._is_next(offer) for offer in offers] == [False, True, False, False, False, True]


def test_mail_whose_commit_was_never_confirmed_still_flows(alice, bob, monkeypatch):
    execute, lost = asyncpg.Connection.execute, []

    async def losing(db, query, *arguments, **options):
        status = await execute(db, query, *arguments, **options)
        if query == "COMMIT" and lost == [db]:
            lost.append(status)
            raise ConnectionResetError
        if "write_mail" in query and not lost:
            lost.append(db)
        return status

    monkeypatch.setattr(asyncpg.Connection, "execute", losing)
    sent = alice.send("bob", "x")
    assert (sent.state, [mail["id"] for mail in bob.take()]) == ("queued", [sent.id])


@pytest.mark.parametrize("body", [{"items": []}, {"items": "malformed"}])
def test_a_known_credential_is_refused_from_the_moment_that_it_lapses(fleet, alice, body):
    http = alice.host.http()
    assert http.post("/sends", json={"items": []}).status_code == 200
    fleet.transact(lambda tx: hosts.lapse(tx, "a", 0))  # which announces nothing
    assert http.post("/sends", json=body).json()["error"]["code"] == "unauthorized"


def test_a_send_that_waited_for_its_locks_sees_its_twin(fleet, alice, bob, monkeypatch):
    def waiting():
        query = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
        return len(fleet.sql(query)) == 2

    taken, take = [], survey.take

    async def spy(*arguments):
        taken.append(await take(*arguments))
        return taken[-1]

    monkeypatch.setattr(survey, "take", spy)
    pool = fleet.coordinator.database.pool

    async def hold():
        await (db := await pool.take()).execute("BEGIN; SELECT FROM inboxes FOR UPDATE")
        return db

    async def let_go(db):
        await db.execute("COMMIT")
        pool.give_back(db, is_sound=True)

    holder, request = fleet.run(hold()), {"to": "bob", "body": "x", "key": "k"}
    with ThreadPoolExecutor() as threads:
        answers = [threads.submit(alice.host.http(alice.id).post, "/send", json=request) for _ in range(2)]
        until(waiting, "both to wait")
        fleet.run(let_go(holder))
    assert len({answer.result().json()["id"] for answer in answers}) == 1
    assert [one.is_all_new for one in taken] == [True, False]


def test_streams_start_over_once_the_pool_reaches_another_postgres_than_the_listener(fleet, alice, bob):
    async def expire():
        fleet.coordinator.database.pool.expire()

    alice.send("bob", "its number will be used again")
    bob.take()
    fleet.sql("DELETE FROM deliveries"), fleet.sql("UPDATE inboxes SET last_seq = 0, cursor = 0, pending = 0")
    fleet.sql("CREATE OR REPLACE FUNCTION run() RETURNS text LANGUAGE sql STABLE AS $$SELECT 'a promoted standby'$$")
    fleet.run(expire())
    sent = [alice.send("bob", body).id for body in "12"]
    assert [mail["id"] for mail in bob.take(2)] == sent
