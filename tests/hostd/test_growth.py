"""A daemon's work must not grow with its history or its backlog. These count SQLite's steps, and not time."""

import gc
import os

import pytest

from roger_contract import limits, wire
from roger_contract.models.link import Heartbeat
from roger_contract.models.local import Hello
from roger_hostd.sessions.session import Profile, Session
from roger_hostd.sessions.table import SessionTable
from roger_hostd.storage import inbox
from tests.rig.waiting import until

ROWS = 3000
_INBOX_ROWS = """
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :rows)
    INSERT INTO inbox (session, id, epoch, seq, priority, sent_at, state, settled_at, checksum, envelope)
    SELECT :session, :state || n, 0, 1000000 + n, 'normal', 0, :state, :settled, :checksum, '{}'
    FROM numbers
"""
_OUTBOX_ROWS = """
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :rows)
    INSERT INTO outbox (id, session, fingerprint, queued_at, state, item) SELECT n, :session, '', :now, 'refused', '{}'
    FROM numbers
"""


@pytest.fixture
def steps(fleet, alice, bob):
    """Bob has one real message, ahead of thousands in every state. The list grows by one for each step from now."""
    alice.send("bob", "the first")
    bob.expect()
    taken = []

    def fill(db):
        values = {"rows": ROWS, "session": bob.id, "now": fleet.clock(), "checksum": inbox.checksum("{}")}
        for state in ("pending", "delivered", "withdrawn"):
            db.execute(_INBOX_ROWS, values | {"state": state, "settled": None if state == "pending" else fleet.clock()})
        db.execute(_OUTBOX_ROWS, values)
        db.set_progress_handler(lambda: taken.append(1), 1)

    bob.save("Hello.")
    fleet.run(bob.host.parts.store.write(fill))
    return taken


def test_a_daemon_at_rest_scans_nothing(fleet, bob, steps):
    bob.host.beat()
    fleet.run(bob.host.parts.housekeeping.round())
    assert 0 < len(steps) < ROWS


def test_a_backlog_adds_nothing_to_the_work_for_one_message(alice, bob, steps):
    mail = bob.receive(limit=1, again_after=60)
    bob.save(mail.text)
    assert bob.receive(limit=1, again_after=60).offers[0].id == "pending1"
    alice.sees(mail.offers[0].id, "delivered")
    assert 0 < len(steps) < ROWS
    assert list(bob.host.parts.roster.sessions[bob.id].offered) == ["pending1"]


def test_one_answer_holds_only_so_much_of_a_backlog(alice, bob, monkeypatch):
    monkeypatch.setattr(limits, "MAIL_BYTES", 10_000)
    sent = [alice.send("bob", f"{number} " + "x" * 6000).id for number in range(2)]
    until(lambda: bob.verify().count == 2, "both to arrive")
    for message_id, more, budget in zip(sent, (True, False), (None, 10**9), strict=True):
        assert bob.receive(budget=10**9).more == more
        mail = bob.receive(budget=budget)
        assert ([offer.id for offer in mail.offers], mail.more) == ([message_id], more)
        bob.save(mail.text)


def test_a_change_of_activity_is_told_for_that_session_alone(fleet, alice, monkeypatch):
    fleet.agent("neighbour")
    alice.host.beat()
    link, told = alice.host.parts.link, []
    call = link.call

    async def note(operation, request, *more):
        if isinstance(request, Heartbeat):
            told.append([(beat.session, beat.activity) for beat in request.live])
        return await call(operation, request, *more)

    monkeypatch.setattr(link, "call", note)
    alice.activity("working")
    until(lambda: alice.whoami().presence == "working", "the board to show it")
    assert [(alice.id, "working")] in told


def test_a_daemon_at_rest_looks_at_few_of_its_finished_sessions_and_at_each_in_time(fleet, alice, monkeypatch):
    host, looked_at = alice.host, set()
    finished = [
        Profile(id=f"s{n}", kind="agent", workspace="app", exited=True, used_at=fleet.clock()) for n in range(ROWS)
    ]
    rows = [(profile.id, wire.encode(profile).decode()) for profile in finished]
    fleet.run(host.parts.store.write(lambda db: db.executemany("INSERT INTO sessions VALUES (?, ?)", rows).close()))
    host.stop()
    host.start()
    fleet.run(host.parts.housekeeping.round())

    def note(session, name):
        looked_at.add(id(session))
        return object.__getattribute__(session, name)

    monkeypatch.setattr(Session, "__getattribute__", note)
    host.beat()
    fleet.run(host.parts.housekeeping.round())
    monkeypatch.undo()
    assert 0 < len(looked_at) < 50
    with host.client(Hello(session="s7", pid=os.getpid())) as resumed:
        resumed.whoami()
    fleet.advance(limits.HOST_SESSION_SECONDS + limits.DAY, sweep=False)
    assert "s7" in [session.address.partition(":")[2] for session in alice.board().sessions]
    for _ in range(ROWS // 20 + 2):
        fleet.run(host.parts.housekeeping.round())
    assert set(host.parts.roster.sessions) == {alice.id, "s7"}


def _objects_of(prefix):
    gc.collect()
    return [each for each in gc.get_objects() if type(each) in (Session, Profile) and each.id.startswith(prefix)]


def test_a_finished_session_leaves_no_objects_behind_and_comes_back_as_it_was(fleet, alice):
    host = alice.host
    for n in range(3):
        with host.client(Hello(session=f"ended{n}", alias=f"name{n}", pid=os.getpid())) as client:
            client.room_join("lobby")
            client.check()
            client.leave()
    until(lambda: not _objects_of("ended"), "them to be archived, with no round")
    assert host.parts.roster.by_process(os.getpid(), besides="ended2").id == "ended1"
    host.stop()
    host.start()
    until(lambda: not _objects_of("ended0"), "a new daemon to leave them archived")
    fleet.stop_coordinator()
    with host.client(Hello(session="ended0", pid=os.getpid())) as resumed:
        assert (resumed.address().alias, resumed.check().rooms) == ("name0", ["#lobby"])


def test_an_archived_session_that_is_still_held_stays_one_object():
    sessions, held = SessionTable(), Session(Profile(id="s", kind="agent", workspace="app", alias="ann", exited=True))
    held.used_at = 5
    sessions.archive(held)
    assert sessions.loaded() == sessions.mentioning("an") == sessions.used_since(5) == []
    assert sessions.mentioning("ann") == [held]
    sessions.archive(held)
    del held
    assert [(session.profile.alias, session.last_used_at) for session in sessions.used_since(4)] == [("ann", 5)]
