"""What a messenger must do to be measured."""

import asyncio
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from benchmarks.figures import require

TIMEOUT = 300  # seconds, after which mail counts as lost
_START_SECONDS = 60


class Pair(Protocol):
    """A sender and a recipient that are new, each with a connection of its own."""

    async def send(self, body: str) -> str:
        """Send it, and return its ID once it is on disk."""

    async def hear(self) -> list[str]:
        """Wait for the next messages to reach the recipient, and return their IDs."""

    async def flood(self, bodies: Iterator[str], in_flight: int) -> list[str]:
        """Send them all, as fast as this client can with so many unanswered."""
        sent = []

        async def send() -> None:
            for body in bodies:
                sent.append(await self.send(body))

        await asyncio.gather(*(send() for _ in range(in_flight)))
        return sent

    async def settle(self, last: str) -> None:
        """Wait for whatever remains to be done after the last was heard."""
        return


class Messenger(Protocol):
    name: str
    pids: dict[str, int]

    def pair(self) -> AbstractAsyncContextManager[Pair]: ...


@contextmanager
def served(command: Sequence[str | Path], port: int, folder: Path) -> Iterator[int]:
    """Run a server, and give its process ID once it listens."""
    log = folder / "log"
    with log.open("wb") as output, subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _listens(port):
                require(server.poll() is None and time.monotonic() < deadline, f"the server starts: {log.read_text()}")
                time.sleep(0.05)
            yield server.pid
        finally:
            server.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))
