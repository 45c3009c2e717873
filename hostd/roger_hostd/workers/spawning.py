"""Starts workers, and waits until each is ready, stuck or dead."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from roger_contract import addresses, ids
from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models import workers as models
from roger_contract.models.sessions import Find
from roger_contract.models.workers import Spawn, WorkerRequest
from roger_hostd.link.client import Link
from roger_hostd.machine.processes import Process
from roger_hostd.sessions.roster import Roster
from roger_hostd.workers import environment, plans, process_tree, worktrees
from roger_hostd.workers.harnesses import HARNESSES
from roger_hostd.workers.plans import PersonsChoices, Plan
from roger_hostd.workers.registry import Registry, Worker
from roger_hostd.workers.reports import WorkerReports
from roger_hostd.workers.tmux import Tmux
from roger_hostd.workers.worktrees import Worktree

_ANSWER_SECONDS = 2  # kept back, for the answer to reach the asker
_LOOK_SECONDS = 0.5  # between two looks at a screen, which announces no change
_LAST_LINES = 12
_DEAD_KEPT = 20  # dead workers whose last screens can still be read


class Spawner:
    def __init__(self, workers: Registry, reports: WorkerReports, roster: Roster, link: Link) -> None:
        self._workers, self._reports, self._roster = workers, reports, roster
        self._link = link
        self._choices: dict[str, PersonsChoices] = {}

    @contextmanager
    def expecting(self, request_id: str, choices: PersonsChoices) -> Iterator[None]:
        """Keep a person's choices for when their request comes back from the coordinator."""
        self._choices[request_id] = choices
        try:
            yield
        finally:
            self._choices.pop(request_id, None)

    async def spawn(self, asked: WorkerRequest, request: Spawn) -> list[models.Worker]:
        deadline = asyncio.get_running_loop().time() + asked.seconds - _ANSWER_SECONDS
        person = self._choices.pop(asked.id, None)
        plan = await plans.make(request, person, self._workers.profiles(), self._workers.host)
        workspace = (
            person.workspace if person and not plan.profile else await self._roster.workspaces.find(plan.workdir)
        )
        async with self._workers.changing:
            self._check_room(request, plan)
            for alias in request.aliases:
                await self._check_alias(alias, workspace)
            trees = [await _worktree(plan, alias, is_wanted=request.worktree) for alias in request.aliases]
            await self._clear_away_dead({(alias, workspace) for alias in request.aliases})
            started = [
                await self._start(asked, request, plan, alias, workspace, tree)
                for alias, tree in zip(request.aliases, trees, strict=True)
            ]
        return await asyncio.gather(*(self._outcome(worker, deadline) for worker in started))

    def _check_room(self, request: Spawn, plan: Plan) -> None:
        running = sum(worker.profile == request.profile and worker.is_running() for worker in self._workers.all())
        if plan.profile and running + len(request.aliases) > plan.profile.max:
            text = f"The profile {request.profile} allows {plan.profile.max} at once, and {running} of them run"
            raise RogerError("forbidden", f"{text}, so none was started. Ask for fewer, or stop some.")

    async def _check_alias(self, alias: str, workspace: str) -> None:
        """Refuse an alias that the worker would not get: a reserved one, or one whose holder may still be working."""
        name = f"{alias}@{workspace}"
        if alias in (addresses.ME, addresses.COORDINATOR):
            raise RogerError("alias_conflict", f"The alias {alias} is reserved. Choose another.")
        if (worker := self._workers.find(name, workspace)) and worker.is_running():
            raise RogerError("alias_conflict", f"The worker {name} is running. Stop it, or choose another alias.")
        await self._roster.call_roll(workspace, alias)
        try:
            holder = await self._link.call(op.FIND, Find(name))
        except RogerError as error:
            if error.code in ("unknown_recipient", "recipient_ended"):
                return
            if error.code != "recipient_alias_changed":
                raise
            raise RogerError("alias_conflict", f"{name} is reserved by its last holder. Choose another.") from None
        if holder.kind != "agent" or holder.presence != "gone":
            how = f"is {holder.presence} on the host {holder.host}" if holder.kind == "agent" else f"is a {holder.kind}"
            raise RogerError("alias_conflict", f"{name} {how}, so none was started. Choose another alias.")

    async def _clear_away_dead(self, succeeded: set[tuple[str, str]]) -> None:
        """Close the dead workers that are about to be succeeded, and the oldest of the rest. Their worktrees stay."""
        dead = [worker for worker in self._workers.all() if not worker.is_running()]
        for worker in dead:
            if self._workers.name_of(worker) in succeeded or worker in dead[:-_DEAD_KEPT]:
                await process_tree.end(None, worker.id)  # what it left running may still be changing files
                await self._workers.tmux(worker).close(worker.tmux_session)
                await self._workers.forget(worker)

    async def _start(
        self, asked: WorkerRequest, request: Spawn, plan: Plan, alias: str, workspace: str, tree: Worktree | None
    ) -> Worker:
        tmux = Tmux(plan.tmux, self._workers.state_dir)
        taken = await tmux.names() | {worker.tmux_session for worker in self._workers.all()}
        names = (worktrees.safe_name(alias) + (f"_{number}" if number > 1 else "") for number in count(1))
        worker = Worker(
            id=ids.mint(),
            alias=alias,
            workspace=workspace,
            asked_in=asked.workspace,
            harness=plan.harness,
            profile=request.profile if plan.profile else None,
            folder=_folder(plan, tree),
            worktree=tree,
            tmux=plan.tmux,
            tmux_session=next(name for name in names if name not in taken),
            request=asked.id,
            task=request.task and ids.mint(),
            task_is_due=bool(request.task),
            queue=request.queue and (request.queue if "@" in request.queue else f"{request.queue}@{asked.workspace}"),
        )
        variables = environment.for_worker(
            plan.variables, id=worker.id, alias=alias, workspace=workspace, state_dir=self._workers.state_dir
        )
        await self._workers.save(worker)  # first, so that `stop` finds it even if the daemon dies now
        try:
            worker.process = Process.find(await tmux.start(worker.tmux_session, plan.argv, worker.folder, variables))
        except RogerError:
            await self._workers.forget(worker)
            raise
        await self._workers.save(worker)
        for session in self._roster.sessions.mentioning(worker.alias):  # its hello may precede tmux's answer
            await self._reports.notice(session)
        return worker

    async def _outcome(self, worker: Worker, deadline: float) -> models.Worker:
        """Wait until a worker is no longer starting, or the time is up."""
        timer = asyncio.get_running_loop().time
        while True:
            reported = self._reports.next_round
            seen = await self._workers.look_at(worker)
            if seen.state != "starting" or timer() >= deadline:
                break
            await reported.wait(min(_LOOK_SECONDS, deadline - timer()))
        if seen.state == "ready" and HARNESSES[worker.harness].signed_out:  # which it shows after it has registered
            await asyncio.sleep(_LOOK_SECONDS)
            seen = await self._workers.look_at(worker)
        if seen.state == "ready" and seen.alias != worker.alias:
            seen.state, seen.why = "stuck", f"It runs, but another session got the alias {worker.alias} first."
        lines = [line for line in (seen.screen or "").split("\n") if any(map(str.isalnum, line))]
        seen.screen = None if seen.state == "ready" else "\n".join(lines[-_LAST_LINES:]) or None
        return seen


async def _worktree(plan: Plan, alias: str, *, is_wanted: bool) -> Worktree | None:
    """Return an alias's worktree, which is made if it is wanted. One that its last worker left is resumed anyway."""
    if not (plan.git and plan.workdir.git_dir):
        return None
    tree = Worktree.of(plan.workdir, alias, plan.git)
    if is_wanted:
        await tree.make(plan.workdir, plan.variables)
    return tree if tree.exists() else None


def _folder(plan: Plan, tree: Worktree | None) -> str:
    """Return the folder to start in. In a worktree, that is the same subfolder as in the asker's checkout."""
    if not tree:
        return plan.workdir.folder
    same = os.path.normpath(os.path.join(tree.path, os.path.relpath(plan.workdir.folder, plan.workdir.root)))
    return same if os.path.isdir(same) else tree.path
