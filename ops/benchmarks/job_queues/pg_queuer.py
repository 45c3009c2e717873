"""pgqueuer, in a database of its own on our Postgres, with its default settings, under which every table is durable."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import islice
from uuid import uuid4

import asyncpg
from pgqueuer import AsyncpgPoolDriver, Job, Queries, QueueManager

from benchmarks import bodies
from benchmarks.figures import require
from benchmarks.job_queues.job_queue import LoneWorker
from benchmarks.stage import Stage

VERSION = version("pgqueuer")
_DATABASE = "pgqueuer"
_SENT_AT_ONCE = 250


@dataclass
class Entrypoint(LoneWorker):
    """A new entrypoint, with a pool for its sender and one for its worker."""

    sender: "asyncpg.Pool[asyncpg.Record]"
    worker: "asyncpg.Pool[asyncpg.Record]"
    name: str = field(default_factory=lambda: uuid4().hex)
    heard: asyncio.Queue[str] = field(default_factory=asyncio.Queue)

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        manager = QueueManager(Queries(AsyncpgPoolDriver(self.worker)))

        @manager.entrypoint(self.name)
        async def work(job: Job) -> None:
            self.heard.put_nowait(str(job.id))

        async with asyncio.TaskGroup() as group:
            group.create_task(manager.run())
            yield
            manager.shutdown.set()  # it then writes the endings that it has buffered

    async def enqueue(self, texts: list[str]) -> list[str]:
        queries, payloads = Queries(AsyncpgPoolDriver(self.sender)), [text.encode() for text in texts]
        return list(map(str, await queries.enqueue([self.name] * len(texts), [*payloads], [0] * len(texts))))

    async def send(self, body: str) -> str:
        return (await self.enqueue([body]))[0]

    async def hear(self) -> list[str]:
        return [await self.heard.get()]

    async def finish(self) -> None:
        """Do nothing: a job has ended when its function returns."""


@dataclass
class Jobs:
    entrypoint: Entrypoint
    count: int
    owed: Counter[str] = field(default_factory=Counter)

    async def send(self) -> None:
        texts = islice(bodies.endless(), self.count)
        while batch := list(islice(texts, _SENT_AT_ONCE)):
            self.owed.update(await self.entrypoint.enqueue(batch))

    async def settle(self) -> None:
        """Give Postgres the table's new size, as autovacuum would within a minute."""
        await self.entrypoint.sender.execute("ANALYZE pgqueuer")

    async def drain(self, on_done: Callable[[], None]) -> None:
        async with self.entrypoint.working():
            for _ in range(self.count):
                self.owed.subtract(await self.entrypoint.hear())
                on_done()


@dataclass
class PgQueuer:
    sender: "asyncpg.Pool[asyncpg.Record]"
    worker: "asyncpg.Pool[asyncpg.Record]"
    pids: dict[str, int]
    name: str = "pgqueuer"

    @asynccontextmanager
    async def lone_worker(self) -> AsyncIterator[Entrypoint]:
        async with (entrypoint := Entrypoint(self.sender, self.worker)).working():
            yield entrypoint

    @asynccontextmanager
    async def backlog(self, count: int) -> AsyncIterator[Jobs]:
        yield (jobs := Jobs(Entrypoint(self.sender, self.worker), count))
        require(len(jobs.owed) == count and not any(jobs.owed.values()), "pgqueuer runs each job once")
        require(not await self.sender.fetchval("SELECT count(*) FROM pgqueuer"), "pgqueuer has recorded each ending")


@asynccontextmanager
async def installed(stage: Stage) -> AsyncIterator[PgQueuer]:
    async with stage.database() as db:
        await db.execute(f"CREATE DATABASE {_DATABASE}")
    async with (
        asyncpg.create_pool(stage.postgres.url, database=_DATABASE, min_size=1) as sender,
        asyncpg.create_pool(stage.postgres.url, database=_DATABASE) as worker,
    ):
        await Queries(AsyncpgPoolDriver(sender)).install()
        unlogged = await sender.fetchval("SELECT count(*) FROM pg_class WHERE relpersistence = 'u'")
        require(not unlogged and await sender.fetchval("SHOW synchronous_commit") == "on", "pgqueuer is durable")
        yield PgQueuer(sender, worker, {"Postgres": stage.postgres.pid})
