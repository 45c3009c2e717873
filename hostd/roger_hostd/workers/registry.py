"""Keeps this host's workers, across restarts of the daemon. It finds the one that a name means, and describes it."""

import asyncio
from collections.abc import Callable

from roger_contract import addresses, wire
from roger_contract.errors import RogerError
from roger_contract.models import workers as models
from roger_contract.settings import HostSettings, SpawnProfile
from roger_contract.wire import response
from roger_hostd.machine.processes import Process
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Session
from roger_hostd.storage.store import Db, Store
from roger_hostd.workers.harnesses import HARNESSES
from roger_hostd.workers.tmux import Tmux
from roger_hostd.workers.worktrees import Worktree

_KEY_PREFIX = "worker "  # of each worker's row in the table `facts`
_SCROLLBACK_LINES = 40  # from above a dead worker's screen, which tmux scrolls to say that it is dead


@response
class Worker:
    """What is stored about a worker, as JSON. The names of its fields are part of that format."""

    id: str
    alias: str
    workspace: str
    asked_in: str  # the workspace of whoever spawned it, where its bare alias will do too
    harness: str
    profile: str | None = None
    folder: str
    worktree: Worktree | None = None
    tmux: str  # the program
    tmux_session: str
    process: Process | None = None
    session: str | None = None  # once its harness has said hello
    request: str  # the ID of the spawn
    task: str | None = None  # the ID for its first task
    # What the coordinator has yet to hear:
    task_is_due: bool = False
    queue: str | None = None
    stopped: bool = False
    refusal: str | None = None  # of its task or its queue

    def is_running(self) -> bool:
        return bool(self.process and self.process.exists())

    @property
    def is_set_up(self) -> bool:
        return bool(self.session and not (self.task_is_due or self.queue))


class Registry:
    def __init__(
        self, settings: HostSettings, reread: Callable[[], HostSettings], store: Store, roster: Roster
    ) -> None:
        self.host, self.state_dir = settings.host_id, settings.state_dir
        self._reread, self._store, self._roster = reread, store, roster
        self.stored: dict[str, Worker] = {}
        self.changing = asyncio.Lock()  # held while workers are started or stopped

    async def load(self) -> None:
        self.stored = {worker.id: worker for worker in await self._store.read(_load)}

    async def save(self, worker: Worker) -> None:
        self.stored[worker.id] = worker
        row = [_KEY_PREFIX + worker.id, wire.encode(worker).decode()]
        await self._store.write(lambda db: db.execute("REPLACE INTO facts VALUES (?, ?)", row))

    async def forget(self, worker: Worker) -> None:
        self.stored.pop(worker.id, None)
        await self._store.write(lambda db: db.execute("DELETE FROM facts WHERE name = ?", [_KEY_PREFIX + worker.id]))

    def all(self) -> list[Worker]:
        """List the workers that run or have died, the oldest first."""
        return [worker for worker in self.stored.values() if not worker.stopped]

    def profiles(self) -> dict[str, SpawnProfile]:
        """Read the profiles from the config as it is now, so that a change needs no restart."""
        return self._reread().spawn_profiles

    def tmux(self, worker: Worker) -> Tmux:
        return Tmux(worker.tmux, self.state_dir)

    def session_of(self, worker: Worker) -> Session | None:
        """Return the worker's session. After a clear, that is the successor."""
        first = self._roster.sessions.get(worker.session or "")
        return first and self._roster.latest(first)

    def name_of(self, worker: Worker) -> tuple[str, str]:
        """Return its alias and workspace, which it may have changed since it was spawned."""
        if (session := self.session_of(worker)) and session.profile.alias:
            return session.profile.alias, session.profile.workspace
        return worker.alias, worker.workspace

    def find(self, who: str, workspace: str) -> Worker | None:
        """Find the worker that an alias or an address means to somebody in this workspace."""
        target, workers = addresses.parse(who), sorted(self.all(), key=Worker.is_running)[::-1]
        if isinstance(target, addresses.Address):
            return next((w for w in workers if (s := self.session_of(w)) and target.session in (s.id, w.session)), None)
        if not isinstance(target, addresses.Alias):
            raise wire.invalid("who: name one worker, by its alias or its address.", "who")
        found = [w for w in workers if self.name_of(w) == (target.name, target.workspace or workspace)]
        found += [w for w in workers if (w.alias, w.asked_in, None) == (target.name, workspace, target.workspace)]
        return next(iter(found), None)

    def require(self, who: str, workspace: str, *, is_own_person: bool) -> Worker:
        """Find a worker that the asker may peek at and stop: any for this host's person, and a profile's for others."""
        if not (worker := self.find(who, workspace)):
            names = ", ".join("@".join(self.name_of(worker)) for worker in self.all()[-20:])
            advice = f"Its workers are {names}." if names else "It has none."
            text = f"{who} is no worker that was spawned on the host {self.host}. {advice}"
            raise RogerError("not_found", f"{text} For one elsewhere that is not on the board yet, name its host.")
        if not is_own_person and worker.profile not in self.profiles():
            text = f"{worker.alias} is of no profile, so only a person on {self.host} may peek at it or stop it."
            raise RogerError("forbidden", text)
        return worker

    async def look_at(self, worker: Worker) -> models.Worker:
        """Describe a worker, with its screen."""
        tmux, is_running, described = self.tmux(worker), worker.is_running(), self.describe(worker)
        screen = described.screen = await tmux.screen(
            worker.tmux_session, history=0 if is_running else _SCROLLBACK_LINES
        )
        if screen is not None:
            described.attach = tmux.attach_command(worker.tmux_session)
        question = HARNESSES[worker.harness].stuck_on(screen or "", has_registered=bool(worker.session))
        if not is_running:
            described.state = "exited"
        elif why := question or worker.refusal:
            described.state, described.why = "stuck", why
        elif worker.is_set_up and (session := self.session_of(worker)) and session.profile.alias:
            described.state = "ready"
        elif worker.session:
            described.why = "It runs, and the coordinator has yet to hear of it."
        else:
            described.why = f"It is not on the board yet. It never will be without `roger install {worker.harness}`."
        return described

    def describe(self, worker: Worker) -> models.Worker:
        (alias, workspace), session = self.name_of(worker), self.session_of(worker)
        return models.Worker(
            alias=alias,
            workspace=workspace,
            host=self.host,
            state="starting",
            address=self._roster.address(session) if session else None,
            folder=worker.worktree.path if worker.worktree else worker.folder,
            branch=worker.worktree.branch if worker.worktree else None,
            task=None if worker.task_is_due else worker.task,
        )


def _load(db: Db) -> list[Worker]:
    rows = db.execute("SELECT value FROM facts WHERE name LIKE ? ORDER BY name", [_KEY_PREFIX + "%"])
    return [wire.load(Worker, value) for (value,) in rows]
