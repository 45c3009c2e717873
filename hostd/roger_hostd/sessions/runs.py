"""Keeps apart the runs that act as one session, such as two of one script, which the coordinator takes for one holder.

A claim is also the run's that made it. While that goes on, only it and what it has started may renew or release it.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from roger_contract import globs, ids, limits
from roger_contract.errors import RogerError
from roger_contract.models.claims import Claim, Disk
from roger_hostd.machine.processes import Exits, Process
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Hold, Session
from roger_hostd.timing import Clock


@dataclass(frozen=True)
class Run:
    """One run of a session, as it asks for claims."""

    session: Session
    workspace: str
    processes: list[Process]
    ancestry: list[Process]
    claims: Callable[[], Awaitable[list[Claim]]]  # asks the coordinator what the session holds


@dataclass(frozen=True)
class Rival:
    """Another run of the same session, and a key of its own that is in the way."""

    hold: Hold
    key: str
    process: Process


class Runs:
    def __init__(self, roster: Roster, clock: Clock) -> None:
        self._roster, self._clock = roster, clock
        self._under_way: set[str] = set()  # the holds whose requests have no answer yet

    def rival(self, run: Run, keys: list[str], disk: Disk | None = None) -> Rival | None:
        comparison, disk = globs.Comparison(), disk or Disk()
        for hold in run.session.profile.holds:
            theirs = [key for key in hold.keys if hold.workspace == run.workspace or not key.startswith(globs.PREFIX)]
            key = next(
                (k for k in theirs if any(comparison.conflict(disk.key(k), disk.key(ours)) for ours in keys)), None
            )
            if key and (process := _holder(hold)) and not any(map(process.same_as, run.ancestry)):
                return Rival(hold, key, process)
        return None

    async def outwait(self, run: Run, keys: list[str], disk: Disk | None, seconds: float) -> Rival | None:
        """Wait until no other run is in the way, or return the one that still is. Reserve at once after this."""
        timer, session = asyncio.get_running_loop().time, run.session
        deadline = timer() + seconds
        while rival := self.rival(run, keys, disk):
            changed, pause = session.next_change(), deadline - timer()
            if rival.hold.id not in self._under_way:
                if (left := await self._time_left(run, rival.key)) is None:
                    await self.forget(session, [rival.key], [rival.hold])
                    continue
                pause = min(pause, left)
            if timer() >= deadline:
                return self.rival(run, keys, disk)
            exits = Exits(session.notify)
            try:
                exits.watch(rival.process.pid)
                await changed.wait(pause)
            finally:
                exits.close()
        return None

    async def _time_left(self, run: Run, key: str) -> float | None:
        """Return the seconds until a claim may expire, or None if it has expired, or was broken or handed over."""
        try:
            claim = next((claim for claim in await run.claims() if claim.key == key), None)
        except RogerError as error:
            if not error.transient:
                raise
            return limits.BACKOFF_SECONDS
        return max(claim.expires_at.timestamp() - self._clock(), 0.1) if claim else None

    @asynccontextmanager
    async def reserving(self, run: Run, keys: list[str], *, keep: bool = False) -> AsyncIterator[None]:
        """Keep other runs from these keys during a request. With `keep`, they stay the run's if that succeeds."""
        profile = run.session.profile
        hold = Hold(id=ids.mint(), workspace=run.workspace, keys=keys, run=run.processes)
        profile.holds += (hold,)
        self._under_way.add(hold.id)
        has_succeeded = False
        try:
            yield
            has_succeeded = True
        finally:
            self._under_way.remove(hold.id)
            holds = [other for other in profile.holds if other is not hold]
            if keep and has_succeeded:
                holds = [*(self._after_renewal(other, hold) for other in holds), hold]
            profile.holds = self._pruned(holds)
            run.session.notify()
        await self._roster.save_if_possible(run.session)

    def _after_renewal(self, earlier: Hold, later: Hold) -> Hold:
        """Take out of a hold the keys that a later one has, if that is for the same run or a part of it."""
        holder, is_settled = _holder(earlier), earlier.id not in self._under_way
        is_same_run = earlier.workspace == later.workspace and holder and any(map(holder.same_as, later.run))
        return _without(earlier, later.keys) if is_settled and is_same_run else earlier

    def _pruned(self, holds: list[Hold]) -> tuple[Hold, ...]:
        return tuple(hold for hold in holds if hold.id in self._under_way or (hold.keys and _holder(hold)))

    async def forget(self, session: Session, keys: Collection[str], holds: Collection[Hold]) -> None:
        """Take keys that the session no longer has out of these holds, unless one is asking for them right now."""
        stale, profile = {hold.id for hold in holds} - self._under_way, session.profile
        if stale:
            profile.holds = self._pruned([_without(hold, keys) if hold.id in stale else hold for hold in profile.holds])
            session.notify()
            await self._roster.save_if_possible(session)


def refusal(code: str, rival: Rival, holder: str, advice: str) -> RogerError:
    text = f"{rival.key} is claimed by another run of yours, in process {rival.process.pid}. {advice}"
    return RogerError(code, text, {"key": rival.key, "holder": holder})


def _holder(hold: Hold) -> Process | None:
    return next((process for process in hold.run if process.exists()), None)


def _without(hold: Hold, keys: Collection[str]) -> Hold:
    return replace(hold, keys=[key for key in hold.keys if key not in keys])
