"""What a job queue must do to be measured."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from benchmarks.messengers.messenger import Pair


class LoneWorker(Pair, Protocol):
    """A sender, and the only worker of a new queue."""

    async def finish(self) -> None:
        """Do the job that was heard of, and be free again."""


class Backlog(Protocol):
    async def send(self) -> None:
        """Send all its jobs, while nobody takes any."""

    async def settle(self) -> None:
        """Wait for whatever work the sending has left."""

    async def drain(self, on_done: Callable[[], None]) -> None:
        """Set the workers going, and return when each job's end is on disk. A job itself takes no time."""


class JobQueue(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def pids(self) -> dict[str, int]: ...

    def backlog(self, count: int) -> AbstractAsyncContextManager[Backlog]:
        """Make ready for so many jobs. On leaving, check that each was done once."""
