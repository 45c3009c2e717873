"""Watches the transcripts of sessions that have had mail lately. A change only triggers a check."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import closing, suppress

from watchfiles import awatch

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_hostd.inbound.evidence import Evidence
from roger_hostd.machine.appends import AppendWatch
from roger_hostd.sessions.session import Session
from roger_hostd.timing import Backoff, Clock
from roger_hostd.transcripts import formats

_LINGER_SECONDS = 5 * limits.MINUTE  # after that, the daemon's periodic round finds late evidence
_STEP_MS = 25


class Watcher:
    def __init__(self, evidence: Evidence, clock: Clock) -> None:
        self._evidence, self._clock = evidence, clock
        self._until: dict[Session, float] = {}
        self._changed = asyncio.Event()
        self._checking: dict[Session, bool] = {}  # and whether its file has changed again meanwhile
        self._expected_at = self._looked_at = 0.0

    def expect(self, session: Session) -> None:
        if session.profile.transcript:
            if session not in self._until:
                self._changed.set()
            self._until[session] = self._clock() + _LINGER_SECONDS
            self._expected_at = time.monotonic()

    def follow(self, session: Session) -> None:
        """Watch the file that a session's transcript has moved to, or none if it has lost it."""
        if self._until.pop(session, None):
            self._changed.set()
            self.expect(session)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as self._checks:
            await self._keep_watching()

    async def _keep_watching(self) -> None:
        backoff = Backoff("watching transcripts")
        while True:
            await self._changed.wait()
            self._changed.clear()
            try:
                await self._watch()
                backoff.succeeded()
            except Exception as error:  # out of inotify watches, or a file's name is not UTF-8
                await asyncio.sleep(backoff.failed(RogerError("unavailable", f"evidence may be found late: {error!a}")))
                self._changed.set()

    async def _watch(self) -> None:
        files, folders = await asyncio.to_thread(_locate, self._expected())
        if not folders:
            return
        missing = {s: path for s, path in files.items() if not (path and os.path.dirname(path) in folders)}

        def written(path: str) -> None:
            for session in (session for session in files if files[session] == path):
                self._schedule_check(session)

        paths, started = set(filter(None, files.values())), False
        with closing(AppendWatch(written)) as appends:
            for path in paths:
                appends.follow(path)
            async for touched in self._changes(folders):
                for path in paths:
                    appends.follow(path)  # it may have been made or replaced
                for session, file in files.items():
                    if file in touched or not started:
                        self._schedule_check(session)
                started = True
                if self._expected() != list(files) or await self._has_appeared(missing, folders):
                    self._changed.set()

    async def _changes(self, folders: set[str]) -> AsyncIterator[set[str]]:
        """Yield the paths that change in these folders, until what is to be watched changes.

        It also yields once a second. That is the first proof that the watch is in place, and the moment to look for
        files that did not exist.
        """
        async for changes in awatch(
            *folders,
            watch_filter=None,
            recursive=False,
            stop_event=self._changed,
            step=_STEP_MS,
            debounce=4 * _STEP_MS,
            rust_timeout=1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            yield {path for _, path in changes}

    def _schedule_check(self, session: Session) -> None:
        """Check a transcript in a task of its own, so that one huge transcript holds up no other."""
        if session not in self._checking:
            self._checks.create_task(self._check(session))
        self._checking[session] = True

    async def _check(self, session: Session) -> None:
        while self._checking[session]:
            self._checking[session] = False
            with suppress(RogerError):  # the periodic round meets it too, and logs it
                await self._evidence.check(session)
        del self._checking[session]

    async def _has_appeared(self, missing: dict[Session, str | None], folders: set[str]) -> bool:
        """Look for files that did not exist: more rarely as the mail gets older, since it can take a wide search."""
        now = time.monotonic()
        if not missing or now - self._looked_at < (now - self._expected_at) / 4:
            return False
        self._looked_at = now
        now_files, now_folders = await asyncio.to_thread(_locate, list(missing))
        return now_files != missing or bool(now_folders - folders)

    def _expected(self) -> list[Session]:
        self._until = {session: until for session, until in self._until.items() if until > self._clock()}
        return list(self._until)


def _locate(sessions: list[Session]) -> tuple[dict[Session, str | None], set[str]]:
    """Find each session's file, and the folders to watch: each file's own, or the nearest that exists."""
    files: dict[Session, str | None] = {}
    folders = set()
    for session in sessions:
        assert session.profile.transcript is not None
        found = None
        with suppress(OSError):
            found = formats.locate(session.profile.transcript, session.id)
        files[session] = found and formats.written_file(session.profile.transcript, found)
        folder = os.path.dirname(os.path.realpath(found or session.profile.transcript.path))
        while not os.path.isdir(folder):
            folder = os.path.dirname(folder)
        folders.add(folder)
    return files, folders
