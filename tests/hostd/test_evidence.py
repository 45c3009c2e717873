import errno
import json
import os

import pytest

from roger_contract.limits import DAY
from roger_contract.models.local import Transcript
from roger_hostd.machine import disk
from roger_hostd.transcripts import scanner
from tests.hostd.damage import delete_sqlite
from tests.rig.waiting import until
from tests.support.failures import refused


@pytest.fixture
def sent(alice, bob):
    sent = alice.send("bob", "the real thing")
    bob.expect()
    return sent


def line_of(agent):
    return agent.receive().offers[0].line


def record(agent, text, **changes):
    return json.dumps({"session": agent.id, "role": "user", "text": text} | changes) + "\n"


def append(agent, text):
    with agent.transcript.open("a") as file:
        file.write(text)


def fail(_):
    raise OSError(errno.EIO, "Input/output error")


LOOK_ALIKES = {
    "the ID alone": lambda agent, line: record(agent, json.loads(line)["id"]),
    "a changed body": lambda agent, line: record(agent, line.replace("real", "fake")),
    "another recipient's": lambda agent, line: record(agent, line.replace(agent.id, "other")),
    "cut short": lambda agent, line: record(agent, line[:-1]),
    "respelt": lambda agent, line: record(agent, json.dumps(json.loads(line))),
    "inside a body": lambda agent, line: record(agent, json.dumps({"body": f"\n{line}\n"})),
    "quoted": lambda agent, line: record(agent, f"  > {line}"),
    "assistant prose": lambda agent, line: record(agent, line, role="assistant"),
    "another session's record": lambda agent, line: record(agent, line, session="other"),
    "another field": lambda agent, line: record(agent, "", arguments=line),
    "half written": lambda agent, line: record(agent, line)[:-1],
    "no record": lambda agent, line: f"{line}\n[{line}]\n{'[' * 100_000}sentAt\n",
    "a lying part": lambda agent, line: record(
        agent, json.dumps({"id": json.loads(line)["id"], "offset": 0, "total": 9, "text": line[:9]}, separators=",:")
    ),
}


@pytest.mark.parametrize("forge", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_a_look_alike_is_no_evidence(alice, bob, sent, forge):
    line = line_of(bob)
    append(bob, forge(bob, line))
    assert bob.verify().count == 1
    append(bob, "\n" + record(bob, f"Before.\r\n{line}\r\nAfter."))
    assert bob.verify().count == 0
    assert alice.sees(sent.id, "delivered").evidence == "transcript"


def test_a_file_watch_finds_evidence_with_no_further_call(fleet, alice, tmp_path):
    path = tmp_path / "not" / "yet" / "made.jsonl"
    agent = fleet.agent("late", host="b", transcript=Transcript("plain", str(path)))
    agent.transcript = path
    for body in ("the file does not exist", "now it does"):
        sent = alice.send("late", body)
        text = agent.receive(wait=30).text
        path.parent.mkdir(parents=True, exist_ok=True)
        agent.save(text)
        until(lambda sent=sent: alice.status(sent.id).state == "delivered", "the watch", timeout=20)  # before any round


@pytest.mark.parametrize("failing", ["sync", "sync_path"])
def test_nothing_counts_until_an_fsync_succeeds(alice, bob, sent, monkeypatch, failing):
    line = line_of(bob)
    with monkeypatch.context() as patch:
        patch.setattr(disk, failing, fail)
        bob.save(line)
        assert (bob.verify().count, alice.status(sent.id).evidence) == (1, None)
    assert bob.verify().count == 0


def test_repeats_back_off_while_fsync_fails(fleet, alice, bob, sent, monkeypatch):
    def showings():
        shown = 0
        for _ in range(10):
            if (mail := bob.receive()).offers:
                bob.save(mail.text)
                shown += 1
        return shown

    bob.expect()
    with monkeypatch.context() as patch:
        patch.setattr(disk, "sync", fail)
        counts = [showings()]
        for _ in range(3):
            fleet.advance(61, sweep=False)
            counts.append(showings())
        assert counts == [3, 1, 0, 1]
        later = alice.send("bob", "new mail is not held back")
        assert [offer.id for offer in bob.receive(wait=30).offers] == [later.id]
    assert bob.verify().count == 1


def test_a_note_that_cannot_be_deleted_is_shown_once(fleet, alice, bob, sent):
    def read_only(on):
        fleet.run(bob.host.parts.store.read(lambda db: db.execute(f"PRAGMA query_only = {on}").fetchall()))

    alice.nudge(sent.id)
    until(lambda: bob.receive(peek=True).notes, "the note")
    read_only(True)
    assert [len(bob.receive().notes) for _ in range(3)] == [1, 0, 0]
    read_only(False)
    assert bob.receive().notes == []
    alice.nudge(sent.id)
    until(lambda: bob.receive().notes, "the same note anew")


@pytest.mark.parametrize("how", ["replaced", "rewritten", "truncated"])
def test_reading_survives_a_changed_file(alice, bob, sent, how):
    bob.save("padding " * 2000)
    bob.take()
    second = alice.send("bob", "after compaction")
    bob.expect()
    content = record(bob, line_of(bob)) + ("" if how == "truncated" else record(bob, "summary " * 3000))
    if how == "replaced":
        bob.transcript.unlink()
    bob.transcript.write_text(content)
    assert bob.verify().count == 0
    alice.sees(second.id, "delivered")
    assert bob.receive().offers == []  # what was delivered before is not shown again


def test_parts_that_a_rewrite_removed_are_missing_again(alice, bob):
    alice.send("bob", "x" * 3000)
    bob.expect()
    first = bob.receive(budget=2000)
    bob.save(first.text)
    assert json.loads(bob.receive(budget=2000).offers[0].line)["offset"] > 0
    bob.transcript.write_text(record(bob, "compacted"))
    assert bob.receive(budget=2000).offers[0].line == first.offers[0].line


def test_only_what_is_new_is_read(alice, bob, sent, monkeypatch):
    bob.take()
    size, starts, lines = bob.transcript.stat().st_size, [], scanner._lines
    monkeypatch.setattr(scanner, "_lines", lambda file, start: starts.append(start) or lines(file, start))
    bob.host.stop(), bob.host.start()
    alice.send("bob", "next")
    bob.take()
    assert set(starts) == {size}


def test_a_pipe_or_a_device_is_no_transcript(fleet, alice, bob, sent):
    os.mkfifo(bob.transcript)
    assert bob.verify().count == 1  # and the daemon does not hang on it
    for path in (str(bob.transcript), "/dev/zero", "relative.jsonl"):
        with refused("validation_failed", path):
            fleet.agent(transcript=Transcript("plain", path))


def test_a_missing_file_never_lowers_the_standard(fleet, alice, bob, sent):
    later = fleet.host("b").client(bob.id)
    assert later.address().evidence == later.whoami().evidence == "transcript"
    with refused("illegal_move", "transcript"):
        later.fetch()
    later.read(sent.id), later.reply(sent.id, "I have seen it")
    assert later.verify().count == 1
    alice.sees(sent.id, "received")


def test_a_lost_inbox_is_sent_again_and_what_was_saved_is_not_shown_twice(fleet, alice, bob, sent):
    shown = line_of(bob)
    unread = alice.send("bob", "never shown")
    alice.sees(unread.id, "received")
    bob.host.stop()
    bob.save(shown)
    delete_sqlite(bob.host)
    bob.host.start()
    assert [m["id"] for m in bob.expect()] == [unread.id]
    alice.sees(sent.id, "delivered")


@pytest.mark.parametrize("days", [0, 8])
def test_a_replay_from_a_restored_coordinator_is_recognised_before_and_after_clean_up(fleet, alice, bob, sent, days):
    bob.take()
    fleet.advance(days * DAY, sweep=False)
    fleet.run(bob.host.parts.housekeeping.round())
    rows = fleet.run(bob.host.parts.store.read(lambda db: db.execute("SELECT id FROM inbox").fetchall()))
    assert len(rows) == (0 if days else 1)
    fleet.sql("UPDATE deliveries SET state = 'accepted', settled_at = NULL")
    fleet.sql("UPDATE inboxes SET cursor = 0, pending = 1 WHERE session = $1", bob.id)
    fleet.sql("UPDATE messages SET review_at = 'infinity'")
    fleet.stop_coordinator(), fleet.start_coordinator()
    assert bob.receive().offers == []
    alice.sees(sent.id, "delivered")


def test_the_host_never_drops_a_pending_row(fleet, bob, sent):
    fleet.advance(100 * DAY)
    [offer] = bob.receive().offers
    assert offer.id == sent.id
    assert f"{sent.id[-8:]} was sent 100 d ago" in bob.receive().text


@pytest.mark.parametrize("offline", [False, True])
def test_a_host_that_knows_of_no_transcript_cannot_settle_by_token(fleet, alice, bob, sent, offline):
    bob.host.stop()
    delete_sqlite(bob.host)
    bob.host.start()
    if offline:
        fleet.stop_coordinator()
    forgetful = bob.host.client(bob.id)
    forgetful.read(sent.id)
    if offline:
        fleet.start_coordinator()
    fleet.run(bob.host.parts.reporter.flush())
    assert alice.sees(sent.id, "received").evidence is None
    assert [m["id"] for m in bob.take()] == [sent.id]
    assert alice.sees(sent.id, "delivered").evidence == "transcript"


def test_a_file_name_that_is_not_utf_8_does_not_stop_the_watch(alice, bob):
    for number in range(3):
        sent = alice.send("bob", "x")
        text = bob.receive(wait=30).text
        with open(os.fsencode(bob.transcript.parent) + b"/caf\xe9%d" % number, "w"):
            bob.save(text)
        until(lambda sent=sent: alice.status(sent.id).state == "delivered", "the watch", timeout=20)
