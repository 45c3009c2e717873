"""Stops a worker: ends its processes, has its job returned, and removes its worktree if that holds no work."""

from contextlib import suppress
from pathlib import PurePath

from roger_contract.errors import RogerError
from roger_contract.models import workers as models
from roger_hostd.sessions.roster import Roster
from roger_hostd.upkeep.heartbeat import Heartbeat
from roger_hostd.workers import process_tree
from roger_hostd.workers.registry import Registry, Worker
from roger_hostd.workers.reports import WorkerReports
from roger_hostd.workers.worktrees import Worktree


class Stopper:
    def __init__(self, workers: Registry, reports: WorkerReports, roster: Roster, heartbeat: Heartbeat) -> None:
        self._workers, self._reports, self._roster, self._heartbeat = workers, reports, roster, heartbeat

    async def stop(self, worker: Worker) -> models.Worker:
        """Stop a worker. Its job is returned only after its last process has gone, so no two ever work on it."""
        async with self._workers.changing:
            if worker.stopped or worker.id not in self._workers.stored:
                raise RogerError("not_found", f"{worker.alias} has just been stopped or replaced by somebody else.")
            stopped = self._workers.describe(worker)
            stopped.state, stopped.task = "stopped", None
            await process_tree.end(worker.process, worker.id)
            await self._workers.tmux(worker).close(worker.tmux_session)
            session = self._workers.session_of(worker)
            if session and not (session.profile.process and session.profile.process.exists()):
                await self._heartbeat.leave(session)
            worker.stopped = True
            await self._workers.save(worker)
            with suppress(RogerError):
                await self._heartbeat.beat()  # which first reports what reached its transcript
                await self._reports.flush()
            if worker.id in self._workers.stored:
                stopped.why = "The coordinator is away. Any job returns to its queue once that is back."
                self._reports.wakeup.set()
            if worker.worktree:
                stopped.kept = self._occupant(worker.worktree) or await worker.worktree.remove()
        return stopped

    def _occupant(self, worktree: Worktree) -> str | None:
        """Say who else works in a worktree, if anybody does."""
        others = [(worker.alias, worker.folder) for worker in self._workers.all() if worker.is_running()]
        for profile in (session.profile for session in self._roster.sessions.loaded()):
            if profile.folder and not profile.exited and profile.process and profile.process.exists():
                others.append((profile.alias or profile.id, profile.folder))
        inside = (name for name, folder in others if PurePath(folder).is_relative_to(worktree.path))
        return next((f"{name} works there" for name in inside), None)
