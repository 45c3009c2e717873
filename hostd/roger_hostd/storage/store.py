"""SQLite: one connection on one thread, and one commit for whatever queued up during the last."""

import asyncio
import logging
import os
import queue
import sqlite3
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from roger_contract.errors import RogerError
from roger_hostd.machine import disk

P = ParamSpec("P")
T = TypeVar("T")
Db: TypeAlias = sqlite3.Connection

log = logging.getLogger(__name__)

FILE_NAME = "host.sqlite"
_DAMAGED_NAME = "damaged.sqlite"
_QUICK_SECONDS = 0.002
_GARBLED = ("Could not decode to UTF-8", "unsupported file format")  # damage that has no code of its own

# With one owner, SQLite needs no shared memory, and takes no lock for each transaction.
_PRAGMAS = """
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
    PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY
"""


class Damaged(RogerError):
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
        self._unfinished, self._commit_seconds = 0, 0.0
        self._inode = os.stat(path).st_ino
        self.damage: asyncio.Future[Damaged] = self._loop.create_future()

    def check_file(self) -> None:
        """Commits to a file that was deleted would go on succeeding, and be gone with the process."""
        with suppress(OSError):
            if FILE_NAME not in os.listdir(os.path.dirname(self._path)) or os.stat(self._path).st_ino != self._inode:
                self._give_up(Damaged("it was deleted or replaced"))

    def _give_up(self, damage: Damaged) -> None:
        if not self.damage.done():
            self.damage.set_result(damage)

    def _finish(self, jobs: list[_Job]) -> None:
        self._unfinished -= len(jobs)
        for job in jobs:
            if isinstance(job.error, Damaged):
                self._give_up(job.error)
            if job.future.cancelled():
                continue
            if job.error:
                job.future.set_exception(job.error)
            else:
                job.future.set_result(job.result)

    async def read(self, work: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Needs no commit, and so works on a full disk."""
        result: T = await self._submit(lambda db: work(db, *args, **kwargs), writes=False)
        return result

    async def write(self, work: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Returns once the work is on disk."""
        result: T = await self._submit(lambda db: work(db, *args, **kwargs), writes=True)
        return result

    async def write_briefly(self, work: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """For a few rows. While the disk is quick and the thread idle, it is done here, which spares two wakes."""
        if self._unfinished or self._commit_seconds > _QUICK_SECONDS:
            return await self.write(work, *args, **kwargs)
        job = _Job(lambda db: work(db, *args, **kwargs), True, self._loop.create_future())
        self._unfinished += 1
        self._commit([job])
        self._finish([job])
        result: T = job.future.result()
        return result

    def _submit(self, work: Callable[[Db], Any], *, writes: bool) -> asyncio.Future[Any]:
        job = _Job(work, writes, self._loop.create_future())
        self._unfinished += 1
        self._jobs.put(job)
        return job.future

    def stop(self) -> None:
        self._jobs.put(None)

    def serve(self) -> None:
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
        began = time.monotonic()
        try:
            self._db.execute("BEGIN IMMEDIATE")
            for job in jobs:
                if len(jobs) > 1:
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
        self._commit_seconds = time.monotonic() - began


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
        _migrate(db, path)
        db.execute("BEGIN")
        initialise(db)
        db.execute("COMMIT")
    except Exception as error:
        db.close()
        raise _translated(error, path) from None
    return db


def _migrate(db: Db, path: str) -> None:
    scripts = sorted((files("roger_hostd.storage") / "migrations").iterdir(), key=lambda file: file.name)
    [applied] = db.execute("PRAGMA user_version").fetchone()
    if applied > len(scripts):
        raise RogerError("bad_config", f"{path} is from a newer Roger-Wilco. Upgrade this one. Nothing was changed.")
    for number, script in enumerate(scripts[applied:], applied + 1):
        db.executescript(f"BEGIN; {script.read_text('utf-8')}; PRAGMA user_version = {number}; COMMIT")


def _set_aside(path: str, damage: Damaged) -> None:
    kept = os.path.join(os.path.dirname(path), _DAMAGED_NAME)
    log.error("%s Undelivered mail comes again from the coordinator, and queued sends from the journal.", damage)
    with disk.translated_errors(path):
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                os.replace(path + suffix, kept + suffix)


@asynccontextmanager
async def opened(state_dir: str, initialise: Callable[[Db], None]) -> AsyncIterator[Store]:
    """`initialise` fills a new file, and vets an old one. One that is damaged is set aside, so that the next is new."""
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
