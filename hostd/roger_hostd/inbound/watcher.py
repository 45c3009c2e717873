"""Watches the transcripts of sessions that have had mail lately. A change only triggers a check."""

import asyncio
import os
import time
from contextlib import suppress

from watchfiles import awatch

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_hostd.inbound.evidence import Evidence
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
        unborn = {s: path for s, path in files.items() if not (path and os.path.dirname(path) in folders)}
        started = False
        # A timeout comes once a second. It is the first proof that the watch is in place, and the
        # moment to look for files that did not exist.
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
            touched = {path for _, path in changes}
            for session, path in files.items():
                if path in touched or not started:
                    self._prompt(session)
            started = True
            if self._expected() != list(files) or await self._is_born(unborn, folders):
                self._changed.set()

    def _prompt(self, session: Session) -> None:
        """Each has a task of its own, so that one huge transcript holds up no other."""
        if session not in self._checking:
            self._checks.create_task(self._check(session))
        self._checking[session] = True

    async def _check(self, session: Session) -> None:
        while self._checking[session]:
            self._checking[session] = False
            with suppress(RogerError):  # the periodic round meets it too, and logs it
                await self._evidence.check(session)
        del self._checking[session]

    async def _is_born(self, unborn: dict[Session, str | None], folders: set[str]) -> bool:
        """Looking can mean searching a harness's whole folder, so the longer ago the mail, the more rarely."""
        now = time.monotonic()
        if not unborn or now - self._looked_at < (now - self._expected_at) / 4:
            return False
        self._looked_at = now
        now_files, now_folders = await asyncio.to_thread(_locate, list(unborn))
        return now_files != unborn or bool(now_folders - folders)

    def _expected(self) -> list[Session]:
        self._until = {session: until for session, until in self._until.items() if until > self._clock()}
        return list(self._until)


def _locate(sessions: list[Session]) -> tuple[dict[Session, str | None], set[str]]:
    """Each session's file, and the folders to watch: each file's own, or the nearest that exists."""
    files: dict[Session, str | None] = {}
    folders = set()
    for session in sessions:
        assert session.profile.transcript is not None
        found = None
        with suppress(OSError):
            found = formats.locate(session.profile.transcript, session.id)
        files[session] = found and os.path.realpath(found)
        folder = os.path.dirname(os.path.realpath(found or session.profile.transcript.path))
        while not os.path.isdir(folder):
            folder = os.path.dirname(folder)
        folders.add(folder)
    return files, folders
