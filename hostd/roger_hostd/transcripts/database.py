"""Reads a transcript that is a harness's SQLite database, and syncs it before anything found there counts.

It is opened read-only, for one short transaction, so its owner never waits and nothing of its is checkpointed.
"""

import os
import sqlite3
import stat
import threading
from contextlib import closing, suppress
from urllib.parse import quote

from roger_contract import envelope
from roger_hostd.transcripts import scanner
from roger_hostd.transcripts.reader import Reader, Row
from roger_hostd.transcripts.scanner import Bookmark, Scan

LOG_SUFFIX = "-wal"  # commits go to this file, and reach the database itself only much later
_BUSY_SECONDS = 1

# Closing any descriptor of a database drops all of this process's locks on it. So no thread may sync one while
# another reads it, or its owner could take itself for the last user, and delete the log under that reader.
_one_at_a_time = threading.Lock()


def scan(reader: Reader, path: str, session: str, bookmark: Bookmark | None) -> Scan:
    """Find the envelopes after a bookmark. Raise OSError if the database cannot be read or synced."""
    assert reader.rows is not None
    real = os.path.realpath(path)
    info = os.stat(real)
    if not stat.S_ISREG(info.st_mode):
        raise OSError(f"{path} is not a regular file")
    inode = f"{info.st_dev}:{info.st_ino}"
    is_same_file = bookmark and (bookmark.path, bookmark.inode) == (path, inode)
    start = Row(bookmark.reached, bookmark.mark) if bookmark and is_same_file else None
    address = f"file:{quote(os.fsencode(real))}?mode=ro"
    with _one_at_a_time:
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS, isolation_level=None)) as db:
                db.text_factory = lambda raw: raw.decode(errors="replace")
                db.execute("BEGIN")
                records, reached, from_start = reader.rows(db, session, start)
        except sqlite3.Error as error:
            raise OSError(f"{path} cannot be read: {error}") from None
        sightings = [
            s for record in records for text in reader.texts(record, session) for s in envelope.sightings(text)
        ]
        if sightings:
            with suppress(FileNotFoundError):  # its owner has closed, and moved all of it into the database
                _sync(real + LOG_SUFFIX)
            _sync(real)
    return Scan(Bookmark(path, inode, *reached), sightings, from_start)


def _sync(path: str) -> None:
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        scanner.sync(file, path)
