"""Marks a delivery `delivered` once its exact envelope is in its session's transcript, on disk.

A sighting records that a transcript holds an envelope, or a part of one. A bookmark is how far it has been read.
"""

import asyncio
import json
import logging
from collections import defaultdict

from roger_contract import envelope, limits
from roger_contract.envelope import Sighting, Span
from roger_contract.errors import RogerError
from roger_contract.models.local import Transcript
from roger_hostd.inbound.reporter import Reporter
from roger_hostd.sessions.session import Session
from roger_hostd.storage import inbox
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Clock
from roger_hostd.transcripts import formats
from roger_hostd.transcripts.scanner import Bookmark, Scan

log = logging.getLogger(__name__)

_UNSAVED_BYTES = limits.MIB  # reading this much again after a restart is cheaper than a commit per check

_SIGHTED = f"""
    SELECT json_group_array(json_array(i.id, i.envelope, s.start, s.length, s.digest))
    FROM (SELECT value AS id FROM json_each(:ids) UNION SELECT id FROM replays WHERE session = :session) AS suspect
    CROSS JOIN inbox i ON (i.session, i.id) = (:session, suspect.id)
    CROSS JOIN sightings s ON (s.session, s.id) = (i.session, i.id)
    WHERE +i.{inbox.UNDELIVERED}
"""
_RECORD = """
    INSERT OR IGNORE INTO sightings
    SELECT ?, json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]'),
           json_extract(value, '$[3]'), ?
    FROM json_each(?)
"""
_SAVE_BOOKMARK = """
    INSERT INTO bookmarks (session, path, inode, reached, mark) VALUES (:session, :path, :inode, :reached, :mark)
    ON CONFLICT (session) DO UPDATE SET (path, inode, reached, mark) = (:path, :inode, :reached, :mark)
"""
_BOOKMARK = "SELECT path, inode, reached, mark, has_old_mail FROM bookmarks WHERE session = ?"
_DROP_OLD = """
    DELETE FROM sightings WHERE session = ? AND seen_at < ?
       AND NOT EXISTS (SELECT 1 FROM inbox i WHERE (i.session, i.id) = (sightings.session, sightings.id))
"""


class Evidence:
    def __init__(self, store: Store, reporter: Reporter, clock: Clock) -> None:
        self._store, self._reporter, self._clock = store, reporter, clock
        self._bookmarks: dict[str, Bookmark | None] = {}
        self._logged: dict[str, str] = {}

    async def check(self, session: Session) -> set[str]:
        """Settle whatever the transcript proves.

        Returns the IDs that it proves but that could not be recorded, as on a full disk.
        """
        if not (transcript := session.profile.transcript):
            return set()
        async with session.checking:
            undelivered, saved, is_old_mail = await self._store.read(_position, session.id)
            if is_old_mail:  # perhaps a replay, whose sighting has been dropped
                self._bookmarks[session.id] = None
            if not undelivered or not (scan := await self._scan(session, transcript, saved)):
                return set()
            try:
                proven = await self._record(session, scan, saved)
            except RogerError as error:
                self._log_once(session, error.message)
                return await self._store.read(_proven_by, session.id, scan.sightings)
            self._bookmarks[session.id] = scan.bookmark
            for message_id in proven:
                session.offered.pop(message_id, None)
                session.fetched.pop(message_id, None)
            if proven:
                session.repeats.evidence_taken()
                self._reporter.settled()
            return set()

    def forget(self, session: Session) -> None:
        self._bookmarks.pop(session.id, None)
        self._logged.pop(session.id, None)

    async def _scan(self, session: Session, transcript: Transcript, saved: Bookmark | None) -> Scan | None:
        def read(bookmark: Bookmark | None) -> Scan | None:
            path = formats.locate(transcript, session.id)
            return formats.scan(transcript.format, path, session.id, bookmark) if path else None

        try:
            scan = await asyncio.to_thread(read, self._bookmarks.get(session.id, saved))
            while scan and scan.more and (rest := await asyncio.to_thread(read, scan.bookmark)):
                scan = scan.followed_by(rest)
            return scan
        except FileNotFoundError:
            return None
        except OSError as error:
            self._log_once(session, str(error))
            session.repeats.evidence_failed()
            return None

    async def _record(self, session: Session, scan: Scan, saved: Bookmark | None) -> list[str]:
        """Commit a scan if it has found or changed anything, and return the IDs that it proves."""
        unsaved = scan.bookmark.reached - (saved.reached if saved else 0)
        replaced = scan.from_start and saved and saved.reached > 0
        if scan.sightings or replaced or unsaved > _UNSAVED_BYTES or await self._store.read(_has_replays, session.id):
            return await self._store.write(_save, session.id, scan, self._clock())
        return []

    def _log_once(self, session: Session, problem: str) -> None:
        if self._logged.get(session.id) != problem:
            self._logged[session.id] = problem
            log.warning("no evidence can be taken for %s: %s", session.id, problem)


def proven_spans(db: Db, session: str, message_id: str, line: bytes) -> list[Span]:
    """Return the parts of a long envelope that the transcript already holds."""
    rows = db.execute(
        "SELECT id, start, length, digest FROM sightings WHERE session = ? AND id = ?", [session, message_id]
    )
    return envelope.proven(line, [Sighting(*row) for row in rows])


def drop_old_sightings(db: Db, session: str, before: float) -> None:
    """Drop old sightings. If mail of that age comes again, the transcript is read from its start."""
    if db.execute(_DROP_OLD, [session, before]).rowcount:
        until = before + limits.DAY  # the coordinator's clock, which dates mail, may be ahead
        db.execute("UPDATE bookmarks SET thinned_until = max(thinned_until, ?) WHERE session = ?", [until, session])


def _position(db: Db, session: str) -> tuple[bool, Bookmark | None, bool]:
    """Return whether any mail is undelivered, the saved bookmark, and whether to read from the start."""
    undelivered = db.execute(f"SELECT 1 FROM inbox WHERE session = ? AND {inbox.UNDELIVERED} LIMIT 1", [session])
    row = db.execute(_BOOKMARK, [session]).fetchone()
    return bool(undelivered.fetchall()), Bookmark(*row[:4]) if row else None, bool(row and row[4])


def _has_replays(db: Db, session: str) -> bool:
    return bool(db.execute("SELECT 1 FROM replays WHERE session = ? LIMIT 1", [session]).fetchall())


def _save(db: Db, session: str, scan: Scan, now: float) -> list[str]:
    if scan.from_start:
        db.execute("DELETE FROM sightings WHERE session = ?", [session])
        db.execute("DELETE FROM bookmarks WHERE session = ?", [session])
    db.execute(_RECORD, [session, now, json.dumps(scan.sightings)])
    db.execute(_SAVE_BOOKMARK, {"session": session, **scan.bookmark._asdict()})
    proven = _proven(db, session, [sighting.id for sighting in scan.sightings])
    inbox.deliver(db, session, proven, "transcript", now)
    db.execute("DELETE FROM replays WHERE session = ?", [session])
    return proven


def _proven(db: Db, session: str, sighted: list[str]) -> list[str]:
    """Pick those that the transcript holds whole, from these IDs and from mail that came after its sighting."""
    seen: dict[tuple[str, str], list[Sighting]] = defaultdict(list)
    [rows] = db.execute(_SIGHTED, {"session": session, "ids": json.dumps(sighted)}).fetchone()
    for message_id, line, *where in json.loads(rows):
        seen[message_id, line].append(Sighting(message_id, *where))
    return [message_id for (message_id, line), sightings in seen.items() if _is_whole(line, sightings)]


def _proven_by(db: Db, session: str, sightings: list[Sighting]) -> set[str]:
    """Pick the undelivered IDs that these sightings alone prove."""
    rows = db.execute(f"SELECT id, envelope FROM inbox WHERE session = ? AND {inbox.UNDELIVERED}", [session])
    return {name for name, line in rows if _is_whole(line, [s for s in sightings if s.id == name])}


def _is_whole(line: str, sightings: list[Sighting]) -> bool:
    raw = line.encode()
    return not envelope.missing(len(raw), envelope.proven(raw, sightings))
