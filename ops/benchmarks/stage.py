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

from benchmarks import bodies
from benchmarks.figures import require
from roger_contract import limits
from roger_contract.models.local import Hello, Transcript
from roger_ops.local_fleet import COORDINATOR, LocalFleet
from roger_ops.postgres import cluster
from roger_wilco import AsyncClient, channel
from roger_wilco.hooks.visit import AGAIN_AFTER

ROOT = Path(__file__).parents[2]
PATIENCE = 300  # seconds, after which mail counts as lost
_BUDGET = 90_000
_NO_LIMIT = 10**9


@contextmanager
def scratch() -> Iterator[Path]:
    """In the checkout, because /tmp may be in memory, where an fsync costs nothing."""
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=ROOT) as folder:
        yield Path(folder)


class Stage:
    def __init__(self, fleet: LocalFleet, postgres: cluster.Cluster) -> None:
        self.fleet, self.postgres = fleet, postgres

    @property
    def pids(self) -> dict[str, int]:
        names = {"a": "Sender's daemon", COORDINATOR: "Coordinator", "b": "Recipient's daemon"}
        running = {
            title: self.fleet.processes[name].pid for name, title in names.items() if name in self.fleet.processes
        }
        return running | {"Postgres": self.postgres.pid}

    def state_folder(self, host: str) -> Path:
        return Path(channel.socket_path(str(self.fleet.config(host)))).parent

    async def restart(self, name: str) -> None:
        await asyncio.to_thread(self.fleet.stop, name)
        await asyncio.to_thread(self.fleet.start, name)

    def transcript(self, session: str) -> Path:
        return self.fleet.folder / "transcripts" / f"{session}.jsonl"

    async def session(self, host: str, name: str, *, listens: bool = True) -> AsyncClient:
        transcript = Transcript("plain", str(self.transcript(name)))
        hello = Hello(
            session=name, alias=name, workspace="bench", pid=os.getpid(), cwd=str(ROOT), transcript=transcript
        )
        client = AsyncClient(hello, config=self.fleet.config(host))
        await (client.listen() if listens else client.whoami())
        return client

    def show(self, session: str, text: str) -> None:
        """What a harness does with mail. It leaves the fsync to the daemon."""
        with self.transcript(session).open("a") as file:
            file.write(json.dumps({"session": session, "role": "user", "text": text}) + "\n")

    async def post(self, mail: dict[str, int]) -> None:
        """Send so many messages from `a` to each of these sessions."""
        letters = zip((name for name, count in mail.items() for _ in range(count)), bodies.endless(), strict=False)
        async with await self.session("a", "postman") as postman:

            async def send() -> None:
                for name, body in letters:
                    require((await postman.send(name, body)).state == "accepted", "every send is accepted")

            await asyncio.gather(*(send() for _ in range(limits.BATCH_ITEMS)))

    async def work_through(self, client: AsyncClient, name: str, count: int) -> None:
        """Take mail as a hook does, a budget at a time, until so many messages are delivered."""
        shown: list[str] = []
        while len(shown) < count:
            mail = await client.receive(budget=_BUDGET, again_after=AGAIN_AFTER, wait=PATIENCE)
            require(mail.offers, "the mail comes")
            self.show(name, mail.text)
            shown += [offer.id for offer in mail.offers]
        require(len(shown) == len(set(shown)) == count, "each message is offered once")
        require(not (await client.verify()).count, "the transcript proves them all")
        await drained(client, name)

    @asynccontextmanager
    async def database(self) -> AsyncIterator["asyncpg.Connection[Any]"]:
        db = await asyncpg.connect(self.postgres.url)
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
    async with asyncio.timeout(PATIENCE):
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
