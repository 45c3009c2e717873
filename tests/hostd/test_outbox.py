import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from roger_contract.errors import RogerError
from roger_contract.limits import HOUR, MINUTE
from roger_hostd.link import client as link
from tests.rig.waiting import until
from tests.support.failures import refused
from tests.support.proxy import Proxy


@pytest.fixture
def proxy(fleet):
    return Proxy(fleet)


@pytest.fixture
def carol(fleet, proxy):
    host = fleet.host("behind", coordinatorUrl=proxy.url)
    until(host.parts.journal.position, "the daemon's first, empty batch")  # which must not meet a test's fault
    return host.agent("carol")


def drained(agent):
    until(lambda: not agent.host.parts.outbox.holds(agent.id), "the outbox to drain")


def test_an_offline_spell_keeps_order_and_survives_a_restart(fleet, alice, bob):
    sent = [alice.send("bob", "before")]
    fleet.stop_coordinator()
    newcomer = fleet.agent("newcomer")
    assert (newcomer.at, newcomer.address().alias) == (f"fleet:{newcomer.id}", None)
    first_words = newcomer.send("alice", "registered ahead of this")
    sent += [alice.send("bob", f"queued {n}") for n in range(3)]
    assert [s.state for s in sent[1:]] == ["queued"] * 3
    alice.host.stop(), alice.host.start()
    assert alice.status(sent[1].id[-8:]).state == "queued"

    fleet.start_coordinator()
    sent.append(alice.send("bob", "after"))
    assert [m["id"] for m in bob.take(5)] == [s.id for s in sent]
    assert [(m["id"], m["fromAddress"]) for m in alice.take()] == [(first_words.id, "newcomer@app")]


def test_a_key_is_honoured_offline_too(fleet, alice, bob):
    online = alice.send("bob", "a", key="a")
    fleet.stop_coordinator()
    again, first = alice.send("bob", "a", key="a"), alice.send("bob", "b", key="b")
    assert alice.send("bob", "b", key="b").id == first.id
    with refused("key_conflict"):
        alice.send("bob", "other", key="b")
    fleet.start_coordinator()
    drained(alice)
    assert alice.status(again.id).id == online.id
    assert [m.body for m in bob.mailbox()] == ["a", "b"]


def test_an_answer_that_is_lost_after_the_commit_makes_one_message(fleet, proxy, carol, bob):
    proxy.loses = 1
    sent = carol.send("bob", "once")
    assert (sent.state, [m.id for m in bob.mailbox()]) == ("queued", [sent.id])
    drained(carol)
    assert [m.id for m in bob.mailbox()] == [sent.id]


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.1 502 Bad Gateway\r\n\r\n<html>Bad Gateway",
        b"HTTP/1.1 200 OK\r\n\r\n<html>Sign in",
        b"HTTP/1.1 307 Moved\r\nLocation: /health\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 90\r\n\r\n{",
        b'HTTP/1.1 200 OK\r\n\r\n{"verdicts": []}',
        b"SSH-2.0-OpenSSH\r\n",
        b"",
    ],
)
def test_whatever_stands_in_the_coordinators_place_only_delays(proxy, carol, bob, answer):
    proxy.answer = answer
    sent = carol.send("bob", "x")
    assert sent.state == "queued"
    proxy.answer = None
    assert [m["id"] for m in bob.take()] == [sent.id]


def test_a_queued_send_that_is_refused_says_so_and_holds_up_nothing(fleet, alice, bob):
    fleet.stop_coordinator()
    wrong, right = alice.send("bobb", "typo"), alice.send("bob", "fine")
    fleet.start_coordinator()
    assert [m["id"] for m in bob.take()] == [right.id]
    assert "unknown_recipient" in alice.sees(wrong.id, "refused").reason
    drained(alice)
    assert alice.status(wrong.id[-8:]).state == "refused"
    [notice] = alice.take()
    assert (notice["data"]["ids"], "Did you mean bob?" in notice["body"]) == ([wrong.id], True)


def test_an_alias_that_changed_hands_meanwhile_refuses_and_late_mail_shows_its_age(fleet, alice, bob):
    carol = fleet.agent("carol", host="b")
    fleet.stop_coordinator()
    to_bob, to_carol = alice.send("bob", "for the old one"), alice.send("carol", "x")
    alice.host.stop()
    fleet.start_coordinator()
    bob.leave()
    fleet.advance(3 * HOUR)
    heir = fleet.host("b").client(script="heir", workspace="app")  # an agent would succeed it, and get its mail
    heir.identity(alias="bob", take=True)
    alice.host.start()
    assert "recipient_alias_changed" in alice.sees(to_bob.id, "refused").reason
    assert heir.inbox().messages == []
    assert f"{to_carol.id[-8:]} was sent 3 h ago" in carol.receive(wait=30).text


@pytest.mark.policy(sends_per_minute=2)
def test_a_rate_limit_defers_queued_mail_in_order_and_none_to_others(fleet, alice, bob):
    other = fleet.agent("other")
    task = bob.send("alice", "x", task=True)
    fleet.stop_coordinator()
    sent = [alice.send("bob", "x").id for _ in range(3)]
    unaffected = [other.send("bob", "y"), alice.send("other", "stop", priority="now")]
    fleet.start_coordinator()
    other.sees(unaffected[0].id, "received"), other.sees(unaffected[1].id, "received")
    # These are for the same recipient under other names, and a result would be let past the limit.
    sent += [alice.reply(task.id, "done", move="result").id, alice.reply(sent[2], "and this").id]
    other.sees(alice.send("other", "later").id, "received")
    assert [alice.status(message_id).state for message_id in sent[2:]] == ["queued"] * 3
    assert "rate limit" in alice.status(sent[2]).why
    fleet.advance(61), fleet.advance(61)
    drained(alice)
    assert [m.id for m in bob.mailbox() if m.sender == alice.at] == sent


@pytest.mark.policy(sends_per_minute=2)
def test_posts_that_wait_for_one_member_delay_no_mail_to_another(fleet, alice, bob):
    other = fleet.agent("other")
    for member in (alice, bob, other):
        member.room_join("dev")
    fleet.stop_coordinator()
    posts = [alice.send("#dev", "@bob x").id for _ in range(3)]
    direct = alice.send("other", "stop", priority="now")
    fleet.start_coordinator()
    other.sees(direct.id, "received")
    fleet.advance(61)
    assert [m["id"] for m in bob.take(3)] == posts


def test_mail_waits_for_recipients_that_started_while_the_coordinator_was_away(fleet, alice, bob):
    fleet.agent("w2", host="b", ephemeral=True).leave()
    alice.host.beat(), bob.host.beat()
    fleet.stop_coordinator()
    lead, workers = fleet.agent("lead"), [fleet.agent(f"w{n}", host="abb"[n]) for n in range(3)]
    sent = [[lead.send(f"w{n}", body).id for body in "12"] for n in range(3)]
    known = lead.send("alice", "x")
    bob.host.stop()
    fleet.start_coordinator()
    alice.sees(known.id, "received")
    bob.host.start()
    assert [[m["id"] for m in worker.take(2)] for worker in workers] == sent


def test_it_does_not_wait_for_a_host_that_stays_away(fleet, alice, bob):
    bob.host.beat(), bob.host.stop()
    fleet.stop_coordinator()
    typo, fine = alice.send("bobb", "x"), alice.send("bob", "x")
    fleet.start_coordinator()
    alice.sees(fine.id, "accepted")
    assert alice.status(typo.id).state == "queued"
    fleet.advance(5 * MINUTE)
    assert "unknown_recipient" in alice.sees(typo.id, "refused").reason


def test_a_coordinator_that_has_forgotten_a_session_learns_of_it_again(fleet, alice, bob):
    fleet.sql("DELETE FROM sessions WHERE id = $1", alice.id)
    assert alice.send("bob", "x").state == "accepted"
    fleet.sql("DELETE FROM sessions WHERE id = $1", alice.id)
    assert alice.whoami().alias == "alice"


def test_a_full_disk_is_named_and_loses_nothing(fleet, alice, bob):
    def cap(db, pages):
        db.execute(f"PRAGMA max_page_count = {pages}").fetchall()

    waiting = bob.send("alice", "already here")
    alice.expect()
    fleet.run(alice.host.parts.store.read(cap, 1))
    incoming = bob.send("alice", "z" * 60_000)
    until(lambda: (problem := alice.host.parts.link.problem) and problem.code == "disk_full", "the failed commit")
    assert bob.status(incoming.id).state == "accepted"
    assert [offer.id for offer in alice.receive().offers] == [waiting.id]
    fleet.stop_coordinator()
    with refused("disk_full", "not queued", "Free some space"):
        alice.send("bob", "x" * 60_000)

    fleet.run(alice.host.parts.store.read(cap, 10**6))
    fleet.start_coordinator()
    assert [m["id"] for m in alice.take(2)] == [waiting.id, incoming.id]
    assert bob.mailbox() == []


def test_a_queued_message_can_be_cancelled(fleet, alice, bob):
    fleet.stop_coordinator()
    regretted, kept = alice.send("bob", "drop the database"), alice.send("bob", "kept")
    assert alice.cancel(regretted.id[-8:], "no!").state == "cancelled"
    fleet.start_coordinator()
    drained(alice)
    assert [m.id for m in bob.mailbox()] == [kept.id]
    assert (alice.status(regretted.id).state, alice.status(regretted.id).reason) == ("cancelled", "no!")


def test_a_send_that_was_cancelled_while_queued_is_known_as_such_on_every_host(fleet, alice, bob):
    fleet.stop_coordinator()
    sent = alice.send("bob", "never mind")
    alice.cancel(sent.id, "a mistake")
    fleet.start_coordinator()
    until(lambda: fleet.sql("SELECT FROM sends WHERE id = $1", sent.id), "the coordinator to hear of it")
    assert (bob.status(sent.id[-8:]).state, bob.status(sent.id).reason) == ("cancelled", "a mistake")
    assert alice.send("bob", "never mind", id=sent.id).state == "cancelled"  # as an attempt that came late would be
    assert bob.mailbox() == []


def test_a_cancel_reaches_a_queued_message_that_had_been_committed_after_all(fleet, alice, bob):
    committed = alice.send("bob", "x")
    fleet.stop_coordinator()
    assert alice.send("bob", "x", id=committed.id).state == "queued"
    alice.cancel(committed.id)
    fleet.start_coordinator()
    bob.sees(committed.id, "cancelled")


def test_a_stored_send_that_no_longer_passes_is_refused_and_stops_nothing(fleet, alice, bob):
    fleet.stop_coordinator()
    odd, fine = alice.send("bob", "odd"), alice.send("bob", "fine")
    spoil = "UPDATE outbox SET item = json_set(item, '$.send.priority', 'loud') WHERE id = ?"
    fleet.run(alice.host.parts.store.write(lambda db: db.execute(spoil, [odd.id])))
    fleet.start_coordinator()
    assert [m["id"] for m in bob.take()] == [fine.id]
    assert "priority" in alice.sees(odd.id, "refused").reason
    assert odd.id[-8:] in alice.receive().notes[0]


def test_a_key_that_grows_too_long_in_its_normal_form_is_refused_at_once(fleet, bob, tmp_path):
    sender = fleet.agent(cwd=str(tmp_path))
    fleet.stop_coordinator()
    with refused("validation_failed", "normal form"):
        sender.send("bob", "x", claims=["path:" + "a/" * 508 + "b*/"])


def test_one_senders_mail_that_breaks_its_batch_holds_up_no_other_sender(fleet, alice, bob):
    other = fleet.agent("other")
    fleet.sql("ALTER TABLE messages ADD CONSTRAINT broken CHECK (subject <> 'poison')")
    fleet.stop_coordinator()
    poison, innocent = alice.send("bob", "poison"), other.send("bob", "innocent")
    fleet.start_coordinator()
    assert [m["id"] for m in bob.take()] == [innocent.id]
    assert alice.status(poison.id).state == "queued"


def test_after_one_timeout_nothing_waits_for_a_hung_coordinator(proxy, carol, bob, monkeypatch):
    proxy.paths.clear()
    with monkeypatch.context() as patch:
        patch.setattr(link, "_ANSWER_SECONDS", 0.5)
        proxy.hangs = True
        assert [carol.send("bob", body).state for body in "12"] == ["queued"] * 2
        assert carol.inbox().offline
    assert (proxy.paths.count("/v1/sends"), proxy.paths.count("/v1/inbox")) == (1, 0)
    proxy.hangs = False
    assert [m["body"] for m in bob.take(2)] == ["1", "2"]


def test_a_change_is_journalled_behind_a_batch_that_was_committed_before_it(fleet, alice, bob, monkeypatch):
    parts, committed, cancelled = alice.host.parts, threading.Event(), asyncio.Event()
    older, call, record = alice.send("bob", "older"), parts.link.call, parts.batch_log.record_change

    async def slow_answer(operation, request, *rest):
        answer = await call(operation, request, *rest)
        if "newer" in repr(request):
            committed.set()
            await cancelled.wait()
        return answer

    monkeypatch.setattr(parts.link, "call", slow_answer)
    monkeypatch.setattr(parts.batch_log, "record_change", lambda change: (cancelled.set(), record(change))[1])
    with ThreadPoolExecutor() as threads:
        threads.submit(alice.host.client(alice.id).send, "bob", "newer")
        assert committed.wait(60)
        alice.cancel(older.id)
    kinds = ["change" if entry.change else len(entry.batch.items) for entry in parts.journal.entries()]
    assert kinds[-3:] == [1, "change", 0]


def test_a_batch_that_the_coordinator_is_too_slow_for_is_sent_in_smaller_ones(fleet, alice, bob, monkeypatch):
    fleet.stop_coordinator()
    sent = [alice.send("bob", f"Number {number}").id for number in range(8)]
    batch_log = alice.host.parts.batch_log
    post = batch_log.post

    async def slow(items, *more, **options):
        if len(items) > 2:
            raise RogerError("unavailable", "The coordinator did not answer in time.")
        return await post(items, *more, **options)

    monkeypatch.setattr(batch_log, "post", slow)
    monkeypatch.setattr("roger_contract.limits.BACKOFF_SECONDS", 0.01)
    fleet.start_coordinator()
    assert [envelope["id"] for envelope in bob.expect(8)] == sent
