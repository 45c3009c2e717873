"""A send that is decided from the forecast must fare exactly as one that is decided from Postgres."""

import asyncio
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random

import asyncpg
import pytest

from roger_contract import ids, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import Outgoing
from roger_contract.models.messages import Send
from roger_coordinator import express, forecast, server
from roger_coordinator.trust import hosts
from tests.rig.waiting import until
from tests.support.failures import refused
from tests.support.fleet import Service

MOMENTS = r'"sentAt":"[^"]*"|[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{8}\b|\d{8,}(\.\d+)?|Retry in \d+|"retryAfter": \d+'


@pytest.fixture
def taken(monkeypatch):
    """For each batch with mail in it, whether it went by express."""
    outcomes, honest = [], express.sends

    async def spy(database, origin, batch):
        verdicts = await honest(database, origin, batch)
        outcomes.extend([verdicts is not None] if batch.items else [])
        return verdicts

    monkeypatch.setattr(express, "sends", spy)
    return outcomes


def acquaint(sender, recipient, taken):
    """Until the replica has seen enough of the two. Returns how many messages that took."""
    taken.clear()
    until(lambda: sender.send(recipient, "hello") and taken[-1], "a send to go by express")
    return len(taken)


def test_mail_goes_by_express_in_both_directions_and_after_delivery(alice, bob, taken):
    bob.take(acquaint(alice, "bob", taken))
    taken.clear()
    for sender, recipient, name in [(bob, alice, "alice"), (alice, bob, bob.at), (alice, bob, "Bob@app")]:
        sent = sender.send(name, "x")
        assert [mail["id"] for mail in recipient.take()] == [sent.id]
    assert taken == [True] * 3


def play(fleet, workspace, seed):
    """What three agents are told, and what Postgres then holds of them, without IDs and times."""
    agents = [
        fleet.agent(name, host, session=f"{workspace}.{name}", workspace=workspace) for name, host in ["xa", "ya", "zb"]
    ]
    random, told = Random(seed), []
    for number in range(60):
        sender, recipient = random.choice(agents[:2]), random.choice(agents)
        options = {
            "subject": random.choice([None, None, "é<", "[[topic]]"]),
            "type": random.choice([None, None, "fyi"]),
            "data": random.choice([None, None, {"a": [1.5, None]}, False]),
            "priority": random.choice([None, None, "quiet", "now"]),
            "key": random.choice([None, None, None, "again", str(number)]),
        }
        try:
            told.append(
                wire.dump(sender.send(random.choice([recipient.at, recipient.id[-1]]), f" a\nb {number}", **options))
            )
        except RogerError as error:
            told.append(error.to_wire())
    held = [
        [tuple(row) for row in fleet.sql(query, workspace + ".%")]
        for query in (
            """SELECT subject, type, m.priority, head, tail, seq, state, reason, alert, key FROM messages m
               JOIN deliveries ON message_id = id LEFT JOIN sends USING (id)
               WHERE recipient LIKE $1 ORDER BY position""",
            """SELECT session, last_seq, pending, pending_quiet, held, jsonb_path_query_array(windows, '$.*[1]'),
                      (SELECT sum(value::int)::int FROM jsonb_each(wakes))
               FROM inboxes WHERE session LIKE $1 ORDER BY 1""",
            "SELECT a, b, guard, state, holds FROM guard_states WHERE a LIKE $1 ORDER BY 1, 2, 3",
        )
    ]
    return [re.sub(MOMENTS, "", json.dumps(part).replace('\\"', '"')).replace(workspace, "") for part in (told, *held)]


@pytest.mark.policy(
    undelivered=14, pair_events=9, pair_window_seconds=3600, pair_cooldown_seconds=3600, direct_loop_warn=1
)
@pytest.mark.parametrize("seed", range(3))
def test_the_outcome_is_the_same_either_way(fleet, taken, monkeypatch, seed):
    quickly = play(fleet, "www1", seed)
    assert taken.count(True) >= 5 and "inbox_full" in quickly[0]
    taken.clear()
    monkeypatch.setattr(express, "_is_plain", lambda _: False)
    assert play(fleet, "www2", seed) == quickly
    assert not any(taken)


BEHIND_ITS_BACK = [
    *(f"UPDATE sessions SET {change} WHERE alias = 'bob'" for change in ("alias = 'rob'", "workspace = 'web'")),
    *(f"UPDATE sessions SET {change} WHERE alias = 'alice'" for change in ("kind = 'person'", "alias = 'ally'")),
    "UPDATE sessions SET standing = 'ended' WHERE alias = 'bob'",
    "UPDATE sessions SET successor = id WHERE alias = 'alice'",
    *(
        f"UPDATE inboxes SET {change} WHERE host = 'b'"
        for change in (
            *("epoch = epoch + 1", "last_seq = 9", "pending = 9", "pending_quiet = 9", "held = 9"),
            *("windows = '{}'", "wakes = '{}'", "wake_cap = 1"),
        )
    ),
    "UPDATE inboxes SET host = 'b' WHERE host = 'a'",
    """UPDATE guard_states SET state = state || '{"cooling_until": 1e12}' WHERE guard = 'pair'""",
    """INSERT INTO guard_states SELECT id, '', 'wakes', '', '{"until": 1e12}', true
       FROM sessions WHERE alias = 'bob'""",
    "DELETE FROM guard_states",
    "UPDATE journals SET position = position + 1, earlier = position || earlier",
    "CREATE OR REPLACE FUNCTION clock() RETURNS timestamptz LANGUAGE sql AS $$SELECT now() + '1 min'$$",
    "CREATE OR REPLACE FUNCTION clock() RETURNS timestamptz LANGUAGE sql AS $$SELECT now() - interval '1 min'$$",
]


@pytest.mark.parametrize("change", BEHIND_ITS_BACK)
def test_a_forecast_that_has_become_wrong_writes_nothing(fleet, alice, bob, taken, change):
    acquaint(alice, "bob", taken)
    fleet.sql(change)
    try:
        alice.send("bob", "x")
    except RogerError as error:
        assert error.code in ("recipient_alias_changed", "recipient_ended")
    assert taken[-2:] == [True, False]
    assert len(fleet.sql("SELECT FROM messages WHERE subject = 'x'")) <= 1


def test_the_forecast_keeps_the_best_reading_of_the_clock_until_it_proves_wrong(fleet, alice, bob, taken):
    acquaint(alice, "bob", taken)
    known = fleet.coordinator.database.forecast
    before = known.now()
    known.learn(forecast.Seen(clock_ahead=before - time.monotonic() - 0.3))  # one that was long in coming
    assert known.now() >= before
    fleet.advance(-5)
    assert acquaint(alice, "bob", taken) > 1 and known.now() < fleet.clock()


@pytest.mark.policy(sends_per_minute=20)
def test_a_forecast_whose_time_lags_begins_no_new_minute(fleet, alice, bob, taken):
    acquaint(alice, "bob", taken)
    fleet.sql("UPDATE inboxes SET windows = $1 WHERE host = 'b'", {alice.id: [fleet.clock() + 0.5, 20]})
    with refused("rate_limited"):
        alice.send("bob", "x")


def test_every_field_of_a_send_is_either_carried_by_express_or_keeps_it_off():
    carried = {"to", "body", "subject", "type", "data", "priority", "key", "id"}
    unused = {"branch", "commit", "await_recipient"}  # by the coordinator, in a batch's plain send
    plain = Send("bob", "x", id=ids.mint())
    assert express._is_plain(Outgoing(session="s", send=plain))
    for name in vars(plain).keys() - carried - unused:
        assert not express._is_plain(Outgoing(session="s", send=replace(plain, **{name: 1}))), name


def test_a_lapsed_credential_gets_no_further_by_express(fleet, alice, bob, taken):
    acquaint(alice, "bob", taken)
    fleet.transact(lambda tx: hosts.lapse(tx, "a", 0))
    with pytest.raises(RogerError, match="credential"):
        alice.send("bob", "x")
    assert not fleet.sql("SELECT FROM messages WHERE subject = 'x'")


def test_a_lone_replica_announces_nothing_until_another_listens(fleet, alice, bob, taken):
    async def listen():
        await (db := await asyncpg.connect(fleet.database_url)).add_listener(
            "roger", lambda *got: heard.append(got[-1])
        )
        return db

    acquaint(alice, "bob", taken)
    heard = []
    db = fleet.run(listen())
    alice.send("bob", "unannounced")
    fleet.sql("NOTIFY roger, 'mark'")
    until(lambda: "mark" in heard, "the mark")
    assert taken[-1] and not [payload for payload in heard if "mail:b" in payload]

    settings = replace(fleet.settings, listen="127.0.0.1:0")
    other = Service(fleet, server.running(settings, fleet.database_url, server.bind(settings.listen)))
    try:
        alice.send("bob", "announced")
        until(lambda: [payload for payload in heard if "mail:b" in payload], "the announcement")
        assert taken[-1]
    finally:
        other.stop()
        fleet.run(db.close())


def test_mail_that_commits_after_its_replica_gave_up_on_it_still_flows(fleet, alice, bob, taken, monkeypatch):
    """Nothing announces it, and its sender's retry is a repeat."""

    async def lock():
        await (db := await asyncpg.connect(fleet.database_url)).execute("BEGIN; LOCK TABLE messages IN SHARE MODE")
        return db

    async def cut_off(db, query, *arguments, honest=asyncpg.Connection.fetchval, **options):
        if "express(" not in query:
            return await honest(db, query, *arguments, **options)
        straggler = await asyncpg.connect(fleet.database_url)
        stragglers.append((straggler, asyncio.create_task(honest(straggler, query, *arguments))))
        while not await honest(
            db, "SELECT true FROM pg_locks WHERE NOT granted AND pid = $1", straggler.get_server_pid()
        ):
            pass
        raise ConnectionResetError

    bob.take(acquaint(alice, "bob", taken))
    holder, stragglers = fleet.run(lock()), []
    monkeypatch.setattr(asyncpg.Connection, "fetchval", cut_off)
    sent = alice.send("bob", "x")
    fleet.run(holder.close())
    assert (sent.state, [mail["id"] for mail in bob.take()]) == ("queued", [sent.id])
    [(straggler, committed)] = stragglers
    until(committed.done, "the statement's answer")
    assert committed.result()
    fleet.run(straggler.close())


@pytest.mark.policy(sends_per_minute=1000)
def test_senders_that_race_for_one_inbox_get_its_numbers_without_a_gap(fleet, bob, taken):
    senders = [fleet.agent(f"s{host}", host) for host in "acd"]
    with ThreadPoolExecutor() as threads:
        sent = list(threads.map(lambda sender: [sender.send("bob", str(n)).id for n in range(30)], senders))
    arrived = [row[0] for row in fleet.sql("SELECT message_id::text FROM deliveries ORDER BY seq")]
    assert [row[0] for row in fleet.sql("SELECT seq FROM deliveries ORDER BY seq")] == list(range(1, 91))
    assert [[name for name in arrived if name in own] for own in sent] == sent
    assert [mail["id"] for mail in bob.take(90)] == arrived


def test_the_forecast_starts_afresh_when_it_is_full(fleet, alice, taken, monkeypatch):
    monkeypatch.setattr(forecast, "_MOST", 10)
    for number in range(8):
        fleet.agent(f"r{number}")
        acquaint(alice, f"r{number}", taken)
    assert len(fleet.coordinator.database.forecast.guards) <= 10
