"""How long files are kept, on the coordinator and on a host, and that a backup has them."""

import os
from pathlib import Path

import pytest

from roger_contract.errors import RogerError
from roger_contract.limits import DAY, HOUR, MIB
from roger_coordinator.db import driver
from roger_ops.backups import archive, loading, saving
from tests.support.attachments import received
from tests.support.failures import refused

pytestmark = pytest.mark.extended


def stored(fleet):
    return {row[0] for row in fleet.sql("SELECT data FROM file_chunks")}


def copies(host):
    return {path.read_bytes() for path in Path(host.parts.copies.folder).iterdir()}


@pytest.mark.representative
def test_a_file_is_kept_for_14_days_after_its_message_settles_or_its_task_ends(fleet, alice, bob, file):
    plain = alice.send("bob", "x", attach=[file("plain", b"plain"), file("shared", b"shared")])
    task = alice.send("bob", "x", task=True, attach=[file("task", b"task"), file("shared", b"shared")])
    bob.take(2)
    carol = fleet.agent("carol", host="b")
    alice.send("carol", "x", attach=[file("unread", b"unread")])
    carol.expect()
    alice.host.http().put("attachments", content=b"never named").raise_for_status()
    fleet.advance(13 * DAY)
    assert stored(fleet) == {b"plain", b"shared", b"task", b"unread"}
    fleet.advance(2 * DAY)
    assert stored(fleet) == {b"shared", b"task", b"unread"}
    assert copies(bob.host) == {b"unread"}
    assert [attachment.removed for attachment in alice.thread(plain.id).messages[0].attachments] == [True, True]
    assert "Attached: (removed: it is no longer kept)" in bob.tool("roger_message", {"id": plain.id}).text
    with refused("attachment_removed"):
        bob.attachment(plain.id, "plain")

    bob.reply(task.id, "Done", move="result")
    fleet.advance(13 * DAY)
    assert Path(bob.attachment(task.id, "task").path).read_bytes() == b"task"
    fleet.advance(2 * DAY)
    assert stored(fleet) == {b"unread"}
    assert received(carol) == [b"unread"]


def test_a_hosts_budget_drops_the_oldest_copies_and_never_what_waits(fleet, alice, bob, file):
    alice.host.parts.copies.budget = bob.host.parts.copies.budget = 40
    for letter in "abcde":
        alice.send("bob", "x", attach=[file(content=letter.encode() * 10)])
        bob.take()
        fleet.advance(HOUR)
    assert copies(bob.host) == {letter.encode() * 10 for letter in "bcde"}

    waiting = [alice.send("bob", "x", attach=[file(content=letter.encode() * 10)]) for letter in "fgh"]
    alice.sees(waiting[-1].id, "received")
    assert received(bob, 2) == [b"f" * 10, b"g" * 10], "the third is beyond the share of pending mail"
    bob.take(2)
    assert received(bob) == [b"h" * 10]

    fleet.stop_coordinator()
    assert alice.send("bob", "x", attach=[file(content=b"i" * 15)]).state == "queued"
    with pytest.raises(RogerError, match="Queued files would be over"):
        alice.send("bob", "x", attach=[file(content=b"j" * 15)])
    fleet.offset += 30 * DAY
    alice.host.parts.copies.budget = 0
    fleet.run(alice.host.parts.housekeeping.copy_retention.tidy())
    assert copies(alice.host) == {b"i" * 15}


def test_a_backup_has_the_files(fleet, postgres, alice, bob, file, tmp_path):
    content = os.urandom(MIB) + bytes(range(256))
    alice.send("bob", "x", attach=[file(content=content)])

    async def restored(url):
        await saving.save(fleet.database_url, str(tmp_path / "backup.zip"))
        with archive.opened(str(tmp_path / "backup.zip")) as backup:
            await loading.load(url, backup, None, replace=True)
        db = await driver.connect(url)
        rows = await db.fetch("SELECT data FROM attachments JOIN file_chunks USING (file) ORDER BY number")
        await db.close()
        return b"".join(row[0] for row in rows)

    with postgres.database() as url:
        assert fleet.run(restored(url)) == content
