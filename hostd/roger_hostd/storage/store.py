"""Runs SQLite on one connection and one thread, off the event loop. Writes that queue up share a commit."""

import asyncio
import logging
import os
import queue
import sqlite3
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from roger_contract.errors import RogerError
from roger_hostd.machine import disk
from roger_hostd.storage import schema

P = ParamSpec("P")
T = TypeVar("T")
Db: TypeAlias = sqlite3.Connection

log = logging.getLogger(__name__)

FILE_NAME = "host.sqlite"
_DAMAGED_NAME = "damaged.sqlite"
_GARBLED = ("Could not decode to UTF-8", "unsupported file format")  # damage that has no code of its own

# With one owner, SQLite needs no shared memory, and takes no lock for each transaction.
_PRAGMAS = """
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
    PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY
"""


class Damaged(RogerError):
    """The file cannot be trusted. The daemon sets it aside, and starts over with a new one."""

    def __init__(self, cause: object) -> None:
        super().__init__("unavailable", f"The daemon's {FILE_NAME} is damaged ({cause}), and is being replaced.")


@dataclass
class _Job:
    work: Callable[[Db], Any]
    writes: bool
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class Store:
    def __init__(self, db: Db, path: str) -> None:
        self._db, self._path = db, path
        self._loop = asyncio.get_running_loop()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._inode = os.stat(path).st_ino
        self._changes_when_emptied = -1
        self.damage: asyncio.Future[Damaged] = self._loop.create_future()

    def check_file(self) -> None:
        """Report damage if the file was deleted or replaced. Commits to it would succeed, and vanish at exit."""
        with suppress(OSError):
            if FILE_NAME not in os.listdir(os.path.dirname(self._path)) or os.stat(self._path).st_ino != self._inode:
                self._report_damage(Damaged("it was deleted or replaced"))

    async def empty_cache(self) -> None:
        """Empty SQLite's page cache if rows have changed since the last time. At rest, it then holds only a little."""
        await self.read(self._empty_cache)

    def _empty_cache(self, db: Db) -> None:
        if db.total_changes != self._changes_when_emptied:
            self._changes_when_emptied = db.total_changes
            db.execute("PRAGMA shrink_memory")

    def _report_damage(self, damage: Damaged) -> None:
        if not self.damage.done():
            self.damage.set_result(damage)

    def _finish(self, jobs: list[_Job]) -> None:
        for job in jobs:
            if isinstance(job.error, Damaged):
                self._report_damage(job.error)
            if job.future.cancelled():
                continue
            if job.error:
                job.future.set_exception(job.error)
            else:
                job.future.set_result(job.result)

    async def read(self, work: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work(db, ...)` without a commit, so that it works on a full disk."""
        result: T = await self._submit(lambda db: work(db, *args, **kwargs), writes=False)
        return result

    async def write(self, work: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work(db, ...)` in a transaction, and return once that is on disk."""
        result: T = await self._submit(lambda db: work(db, *args, **kwargs), writes=True)
        return result

    def _submit(self, work: Callable[[Db], Any], *, writes: bool) -> asyncio.Future[Any]:
        job = _Job(work, writes, self._loop.create_future())
        self._jobs.put(job)
        return job.future

    def stop(self) -> None:
        self._jobs.put(None)

    def serve(self) -> None:
        """Do jobs until `stop` is called. This is the store's thread."""
        while True:
            waiting = [self._jobs.get()]
            while not self._jobs.empty():
                waiting.append(self._jobs.get())
            jobs = [job for job in waiting if job]
            if reads := [job for job in jobs if not job.writes]:
                for job in reads:
                    self._attempt(job)
                self._loop.call_soon_threadsafe(self._finish, reads)
            if writes := [job for job in jobs if job.writes]:
                self._commit(writes)
                self._loop.call_soon_threadsafe(self._finish, writes)
            if len(jobs) < len(waiting):
                return

    def _attempt(self, job: _Job) -> None:
        try:
            job.result = job.work(self._db)
        except Exception as error:
            job.error = _translated(error, self._path)

    def _commit(self, jobs: list[_Job]) -> None:
        """Run these jobs in one transaction. One that fails is undone alone."""
        try:
            self._db.execute("BEGIN IMMEDIATE")
            for job in jobs:
                if len(jobs) > 1:  # a savepoint copies each page that changes, and a lone job needs none
                    self._db.execute("SAVEPOINT job")
                self._attempt(job)
                if job.error and (len(jobs) == 1 or not self._db.in_transaction):  # or SQLite gave up on all of it
                    raise job.error
                if job.error:
                    self._db.execute("ROLLBACK TO job")
            self._db.execute("COMMIT")
        except Exception as error:
            with suppress(sqlite3.Error):
                self._db.rollback()
            for job in jobs:
                job.error = job.error or _translated(error, self._path)


def _translated(error: Exception, path: str) -> Exception:
    if not isinstance(error, sqlite3.DatabaseError):
        return error
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return RogerError("disk_full", f"Cannot write {path}: {error}. Free some space on its disk, and try again.")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or str(error).startswith(_GARBLED):
        return Damaged(str(error)[:40])
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_BUSY):
        advice = "Check its permissions, and that no other program has it open."
        return RogerError("unavailable", f"Cannot use {path}: {error}. {advice}")
    return error


def _connect(path: str, initialise: Callable[[Db], None]) -> Db:
    with disk.translated_errors(path):
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))  # SQLite would make it readable by all
        disk.sync_path(os.path.dirname(path))
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        db.row_factory = sqlite3.Row
        db.executescript(_PRAGMAS)
        schema.migrate(db, path)
        db.execute("BEGIN")
        initialise(db)
        db.execute("COMMIT")
    except Exception as error:
        db.close()
        raise _translated(error, path) from None
    return db


def _set_aside(path: str, damage: Damaged) -> None:
    kept = os.path.join(os.path.dirname(path), _DAMAGED_NAME)
    log.error("%s Undelivered mail comes again from the coordinator, and queued sends from the journal.", damage)
    with disk.translated_errors(path):
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                os.replace(path + suffix, kept + suffix)


@asynccontextmanager
async def opened(state_dir: str, initialise: Callable[[Db], None]) -> AsyncIterator[Store]:
    """Open the store, in a new file if the old one is damaged. `initialise` fills a new file, or checks an old one."""
    path = os.path.join(state_dir, FILE_NAME)
    try:
        db = _connect(path, initialise)
    except Damaged as damage:
        _set_aside(path, damage)
        db = _connect(path, initialise)
    store = Store(db, path)
    thread = threading.Thread(target=store.serve, name="sqlite")
    thread.start()
    try:
        yield store
    finally:
        store.stop()
        thread.join()
        db.close()
        if store.damage.done():
            _set_aside(path, store.damage.result())
