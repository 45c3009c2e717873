"""A host's SQLite file is deleted or damaged."""

import os
import shutil
import sqlite3

import pytest

from roger_contract.errors import RogerError
from roger_wilco import Client
from tests.hostd.damage import delete_sqlite
from tests.rig.waiting import until

pytestmark = pytest.mark.extended


def overwrite_sqlite(host):
    (host.state_dir / "host.sqlite").write_bytes(b"not a database" * 100)


@pytest.mark.parametrize("harm", [delete_sqlite, overwrite_sqlite])
def test_queued_sends_and_unread_mail_outlast_the_file(fleet, alice, bob, harm):
    unread = bob.send("alice", "unread")
    bob.sees(unread.id, "received")
    fleet.stop_coordinator()
    gone_out = alice.send("bob", "gone out")
    fleet.start_coordinator()
    bob.take()
    fleet.stop_coordinator()
    first, withdrawn, last = (alice.send("bob", body) for body in "123")
    alice.cancel(withdrawn.id)
    alice.host.stop()
    harm(alice.host)
    alice.host.start()
    assert [alice.status(sent.id).state for sent in (first, withdrawn)] == ["queued", "cancelled"]
    assert alice.health().queued == 2
    after = alice.send("bob", "4")
    fleet.start_coordinator()
    assert [mail["id"] for mail in bob.take(3)] == [first.id, last.id, after.id]
    assert [mail["id"] for mail in alice.take()] == [unread.id]
    assert alice.status(gone_out.id).state == "delivered"
    assert (alice.host.state_dir / "damaged.sqlite").exists() == (harm is overwrite_sqlite)


@pytest.mark.representative
def test_a_file_that_has_silently_lost_its_latest_commits_is_noticed(fleet, alice, bob):
    fleet.stop_coordinator()
    sent = [alice.send("bob", "1")]
    alice.host.stop()
    earlier = (file := alice.host.state_dir / "host.sqlite").read_bytes()
    alice.host.start()
    sent.append(alice.send("bob", "2"))
    alice.host.stop()
    file.write_bytes(earlier)
    alice.host.start()
    fleet.start_coordinator()
    assert [mail["id"] for mail in bob.take(2)] == [one.id for one in sent]


def test_a_send_that_a_crash_kept_out_of_the_journal_gets_there_when_it_is_repeated(fleet, alice, bob):
    fleet.stop_coordinator()
    sent = alice.send("bob", "1")
    alice.host.stop()
    shutil.rmtree(alice.host.state_dir / "journal")
    alice.host.start()
    assert alice.send("bob", "1", id=sent.id).repeat
    alice.host.stop()
    delete_sqlite(alice.host)
    alice.host.start()
    assert alice.status(sent.id).state == "queued"


def test_a_file_that_is_deleted_under_a_running_daemon_is_noticed(fleet, alice):
    store = alice.host.parts.store
    fleet.run(alice.host.parts.housekeeping.round())
    assert not store.damage.done()
    delete_sqlite(alice.host)
    fleet.run(alice.host.parts.housekeeping.round())
    assert "deleted" in store.damage.result().message


def change_a_word(file):
    file.write_bytes(file.read_bytes().replace(b"do not deploy", b"do now deploy"))


def break_its_encoding(file):
    file.write_bytes(file.read_bytes().replace(b"do not deploy", b"do \xff\xfe\xfd deploy"))


def wipe_the_inbox_page(file):
    db = sqlite3.connect(file)
    [page] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'inbox'").fetchone()
    db.close()
    with file.open("r+b") as opened:
        os.pwrite(opened.fileno(), b"\x07" * 4096, (page - 1) * 4096)


@pytest.mark.parametrize("harm", [change_a_word, break_its_encoding, wipe_the_inbox_page])
def test_damage_that_shows_only_in_use_is_never_offered_and_needs_no_manual_step(processes, harm):
    with (
        Client("sender", config=processes.config("a"), workspace="app") as sender,
        Client("reader", config=processes.config("b"), workspace="app", alias="reader", transcript="t.jsonl") as reader,
    ):
        reader.whoami()
        sent = sender.send("reader", "do not deploy")
        until(lambda: sender.status(sent.id).state == "received", "the receipt")
        processes.stop("b")
        harm(processes.folder / "b.state" / "host.sqlite")
        processes.start("b")

        def offers():
            try:
                return reader.receive().offers
            except RogerError as error:
                assert error.code == "unavailable"

        assert [offer.line for offer in until(offers, "the mail")] == [sender.read(sent.id).envelope]
        assert "is damaged" in processes.log("b")
