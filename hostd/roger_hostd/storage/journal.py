"""Records what this host has sent, so that it can be sent again if Postgres or the outbox forgets it.

Nobody waits for the disk here. A line is handed to the kernel before its sender is answered, which is
enough to outlast the process, and is synced within a second. The files stand apart from SQLite's, so
that one accident does not take both.
"""

import asyncio
import logging
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

from pydantic import ValidationError

from roger_contract import limits, wire
from roger_contract.models.link import Batch, Outgoing, Position, Verdicts
from roger_contract.wire import response
from roger_hostd.machine import disk
from roger_hostd.timing import Clock, Wakeup

log = logging.getLogger(__name__)

FOLDER = "journal"
_FILE_BYTES = 4 * limits.MIB
_UNWRITTEN_BYTES = 16 * limits.MIB
_SYNC_SECONDS = 1


@response
class Change:
    """Something other than a send that a session has had the coordinator do."""

    session: str
    operation: str
    cancelled: str | None = None  # a message's ID
    reason: str | None = None
    succeeds: str | None = None  # the session that was cleared


@response
class Entry:
    """One line of the journal: a batch with its answer, or sends that were queued, or a change."""

    at: float
    tally: int = 0
    batch: Batch | None = None
    answer: Verdicts | None = None
    queued: list[Outgoing] | None = None
    resent: list[Outgoing] | None = None  # queued ahead of all others, after a restore
    change: Change | None = None


class Journal:
    def __init__(self, state_dir: str, clock: Clock) -> None:
        self._folder, self._clock = os.path.join(state_dir, FOLDER), clock
        self._descriptor: int | None = None
        self._path, self._size = "", 0
        self._unsynced: set[str] = set()
        self._wakeup = Wakeup()
        self._unwritten = bytearray()  # what the disk has not taken yet
        self._failing = False
        # How many changes to the outbox SQLite had committed when the last line was written.
        self.tally = next((entry.tally for entry in self._latest()), 0)

    @property
    def is_behind(self) -> bool:
        return bool(self._unwritten)

    def add_batch(self, batch: Batch, answer: Verdicts) -> None:
        self._append(Entry(at=self._clock(), tally=self.tally, batch=batch, answer=answer))

    def add_queued(self, items: list[Outgoing]) -> None:
        self._append(Entry(at=self._clock(), tally=self.tally, queued=items))

    def add_resent(self, items: list[Outgoing]) -> None:
        self._append(Entry(at=self._clock(), tally=self.tally, resent=items))

    def add_change(self, change: Change) -> None:
        self._append(Entry(at=self._clock(), tally=self.tally, change=change))

    def entries(self) -> Iterator[Entry]:
        """Yield all entries, oldest first. It reads the disk, so it belongs on a thread."""
        for path in self._files():
            yield from _entries_of(path)

    def position(self) -> Position | None:
        """Return the position of the last batch."""
        return next((entry.answer.position for entry in self._latest() if entry.answer), None)

    def _latest(self) -> Iterator[Entry]:
        for path in reversed(self._files()):
            yield from _entries_of(path, backwards=True)

    async def run(self, is_in_step: Callable[[], bool]) -> None:
        """Tidy up a second after each write, and once an hour without any.

        Age drops nothing until the coordinator is known to have it all. It may have been restored meanwhile.
        """
        try:
            while True:
                await self._wakeup.wait(limits.HOUR)
                await asyncio.sleep(_SYNC_SECONDS)
                await self.tidy(by_age=is_in_step())
        finally:
            self.catch_up()
            self._close()
            self._sync(self._unsynced)

    async def tidy(self, *, by_age: bool = True) -> None:
        """Sync what was written, and delete the files that are beyond the limits of size and age."""
        self.catch_up()
        unsynced, self._unsynced = self._unsynced, set()
        if not unsynced:  # so that the last file can grow old too
            self._close()
        await asyncio.to_thread(self._sync, unsynced)
        await asyncio.to_thread(self._drop_old, self._clock() - limits.HOST_RETENTION_SECONDS if by_age else 0)

    def _append(self, entry: Entry) -> None:
        if len(self._unwritten) < _UNWRITTEN_BYTES:
            # After a rollback, the older release passes over a line that has a field which it lacks.
            line = wire.encode(entry, without_defaults=True)
            self._unwritten += b"\n%08x %b" % (zlib.crc32(line), line)  # the newline leads, to end a torn line
        self.catch_up()

    def catch_up(self) -> None:
        """Write what is still unwritten, as after a full disk. A line that was torn is written again."""
        if not self._unwritten:
            return
        self._wakeup.set()
        written = 0
        try:
            if self._descriptor is None or self._size >= _FILE_BYTES:
                self._descriptor = self._begin_file()
            self._unsynced.add(self._path)
            while written < len(self._unwritten):
                written += os.write(self._descriptor, self._unwritten[written:])
        except OSError as error:
            self._warn_once(error)
            del self._unwritten[: self._unwritten.rfind(b"\n", 0, written + 1)]
        else:
            self._failing = False
            self._unwritten.clear()
        self._size += written

    def _begin_file(self) -> int:
        self._close()
        os.makedirs(self._folder, mode=0o700, exist_ok=True)
        last = max((int(os.path.basename(path)) for path in self._files()), default=0)
        self._path, self._size = os.path.join(self._folder, f"{last + 1:012}"), 0
        self._unsynced |= {self._folder, os.path.dirname(self._folder)}
        return os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def _close(self) -> None:
        if (descriptor := self._descriptor) is not None:
            self._descriptor = None
            with suppress(OSError):
                os.close(descriptor)

    def _files(self) -> list[str]:
        try:
            names = os.listdir(self._folder)
        except OSError:
            return []
        return [os.path.join(self._folder, name) for name in sorted(names) if name.isdecimal()]

    def _sync(self, paths: set[str]) -> None:
        for path in paths:
            try:
                disk.sync_path(path)
            except OSError as error:
                self._warn_once(error)

    def _drop_old(self, oldest: float) -> None:
        kept = 0
        for path in reversed(self._files()):
            with suppress(OSError):
                info = os.stat(path)
                kept += info.st_size
                is_open = path == self._path and self._descriptor is not None
                if (kept > limits.JOURNAL_BYTES or info.st_mtime < oldest) and not is_open:
                    os.unlink(path)

    def _warn_once(self, error: OSError) -> None:
        if not self._failing:
            log.warning("cannot write the journal (%s): a restore would lose what is sent meanwhile", error.strerror)
        self._failing = True


def _entries_of(path: str, *, backwards: bool = False) -> Iterator[Entry]:
    """Yield a file's entries, but for torn or damaged lines. The positions of those around them show the gap."""
    try:
        with open(path, "rb") as file:
            lines = file.read().split(b"\n")
    except OSError:
        return
    for line in reversed(lines) if backwards else lines:
        checksum, _, entry = line.partition(b" ")
        if checksum == b"%08x" % zlib.crc32(entry):
            with suppress(ValidationError):
                yield wire.load(Entry, entry)
