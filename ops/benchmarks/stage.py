"""Where a part runs: a folder of its own, and a fleet of real processes with the hosts `a` and `b`."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import asyncpg

from benchmarks import bodies
from benchmarks.checkouts import ROOT, THIS, Checkout
from benchmarks.figures import require
from benchmarks.messengers.messenger import TIMEOUT
from benchmarks.sessions import AGAIN_AFTER, Sessions, drained
from roger_contract import limits
from roger_ops.local_fleet import COORDINATOR, LocalFleet
from roger_ops.postgres import cluster
from roger_wilco import AsyncClient, channel

_BUDGET = 90_000
_NO_LIMIT = 10**9
_POLICY = {"sendsPerMinute": _NO_LIMIT, "undelivered": _NO_LIMIT}


@contextmanager
def scratch() -> Iterator[Path]:
    """Make a temporary folder in the checkout, because /tmp may be in memory, where an fsync costs nothing."""
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=ROOT) as folder:
        yield Path(folder)


class Stage:
    def __init__(self, fleet: LocalFleet, postgres: cluster.Cluster) -> None:
        self.fleet, self.postgres = fleet, postgres
        self.sessions = Sessions(fleet.folder, ROOT)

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

    @contextmanager
    def replica(self) -> Iterator[LocalFleet]:
        """Run another coordinator on the same Postgres."""
        with scratch() as folder, LocalFleet(folder, databaseUrl=self.postgres.url, policy=_POLICY) as replica:
            replica.start(COORDINATOR)
            yield replica

    async def post(self, mail: dict[str, int]) -> None:
        """Send so many messages from `a` to each of these sessions."""
        messages = zip((name for name, count in mail.items() for _ in range(count)), bodies.endless(), strict=False)
        async with await self.sessions.start("a", "postman") as postman:

            async def send() -> None:
                for name, body in messages:
                    require((await postman.send(name, body)).state == "accepted", "every send is accepted")

            await asyncio.gather(*(send() for _ in range(limits.BATCH_ITEMS)))

    async def work_through(self, client: AsyncClient, name: str, count: int) -> None:
        """Take mail as a hook does, a budget at a time, until so many messages are delivered."""
        shown: list[str] = []
        while len(shown) < count:
            mail = await client.receive(budget=_BUDGET, again_after=AGAIN_AFTER, wait=TIMEOUT)
            require(mail.offers, "the mail comes")
            self.sessions.show(name, mail.text)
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
        """Count how many of their deliveries Postgres holds as delivered, with a transcript's evidence."""
        async with self.database() as db:
            query = """
                SELECT count(*) FROM deliveries
                WHERE recipient = ANY($1) AND state = 'delivered' AND evidence = 'transcript'
            """
            return int(await db.fetchval(query, sessions))


@contextmanager
def staged(checkout: Checkout = THIS) -> Iterator[Stage]:
    with scratch() as folder, LocalFleet(folder, python=checkout.python, policy=_POLICY) as fleet:
        fleet.environment.pop("PYTHONPATH", None)  # or an earlier commit would run this checkout's `roger_ops`
        (folder / "transcripts").mkdir()
        fleet.start(COORDINATOR)
        fleet.add_host("a")
        fleet.add_host("b")
        fleet.start("a", "b")
        with cluster.attached(str(folder)) as postgres:
            yield Stage(fleet, postgres)
