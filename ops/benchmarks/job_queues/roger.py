"""Roger-Wilco: jobs from a lead on one host to workers on another, each of which is a session with a transcript."""

import asyncio
import random
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from benchmarks import bodies, history
from benchmarks.figures import require
from benchmarks.job_queues.job_queue import LoneWorker
from benchmarks.messengers.messenger import TIMEOUT
from benchmarks.sessions import AGAIN_AFTER, Sessions
from benchmarks.stage import Stage
from roger_wilco import AsyncClient

_DONE = "SELECT count(*) FROM tasks WHERE id = ANY($1::uuid[]) AND state = 'done' AND former_owners IS NULL"


@dataclass
class Worker:
    stage: Stage
    client: AsyncClient
    name: str

    async def take(self) -> str:
        """Wait for a job, and put it in the transcript."""
        mail = await self.client.receive(again_after=AGAIN_AFTER, wait=TIMEOUT)
        require(len(mail.offers) == 1, "a worker has one job at a time")
        self.stage.sessions.show(self.name, mail.text)
        return mail.offers[0].id

    async def finish(self, job: str) -> None:
        sent = await self.client.reply(job, "Done.", move="result")
        require(sent.task and sent.task.state == "done", "every result is accepted")


@dataclass
class Lone(LoneWorker):
    lead: AsyncClient
    worker: Worker
    to: str

    async def send(self, body: str) -> str:
        return (await self.lead.send(self.to, body, task=True)).id

    async def hear(self) -> list[str]:
        return (await self.worker.client.notification()).ids

    async def finish(self) -> None:
        job = await self.worker.take()
        await self.worker.client.verify()
        await self.worker.finish(job)


@dataclass
class Jobs:
    """Jobs in layers, five to a worker. Every second one comes after two of the layer before."""

    stage: Stage
    queue: str  # which is the lead's name too
    count: int
    lead: AsyncClient
    workers: list[Worker]
    after: dict[str, list[str]] = field(default_factory=dict)
    done: set[str] = field(default_factory=set)

    async def send(self) -> None:
        chance, texts, width = random.Random(0), bodies.endless(), 5 * len(self.workers)
        layer: list[str] = []
        while left := self.count - len(self.after):
            needs = [chance.sample(layer, 2) if layer and n % 2 else [] for n in range(min(left, width))]
            sends = (self.lead.send(f"+{self.queue}", next(texts), after=its or None) for its in needs)
            layer = [sent.id for sent in await asyncio.gather(*sends)]
            self.after.update(zip(layer, needs, strict=True))

    async def settle(self) -> None:
        """Wait for the search index, whose work on these jobs would be charged to those that are done first."""
        async with self.stage.database() as db:
            await history.wait_for_index(db)

    async def drain(self, on_done: Callable[[], None]) -> None:
        async with asyncio.TaskGroup() as group:
            working = [group.create_task(self._work(worker, on_done)) for worker in self.workers]
            await self.stage.work_through(self.lead, self.queue, self.count)  # the lead reads every result
            for task in working:
                task.cancel()

    async def _work(self, worker: Worker, on_done: Callable[[], None]) -> None:
        await worker.client.queue_join(self.queue)
        while True:
            job = await worker.take()
            require(job not in self.done, "each job is given out once")
            require(self.done.issuperset(self.after[job]), "no job starts before those that it comes after")
            self.done.add(job)
            await worker.finish(job)
            on_done()


@dataclass
class RogerQueue:
    stage: Stage
    worker_count: int
    workdir: Path  # in a repository, the daemon runs git for each task that is shown, and for each result
    name: str = "Roger-Wilco"

    @property
    def pids(self) -> dict[str, int]:
        return self.stage.pids

    def lone_worker(self) -> AbstractAsyncContextManager[Lone]:
        return self._lone(has_queue=True)

    def lone_recipient(self) -> AbstractAsyncContextManager[Lone]:
        """The same two sessions with no queue between them: each task is sent to the worker itself."""
        return self._lone(has_queue=False)

    @asynccontextmanager
    async def _lone(self, *, has_queue: bool) -> AsyncIterator[Lone]:
        async with self._team(1) as (queue, lead, [worker]):
            await worker.client.listen()
            if has_queue:
                await worker.client.queue_join(queue)
            yield Lone(lead, worker, f"+{queue}" if has_queue else worker.name)

    @asynccontextmanager
    async def backlog(self, count: int) -> AsyncIterator[Jobs]:
        async with self._team(self.worker_count) as (queue, lead, workers):
            yield (jobs := Jobs(self.stage, queue, count, lead, workers))
            for worker in workers:
                await worker.client.queue_leave(queue)
        async with self.stage.database() as db:
            require(await db.fetchval(_DONE, list(jobs.after)) == count, "every job is done, by its first owner")

    @asynccontextmanager
    async def _team(self, size: int) -> AsyncIterator[tuple[str, AsyncClient, list[Worker]]]:
        queue, sessions = f"q{uuid4().hex[:12]}", Sessions(self.stage.fleet.folder, self.workdir)
        async with AsyncExitStack() as stack:

            async def start(host: str, name: str) -> AsyncClient:
                return await stack.enter_async_context(await sessions.start(host, name, listens=False))

            workers = [Worker(self.stage, await start("b", f"{queue}-{n}"), f"{queue}-{n}") for n in range(size)]
            yield queue, await start("a", queue), workers
