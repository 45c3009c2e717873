"""Reads a transcript from where the last reading stopped, and syncs it before anything found there counts."""

import hashlib
import json
import os
import stat
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import BinaryIO, NamedTuple

from roger_contract import envelope, limits
from roger_contract.envelope import Sighting
from roger_hostd.machine import disk
from roger_hostd.transcripts.reader import Reader, Record

_LONGEST_RECORD = 64 * limits.MIB  # pasted images are large, but nothing needs more
_LONGEST_HEADER = 4 * limits.MIB
_STRIDE = 16 * limits.MIB  # then other transcripts get their turn at the thread
_PIECE = limits.MIB
_MARK_BYTES = 4096


class Bookmark(NamedTuple):
    path: str
    inode: str
    reached: int  # the end of a line, or somewhere in one that is too long to be a record
    mark: str  # a digest of the file's start and of the bytes before `reached`, which a rewrite would change


class Scan(NamedTuple):
    bookmark: Bookmark
    sightings: list[Sighting]
    from_start: bool  # what was seen before is no longer known to be there
    more: bool = False  # it stopped before the end

    def followed_by(self, rest: "Scan") -> "Scan":
        if rest.from_start:
            return rest
        return rest._replace(sightings=self.sightings + rest.sightings, from_start=self.from_start)


def scan(reader: Reader, path: str, session: str, bookmark: Bookmark | None) -> Scan:
    """Find the envelopes after a bookmark. Raise OSError if the file cannot be read or synced."""
    # Opening a pipe would block, and reading a device might never end.
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
        info = os.fstat(file.fileno())
        if not stat.S_ISREG(info.st_mode):
            raise OSError(f"{path} is not a regular file")
        inode, start = f"{info.st_dev}:{info.st_ino}", 0
        if bookmark and bookmark == Bookmark(path, inode, bookmark.reached, _mark(file, bookmark.reached)):
            start = bookmark.reached
        sightings, reached, more = [], start, False
        if info.st_size > start and _belongs(reader, file, path, session):
            for found, reached in _settled(reader, session, _lines(file, start)):
                sightings += found
                if more := start + _STRIDE <= reached < info.st_size:
                    break
        if sightings:
            sync(file, path)
        return Scan(Bookmark(path, inode, reached, _mark(file, reached)), sightings, start == 0, more)


def _settled(reader: Reader, session: str, lines: Iterator[tuple[bytes, int]]) -> Iterator[tuple[list[Sighting], int]]:
    """Yield sightings, with the offset up to which all is known. Those that await a verdict hold that back."""
    found: list[Sighting] = []
    for line, end in lines:
        if found and reader.verdict and (is_answered := reader.verdict(_parse(line) or {})) is not None:
            yield found if is_answered else [], end - len(line)
            found = []
        # Most records are neither an envelope nor a part, and need no parsing.
        if (b"sentAt" in line or b"offset" in line) and (record := _parse(line)):
            found += [s for text in reader.texts(record, session) for s in envelope.sightings(text)]
        if not (found and reader.verdict):
            yield found, end
            found = []


def _lines(file: BinaryIO, start: int) -> Iterator[tuple[bytes, int]]:
    """Yield complete lines, each with the offset of its end. A last one that is half written waits.

    An overlong one is never held, and comes as empty pieces, so that the bookmark moves on within it.
    """
    overlong = start > 0 and os.pread(file.fileno(), 1, start - 1) != b"\n"
    end = file.seek(start)
    while piece := file.readline(_PIECE):
        end, is_complete = end + len(piece), piece.endswith(b"\n")
        if overlong or end - start > _LONGEST_RECORD:
            yield b"", end
            start, overlong = end, not is_complete
        elif is_complete:
            yield piece if len(piece) == end - start else os.pread(file.fileno(), end - start, start), end
            start = end


def _belongs(reader: Reader, file: BinaryIO, path: str, session: str) -> bool:
    if reader.owner is None:
        return True
    file.seek(0)
    first = _parse(line) if (line := file.readline(_LONGEST_HEADER)).endswith(b"\n") else None
    if first is None:
        return False
    if (owner := reader.owner(first)) is None and reader.file_name:
        return fnmatchcase(os.path.basename(path), reader.file_name.format(session=session))
    return owner == session


def _parse(line: bytes) -> Record | None:
    try:
        record = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _mark(file: BinaryIO, reached: int) -> str:
    size = min(reached, _MARK_BYTES)
    return hashlib.sha256(os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, reached - size)).hexdigest()


def sync(file: BinaryIO, path: str) -> None:
    try:
        disk.sync(file.fileno())
        disk.sync_path(os.path.dirname(os.path.realpath(path)))
    except OSError:
        # Linux reports a failed write once, and then calls the lost pages clean. Dropping them makes the
        # next reading see what the disk really has.
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        raise
