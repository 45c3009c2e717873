"""Takes the spawns, peeks and stops that wait for this host at the coordinator, carries them out, and answers."""

import asyncio
import logging

from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models.fields import Nothing, Problem
from roger_contract.models.workers import Worker, WorkerAnswer, WorkerRequest
from roger_hostd.link.client import Link
from roger_hostd.timing import Wakeup, run_when_woken
from roger_hostd.workers.registry import Registry
from roger_hostd.workers.spawning import Spawner
from roger_hostd.workers.stopping import Stopper

log = logging.getLogger(__name__)


class WorkerRequests:
    def __init__(self, workers: Registry, spawner: Spawner, stopper: Stopper, link: Link) -> None:
        self._workers, self._spawner, self._stopper, self._link = workers, spawner, stopper, link
        self.wakeup = Wakeup()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            await run_when_woken("worker requests", self.wakeup, lambda: self._take(group))

    async def _take(self, group: asyncio.TaskGroup) -> None:
        for asked in (await self._link.call(op.WORKER_REQUESTS, Nothing())).requests:
            group.create_task(self._answer(asked))

    async def _answer(self, asked: WorkerRequest) -> None:
        answer = WorkerAnswer(asked.id)
        try:
            answer.workers = await self._carry_out(asked)
        except RogerError as error:
            answer.error = Problem(code=error.code, message=error.message, details=error.details)
        except Exception:
            log.exception("a request about workers failed")
            answer.error = Problem(code="internal", message=f"The daemon of {self._workers.host} failed. See its log.")
        try:
            await self._link.call(op.WORKER_ANSWER, answer)
        except RogerError as error:  # the asker is told that this host was silent, and how to find out
            log.warning("a request about workers was not answered: %s", error.message)

    async def _carry_out(self, asked: WorkerRequest) -> list[Worker]:
        if asked.spawn:
            return await self._spawner.spawn(asked, asked.spawn)
        if not (about := asked.peek or asked.stop):
            raise RogerError("unknown_operation", f"The daemon of {self._workers.host} cannot do that. Upgrade it.")
        worker = self._workers.require(about.who, asked.workspace, is_own_person=False)
        return [await (self._stopper.stop(worker) if asked.stop else self._workers.look_at(worker))]
