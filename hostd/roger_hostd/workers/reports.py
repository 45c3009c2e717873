"""Tells the coordinator that a worker has started or was stopped, however late that happens.

A worker may wait for hours at a question, and still gets its task and its queue once somebody has answered.
"""

import asyncio
from collections.abc import Awaitable

from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models.queues import InQueue
from roger_contract.models.workers import FirstTask, StoppedWorker
from roger_hostd.link.client import Link
from roger_hostd.machine import lineage
from roger_hostd.outbound.batch_log import BatchLog
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Session
from roger_hostd.storage.journal import Change
from roger_hostd.timing import Latch, Wakeup, run_when_woken
from roger_hostd.workers.registry import Registry, Worker


class WorkerReports:
    def __init__(self, workers: Registry, roster: Roster, link: Link, batch_log: BatchLog) -> None:
        self._workers, self._roster, self._link, self._batch_log = workers, roster, link, batch_log
        self.wakeup = Wakeup()
        self.next_round = Latch()  # set when the next `flush` ends. Take it before looking, so that no change is missed
        self._reporting = asyncio.Lock()

    async def notice(self, session: Session) -> None:
        """Tie a session that has said hello to the worker in whose pane it runs, if that has none yet."""
        process, alias = session.profile.process, session.profile.launch_alias
        for worker in self._workers.all():
            is_awaited = process and not worker.session and worker.alias == alias
            if is_awaited and process and any(p.same_as(worker.process) for p in lineage.ancestry(process.pid)):
                worker.session = session.id
                await self._workers.save(worker)
                self.wakeup.set()

    async def run(self) -> None:
        await run_when_woken("workers", self.wakeup, self.flush)

    async def flush(self) -> None:
        async with self._reporting:
            try:
                for worker in list(self._workers.stored.values()):
                    if worker.stopped:
                        await self._report_stop(worker)
                    elif not worker.is_set_up and (session := self._workers.session_of(worker)) and worker.is_running():
                        await self._set_up(worker, session)
            finally:
                ended, self.next_round = self.next_round, Latch()
                ended.set()

    async def _set_up(self, worker: Worker, session: Session) -> None:
        """Have the worker sent its task, and then put it in its queue, so that no job comes before the task."""
        await self._roster.register(session)
        if worker.task and worker.task_is_due:
            sending = self._link.call(op.WORKER_TASK, FirstTask(worker.request, session.id, worker.task))
            if refusal := await _refusal_of(sending):
                worker.task, worker.refusal = None, f"Its task was not sent. {refusal}"
            worker.task_is_due = False
        if worker.queue:
            if refusal := await _refusal_of(self._roster.call(session, op.QUEUE_JOIN, InQueue(worker.queue))):
                worker.refusal = f"It has not joined {worker.queue}. {refusal}"
            else:
                await self._batch_log.record_change(Change(session=session.id, operation=op.QUEUE_JOIN.name))
            worker.queue = None
        if not worker.stopped:
            await self._workers.save(worker)

    async def _report_stop(self, worker: Worker) -> None:
        session = self._workers.session_of(worker)
        if session and session.profile.exited:  # or somebody has resumed it by hand
            await _refusal_of(self._link.call(op.WORKER_STOPPED, StoppedWorker(session.id)))
        await self._workers.forget(worker)


async def _refusal_of(call: Awaitable[object]) -> str | None:
    """Await a call, and return why it was refused for good. Trouble that will pass is raised."""
    try:
        await call
    except RogerError as error:
        if error.transient or error.code == "unauthorized":
            raise
        return error.message
    return None
