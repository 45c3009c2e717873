"""A transcript in SQLite is read beside its owner, and is on disk before it counts."""

import os
import sqlite3
import subprocess
import sys

import pytest

from roger_contract.models.local import Transcript
from roger_hostd.machine import disk
from roger_hostd.transcripts import formats
from tests.hostile.properties import ENVELOPE, ID
from tests.support.opencode_database import SCHEMA, Rows

# Plays the harness. It is a process of its own, since locks belong to a process, and it fails if it meets a lock.
_OWNER = """
import ast, sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
for line in sys.stdin:
    for statement in ast.literal_eval(line).split(";\\n"):
        db.execute(statement).fetchall()
    print(flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "open?code #1.db"


@pytest.fixture
def owner(path):
    with subprocess.Popen([sys.executable, "-c", _OWNER, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:

        def run(sql):
            child.stdin.write(f"{sql!a}\n".encode())
            child.stdin.flush()
            assert child.stdout.readline(), "the owner failed"

        run(f"PRAGMA journal_mode = WAL;\nPRAGMA synchronous = NORMAL;\n{SCHEMA}")
        run.process = child
        yield run


def scan(path, bookmark=None):
    return formats.scan("opencode", str(path), "s", bookmark)


def test_each_reading_goes_on_from_the_last_and_sees_only_commits(owner, path):
    rows = Rows("s")
    owner(rows.prompt("hello") + rows.answer() + rows.prompt(ENVELOPE) + "BEGIN IMMEDIATE;\n" + rows.answer())
    first = scan(path)
    assert first.sightings == []
    owner("COMMIT")
    second = scan(path, first.bookmark)
    assert ([sighting.id for sighting in second.sightings], second.from_start) == ([ID], False)
    unchanged = scan(path, second.bookmark)
    assert (unchanged.sightings, unchanged.from_start) == ([], False)
    owner("DELETE FROM message WHERE time_created > 2")  # as after /undo
    undone = scan(path, second.bookmark)
    assert (undone.sightings, undone.from_start) == ([], True)


def test_a_reading_syncs_the_log_and_the_database_and_changes_neither(owner, path, monkeypatch):
    rows, synced, files = Rows("s"), set(), [path, path.with_name(f"{path.name}-wal")]
    owner(rows.prompt(ENVELOPE) + rows.answer())
    owner.process.kill()  # so that a reader that could checkpoint would, as the last to close
    owner.process.wait()
    before = [file.read_bytes() for file in files]
    monkeypatch.setattr(disk, "sync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    assert scan(path).sightings
    assert synced == {each.stat().st_ino for each in (*files, path.parent)}
    assert [file.read_bytes() for file in files] == before


def test_what_cannot_be_synced_does_not_count(owner, path, monkeypatch):
    def fail(_):
        raise OSError("the disk failed")

    rows = Rows("s")
    owner(rows.prompt(ENVELOPE) + rows.answer())
    monkeypatch.setattr(disk, "sync", fail)
    with pytest.raises(OSError, match="the disk failed"):
        scan(path)


@pytest.mark.parametrize(
    "make", [os.mkfifo, lambda path: path.write_text("no database " * 99), lambda path: sqlite3.connect(path).close()]
)
def test_anything_else_at_the_path_is_an_error(path, make):
    make(path)
    with pytest.raises(OSError, match=r"regular file|cannot be read"):
        scan(path)


def test_a_commit_to_the_log_is_noticed_with_nobody_asking(owner, path, fleet, alice):
    bob, rows = fleet.agent("bob", session="s", transcript=Transcript("opencode", str(path))), Rows("s")
    sent = alice.sees(alice.send("bob", "hello").id, "received").id
    owner(rows.prompt(bob.receive().text) + rows.answer())
    assert alice.sees(sent, "delivered").evidence == "transcript"
