"""Files get through outages, cut connections, full disks and restores, and hold up only what they must."""

import asyncio
import errno
import os
import shutil
from pathlib import Path

import pytest

from roger_contract import ids, limits
from roger_contract.errors import RogerError
from roger_contract.models.link import Outgoing
from roger_contract.models.sending import Send
from roger_hostd.inbound import downloads
from roger_hostd.machine import disk
from roger_hostd.outbound import attaching
from tests.hostd.damage import delete_sqlite
from tests.rig.waiting import until
from tests.support.attachments import paths_in, received, shown
from tests.support.proxy import Proxy

pytestmark = pytest.mark.extended

LARGE = 3 * limits.MIB


def behind_a_proxy(fleet, name):
    proxy = Proxy(fleet)
    fleet.host(name, coordinatorUrl=proxy.url)
    proxy.stalls_files = True
    return proxy


def bodies(mail):
    return [envelope["body"] for envelope in mail]


def fill(monkeypatch, host):
    """Have each sync of a file in this host's folder of copies find the disk full."""

    def sync(descriptor, honest=disk.sync):
        names = Path(host.parts.copies.folder).glob("unfinished-*")
        if any(os.path.samestat(os.fstat(descriptor), name.stat()) for name in names):
            raise OSError(errno.ENOSPC, "No space left on device")
        honest(descriptor)

    monkeypatch.setattr(disk, "sync", sync)


@pytest.mark.representative
def test_an_offline_send_keeps_its_own_copy_through_edits_and_the_loss_of_sqlite(fleet, alice, bob, file):
    fleet.stop_coordinator()
    sent = [alice.send("bob", "1", attach=[file(content=b"as sent")]), alice.send("bob", "2")]
    assert [one.state for one in sent] == ["queued", "queued"]
    file(content=b"edited since")
    alice.host.stop()
    delete_sqlite(alice.host)
    alice.host.start()
    fleet.start_coordinator()
    assert received(bob, 2) == [b"as sent"]
    assert bodies(bob.expect(2)) == ["1", "2"]


def test_a_stalled_upload_holds_up_only_its_senders_later_mail_and_is_repeated(fleet, bob, file, monkeypatch):
    monkeypatch.setattr(attaching, "_UPLOAD_SECONDS", 0.2)
    proxy, log = behind_a_proxy(fleet, "a"), file(content=LARGE)
    alice, anna = fleet.agent("alice"), fleet.agent("anna")
    sent = alice.send("bob", "large", attach=[log])
    until(lambda: proxy.stalled, "the upload to stall")
    assert (sent.state, alice.status(sent.id).why) == ("queued", "its files are being uploaded")
    alice.send("bob", "later")
    alice.send("bob", "urgent", priority="now")
    anna.send("bob", "another's", attach=[file("small", b"small")])
    assert sorted(bodies(bob.take(2))) == ["another's", "urgent"]
    proxy.stalls_files = False
    assert received(bob, 2) == [log.read_bytes()]
    assert bodies(bob.expect(2)) == ["large", "later"]
    until(lambda: fleet.sql("SELECT count(*) FROM files")[0][0] == 2, "the part that came first to be discarded")


def test_a_send_that_fails_is_not_overtaken_by_an_upload_in_its_batch(fleet, alice, bob, file):
    parts = alice.host.parts

    async def send_together():
        files = await parts.copies.take([str(file())])
        sends = [Send("bob", "1", id=ids.mint()), Send("bob", "2", id=ids.mint(), attachments=files)]
        return await asyncio.gather(*(parts.sender.add(Outgoing(session=alice.id, send=one)) for one in sends))

    fleet.stop_coordinator()
    assert [sent.state for sent in fleet.run(send_together())] == ["queued", "queued"]
    fleet.start_coordinator()
    assert bodies(bob.take(2)) == ["1", "2"]


def test_a_cancelled_upload_lets_later_mail_go(fleet, bob, file, monkeypatch):
    monkeypatch.setattr(attaching, "_UPLOAD_SECONDS", 0.2)
    behind_a_proxy(fleet, "a")
    alice = fleet.agent("alice")
    sent = alice.send("bob", "large", attach=[file(content=LARGE)])
    alice.send("bob", "later")
    assert alice.cancel(sent.id).state == "cancelled"
    assert bodies(bob.expect()) == ["later"]


@pytest.mark.representative
def test_a_stalled_download_holds_up_only_its_recipients_later_mail_and_is_repeated(fleet, alice, file):
    proxy, log = behind_a_proxy(fleet, "b"), file(content=LARGE)
    bob, bea = fleet.agent("bob", host="b"), fleet.agent("bea", host="b")
    alice.send("bob", "earlier")
    alice.send("bob", "large", attach=[log])
    alice.send("bob", "later")
    alice.send("bob", "urgent", priority="now", attach=[file("small", b"small")])
    alice.send("bea", "another's", attach=[file("other", b"other")])
    until(lambda: proxy.stalled, "the download to stall")
    assert received(bea) == [b"other"]
    assert bodies(bob.take(2)) == ["urgent", "earlier"]
    bob.listen()
    proxy.stalls_files = False
    assert bob.notification(30).priority == "normal"
    assert received(bob, 2) == [log.read_bytes()]
    assert bodies(bob.expect(2)) == ["large", "later"]


def test_a_download_outlasts_its_daemon_and_ends_with_its_message(fleet, alice, file):
    proxy, log = behind_a_proxy(fleet, "b"), file(content=LARGE)
    bob = fleet.agent("bob", host="b")
    regretted = alice.send("bob", "regretted", attach=[file("first", LARGE)])
    alice.send("bob", "later")
    alice.send("bob", "large", attach=[log])
    until(lambda: proxy.stalled, "the download to stall")
    alice.cancel(regretted.id)
    assert bodies(bob.take()) == ["later"]
    until(lambda: proxy.stalled == 2, "the next download to stall")
    bob.host.stop()
    proxy.stalls_files = False
    bob.host.start()
    assert received(bob) == [log.read_bytes()]
    assert len(os.listdir(bob.host.parts.copies.folder)) == 1


def test_wrong_bytes_are_never_offered_and_an_edited_copy_is_replaced(fleet, alice, bob, file):
    bob.host.stop()
    sent = alice.send("bob", "x", attach=[file(content=b"right")])
    fleet.sql("UPDATE file_chunks SET data = 'wrong'")
    bob.host.start()
    with pytest.raises(RogerError, match="other bytes"):
        bob.attachment(sent.id, "build.log")
    assert not bob.receive().offers
    fleet.sql("UPDATE file_chunks SET data = 'right'")
    [path] = paths_in(shown(bob))
    assert path.read_bytes() == b"right"
    path.chmod(0o600)
    path.write_bytes(b"edits")
    assert Path(bob.attachment(sent.id, "build.log").path).read_bytes() == b"right"
    fleet.stop_coordinator()
    assert bob.attachment(sent.id, "build.log").path == str(path)


def test_a_full_disk_refuses_a_send_and_delays_a_delivery_only_for_a_while(
    fleet, alice, bob, file, monkeypatch, caplog
):
    with monkeypatch.context() as patch:
        fill(patch, alice.host)
        with pytest.raises(RogerError, match="is full"):
            alice.send("bob", "x", attach=[file()])
        assert alice.host.parts.copies.is_empty()
    with monkeypatch.context() as patch:
        fill(patch, bob.host)
        sent = alice.send("bob", "x", attach=[file()])
        until(lambda: "is full" in caplog.text, "the download to fail")
        assert not bob.receive().offers
        fleet.advance(downloads.RETRY_SECONDS)
        assert "Attached: (not here, for lack of room" in shown(bob)
    assert paths_in(bob.tool("roger_message", {"id": sent.id}).text)[0].read_bytes() == b"the log\n"


def test_a_full_database_refuses_a_send(fleet, alice, bob, file):
    fleet.sql("CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'")
    fleet.sql("CREATE TRIGGER fill BEFORE INSERT ON file_chunks EXECUTE FUNCTION fill()")
    with pytest.raises(RogerError, match=r"database is full.*Nothing was sent"):
        alice.send("bob", "x", attach=[file(content=LARGE)])
    fleet.sql("DROP FUNCTION fill CASCADE")
    assert alice.send("bob", "the next").state == "accepted"


def test_a_queued_send_whose_copy_is_lost_is_refused_and_its_sender_is_told(fleet, alice, bob, file):
    fleet.stop_coordinator()
    sent = alice.send("bob", "x", attach=[file()])
    alice.send("bob", "later")
    shutil.rmtree(alice.host.parts.copies.folder)
    fleet.start_coordinator()
    assert bodies(bob.expect()) == ["later"]
    assert "copy of it is lost" in alice.sees(sent.id, "refused").reason
    assert "'build.log' could not be uploaded" in alice.expect()[0]["body"]


def test_a_message_that_is_sent_again_after_a_restore_has_its_files(fleet, backup, alice, bob, file):
    restore = backup()
    bob.host.stop()
    kept = alice.send("bob", "kept", attach=[file(content=b"as sent")])
    lost = alice.send("bob", "lost", attach=[file("lost.log", b"lost")])
    alice.send("bob", "later")
    file(content=b"edited since")
    os.unlink(alice.attachment(lost.id, "lost.log").path)
    line = alice.read(kept.id).envelope
    restore()
    bob.host.start()
    text = shown(bob, 3)
    assert [path.read_bytes() for path in paths_in(text)] == [b"as sent"]
    assert line in text and "Attached: (removed: " in text
    assert bodies(bob.expect(3)) == ["kept", "lost", "later"]


def test_an_upload_that_the_database_has_lost_is_repeated_and_nothing_overtakes_it(
    fleet, alice, bob, file, monkeypatch
):
    carol = fleet.agent("carol", host="b")
    fleet.stop_coordinator()
    alice.send("bob", "1", attach=[file()])
    alice.send("*", "2", priority="normal")
    alice.send("carol", "3")
    link, lost = alice.host.parts.link, []

    async def upload_and_lose(*arguments, honest=link.upload):
        uploaded = await honest(*arguments)
        if not lost:
            lost.append(await fleet.coordinator.database.transact(lambda tx: tx.db.execute("DELETE FROM files")))
        return uploaded

    monkeypatch.setattr(link, "upload", upload_and_lose)
    fleet.start_coordinator()
    assert bodies(carol.expect(2)) == ["2", "3"]
    assert received(bob, 2) == [b"the log\n"] and lost == ["DELETE 1"]
