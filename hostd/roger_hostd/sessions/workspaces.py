"""Finds the workspace of a checkout. The coordinator is asked once for each repository, and its answer is kept."""

import asyncio
import json
from collections.abc import Callable, Iterable
from contextlib import suppress

from roger_contract.errors import RogerError
from roger_contract.operations import WORKSPACE
from roger_hostd.link.client import Link
from roger_hostd.machine import projects
from roger_hostd.machine.workdirs import Workdir
from roger_hostd.sessions.session import Profile
from roger_hostd.storage.store import Db, Store

_FACT = "workspace of "


class Workspaces:
    def __init__(self, store: Store, link: Link, profiles: Callable[[], Iterable[Profile]]) -> None:
        self._store, self._link, self._profiles = store, link, profiles
        self._names: dict[str, str] = {}
        self._asking: dict[str, asyncio.Task[str]] = {}

    async def load(self) -> None:
        self._names = await self._store.read(_load)

    def known(self, workdir: Workdir) -> str | None:
        return self._names.get(_key(workdir)) if workdir.git_dir else workdir.workspace

    async def promptly(self, workdir: Workdir, seconds: float) -> str | None:
        """Return the workspace, or None if the coordinator does not say in time."""
        if not (self.known(workdir) or self._link.problem):
            with suppress(RogerError, TimeoutError):
                async with asyncio.timeout(seconds):
                    return await self.find(workdir)
        return self.known(workdir)

    async def find(self, workdir: Workdir) -> str:
        """Return the workspace. The search goes on if its caller gives up, since git may be slow in a long history."""
        if name := self.known(workdir):
            return name
        if (key := _key(workdir)) not in self._asking:
            self._asking[key] = asyncio.create_task(self._ask_after_residents(workdir))
            self._asking[key].add_done_callback(lambda task: self._asking.pop(key).cancelled() or task.exception())
        return await asyncio.shield(self._asking[key])

    async def _ask_after_residents(self, workdir: Workdir) -> str:
        """Ask first for the checkouts whose sessions have this name already, so that a newcomer does not take it."""
        name = workdir.workspace
        residents = (p.folder for p in self._profiles() if p.folder and p.alias and p.workspace == name)
        for resident in map(Workdir.of, dict.fromkeys(residents)):
            if resident.workspace == name:
                await self._ask(resident)
        return await self._ask(workdir)

    async def _ask(self, workdir: Workdir) -> str:
        if name := self.known(workdir):
            return name
        key, project = _key(workdir), await asyncio.to_thread(projects.describe, workdir)
        name = self._names[key] = (
            (await self._link.call(WORKSPACE, project)).workspace if project else workdir.workspace
        )
        with suppress(RogerError):  # on a full disk, it is asked again after a restart
            await self._store.write(lambda db: db.execute("REPLACE INTO facts VALUES (?, ?)", [_FACT + key, name]))
        return name


def _key(workdir: Workdir) -> str:
    """Name a repository as it is now. With another origin or its first commit, there is more to ask about."""
    origin = workdir.origin and projects.normal_origin(workdir.origin, workdir.shared_dir or "")
    return json.dumps([workdir.shared_dir, origin, workdir.branch_and_commit()[1] is not None])


def _load(db: Db) -> dict[str, str]:
    rows = db.execute("SELECT name, value FROM facts WHERE name LIKE ?", [_FACT + "%"])
    return {name.removeprefix(_FACT): value for name, value in rows}
