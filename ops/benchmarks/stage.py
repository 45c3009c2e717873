"""Where a part runs: a folder of its own, and a fleet of real processes with the hosts `a` and `b`."""

import asyncio
import json
import os
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import asyncpg

from roger_contract.models.local import Hello, Transcript
from roger_ops.local_fleet import COORDINATOR, LocalFleet
from roger_ops.postgres import cluster
from roger_wilco import AsyncClient

ROOT = Path(__file__).parents[2]
_NO_LIMIT = 10**9


@contextmanager
def scratch() -> Iterator[Path]:
    """In the checkout, because /tmp may be in memory, where an fsync costs nothing."""
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=ROOT) as folder:
        yield Path(folder)


class Stage:
    def __init__(self, fleet: LocalFleet, postgres: cluster.Cluster) -> None:
        self.fleet, self._postgres = fleet, postgres

    @property
    def pids(self) -> dict[str, int]:
        names = {"a": "Sender's daemon", COORDINATOR: "Coordinator", "b": "Recipient's daemon"}
        running = {
            title: self.fleet.processes[name].pid for name, title in names.items() if name in self.fleet.processes
        }
        return running | {"Postgres": self._postgres.pid}

    def transcript(self, session: str) -> Path:
        return self.fleet.folder / "transcripts" / f"{session}.jsonl"

    async def session(self, host: str, name: str, *, listens: bool = True) -> AsyncClient:
        transcript = Transcript("plain", str(self.transcript(name)))
        hello = Hello(session=name, alias=name, workspace="bench", pid=os.getpid(), transcript=transcript)
        client = AsyncClient(hello, config=self.fleet.config(host))
        await (client.listen() if listens else client.whoami())
        return client

    def show(self, session: str, text: str) -> None:
        """What a harness does with mail. It leaves the fsync to the daemon."""
        with self.transcript(session).open("a") as file:
            file.write(json.dumps({"session": session, "role": "user", "text": text}) + "\n")

    @asynccontextmanager
    async def database(self) -> AsyncIterator["asyncpg.Connection[Any]"]:
        db = await asyncpg.connect(self._postgres.url)
        try:
            yield db
        finally:
            await db.close()

    async def proven(self, sessions: list[str]) -> int:
        """How many of their deliveries Postgres holds as delivered, with a transcript's evidence."""
        async with self.database() as db:
            query = """
                SELECT count(*) FROM deliveries
                WHERE recipient = ANY($1) AND state = 'delivered' AND evidence = 'transcript'
            """
            return int(await db.fetchval(query, sessions))


async def drained(client: AsyncClient, alias: str) -> None:
    """Returns once the coordinator knows that the session has all of its mail."""
    while (await client.find(alias)).undelivered:
        await asyncio.sleep(0.005)


@contextmanager
def staged() -> Iterator[Stage]:
    with (
        scratch() as folder,
        LocalFleet(folder, policy={"sendsPerMinute": _NO_LIMIT, "undelivered": _NO_LIMIT}) as fleet,
    ):
        (folder / "transcripts").mkdir()
        fleet.start(COORDINATOR)
        fleet.add_host("a")
        fleet.add_host("b")
        fleet.start("a", "b")
        with cluster.attached(str(folder)) as postgres:
            yield Stage(fleet, postgres)
