"""Shares each run of git among all who ask at once, so that a burst of tasks or a hung git piles up no processes."""

import asyncio
import os
import re
from collections import defaultdict
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from roger_hostd.git import commands
from roger_hostd.git.commands import NoAnswer, Status
from roger_hostd.machine.workdirs import Workdir

T = TypeVar("T")

TOO_SLOW = "git was too slow"
LONGEST_SECONDS = 10  # after which a run is killed
_HEX = re.compile(r"[0-9a-fA-F]{4,64}")


@dataclass
class _Run(Generic[T]):
    task: asyncio.Task[T]
    asked_at: float

    async def answer(self, seconds: float) -> T:
        """Wait until the run is this old. It goes on after that, and whoever asks next does not wait again."""
        if not self.task.done():
            await asyncio.wait([self.task], timeout=self.asked_at + seconds - asyncio.get_running_loop().time())
        if not self.task.done() or self.task.cancelled():
            raise NoAnswer(TOO_SLOW)
        return self.task.result()

    @property
    def has_failed(self) -> bool:
        return self.task.done() and (self.task.cancelled() or self.task.exception() is not None)


@dataclass
class Head:
    """What a checkout's files say, with no run of git."""

    branch: str | None
    commit: str | None
    remotes: list[int]  # changes with any push or fetch


class Checkouts:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()
        self._heads: dict[Workdir, Head] = {}
        # The rest are by a checkout's root.
        self._status_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._next_status: dict[str, _Run[Status]] = {}
        self._last_push: dict[str, tuple[object, _Run[bool]]] = {}

    async def run(self) -> None:
        """Kill whatever still runs when the daemon stops."""
        try:
            await asyncio.Future()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def head(self, checkout: Workdir) -> Head:
        """Read a checkout's head, once for all the requests that have arrived together."""
        if checkout not in self._heads:
            self._heads[checkout] = Head(*checkout.branch_and_commit(), _remotes_changed_at(checkout))
            asyncio.get_running_loop().call_soon(self._heads.pop, checkout)
        return self._heads[checkout]

    async def status(self, root: str, seconds: float) -> Status:
        """Return a status that was read after this call."""
        if root not in self._next_status:
            self._next_status[root] = self._start(self._read_status(root))
        return await self._next_status[root].answer(seconds)

    async def commit_of(self, checkout: Workdir, revision: str, seconds: float) -> str | None:
        """Return the commit that a name stands for in this checkout, or None if that is unknown."""
        if checkout.git_dir:
            with suppress(NoAnswer, TimeoutError):
                async with asyncio.timeout(seconds):
                    commit = await commands.commit_of(checkout.root, revision)
                    return commit if is_hash(commit) else None
        return None

    async def is_pushed(self, checkout: Workdir, commit: str | None, seconds: float) -> bool | None:
        """Tell whether a commit is pushed, or return None if that is unknown. git is asked only after a change."""
        if not (checkout.git_dir and commit and is_hash(commit)):
            return None
        question = commit, self.head(checkout).remotes
        asked, run = self._last_push.get(checkout.root, (None, None))
        if run is None or asked != question or run.has_failed:
            run = self._start(commands.is_pushed(checkout.root, commit))
            self._last_push[checkout.root] = question, run
        with suppress(NoAnswer):
            return await run.answer(seconds)
        return None

    async def _read_status(self, root: str) -> Status:
        """Run `git status` after any earlier run. Whoever asks before it starts shares its answer."""
        try:
            await self._status_locks[root].acquire()
        finally:
            del self._next_status[root]
        try:
            return await commands.status(root)
        finally:
            self._status_locks[root].release()

    def _start(self, work: Coroutine[Any, Any, T]) -> _Run[T]:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(work)
        run, limit = _Run(task, loop.time()), loop.call_later(LONGEST_SECONDS, task.cancel)

        def forget(_: object) -> None:
            limit.cancel()
            self._tasks.discard(task)
            if not task.cancelled():
                task.exception()  # or asyncio would log one that nobody has waited for

        self._tasks.add(task)
        task.add_done_callback(forget)
        return run


def is_hash(revision: str) -> bool:
    return bool(_HEX.fullmatch(revision))


def _remotes_changed_at(checkout: Workdir) -> list[int]:
    """Return when each place that holds remote-tracking branches last changed. git moves one by renaming a file."""
    if not (shared := checkout.shared_dir):
        return []
    folders = [folder for folder, _, _ in os.walk(os.path.join(shared, "refs", "remotes"))]
    times = []
    for path in (*folders, os.path.join(shared, "packed-refs"), os.path.join(shared, "reftable")):
        with suppress(OSError):
            times.append(os.stat(path).st_mtime_ns)
    return times
