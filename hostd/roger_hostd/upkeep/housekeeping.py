"""Looks for late evidence, lapsed leases and old rows, and refreshes what is last known, every 30 s."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_hostd.inbound.evidence import Evidence, drop_old_sightings
from roger_hostd.inbound.leases import Leasing
from roger_hostd.outbound.outbox import Outbox
from roger_hostd.sessions.last_known import LastKnown
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Session
from roger_hostd.storage import baseline_rows, inbox, outbox_rows
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Backoff, Clock
from roger_hostd.upkeep.copy_retention import CopyRetention

_BATCH = 500
_DORMANT_A_ROUND = 20  # which is 57,600 a day
_EPHEMERAL_SECONDS = 4 * limits.HOST_RETENTION_SECONDS  # for which an unused ephemeral session is kept


@dataclass
class Housekeeping:
    store: Store
    roster: Roster
    outbox: Outbox
    evidence: Evidence
    leasing: Leasing
    last_known: LastKnown
    copy_retention: CopyRetention
    clock: Clock
    _sightings_dropped_at: float = 0
    _turns: deque[str] = field(default_factory=deque)  # the sessions whose turn has yet to come in this pass

    async def run(self) -> None:
        backoff = Backoff("housekeeping")
        while True:
            try:
                await self.round()
                backoff.succeeded()
            except RogerError as error:
                backoff.failed(error)
            await asyncio.sleep(limits.HEARTBEAT_SECONDS)

    async def round(self) -> None:
        self.store.check_file()
        await self.leasing.give_up()
        self.roster.announce_briefings()  # in case the coordinator was too slow for one
        await self._look_at_sessions()
        while await self.store.write(_drop_old, self.clock()):
            pass
        await self._drop_old_sightings()
        await self.copy_retention.tidy()
        await self.last_known.refresh()
        await self.store.empty_cache()

    async def archive_finished(self, sessions: list[Session]) -> None:
        """Archive those of these that have finished and await no evidence, so that none pile up until the round."""
        with_mail = await self.store.read(inbox.with_undelivered, [session.id for session in sessions])
        for session in sessions:
            if session.id not in with_mail and self._may_archive(session):
                self._archive(session, has_mail=False)

    async def _look_at_sessions(self) -> None:
        """Look at each active session, and at a few of the dormant in turn, so that their number costs nothing."""
        self._turns = self._turns or deque(self.roster.sessions)
        turns = [self._turns.popleft() for _ in range(min(_DORMANT_A_ROUND, len(self._turns)))]
        names = list(dict.fromkeys([*self.roster.active, *turns]))
        with_mail = await self.store.read(inbox.with_undelivered, names)
        sessions, lately = self.roster.sessions, self.clock() - _EPHEMERAL_SECONDS
        due = [name for name in names if name in with_mail or not sessions.is_archived_and_used_since(name, lately)]
        for session in filter(None, map(sessions.get, due)):
            if has_mail := session.id in with_mail:
                await self.evidence.check(session)
                session.notify()  # a lease or an offer may have lapsed
            if not has_mail and self._is_abandoned(session):
                self.evidence.forget(session)
                self.last_known.forget(session)
                await self.roster.forget(session)
            elif self._may_archive(session):
                self._archive(session, has_mail=has_mail)
            elif self._is_dormant(session, has_mail):
                self.roster.active.pop(session.id, None)

    def _may_archive(self, session: Session) -> bool:
        return session.may_be_archived and session.id in self.roster.sessions and not self.outbox.holds(session.id)

    def _archive(self, session: Session, *, has_mail: bool) -> None:
        if not has_mail:
            self.evidence.forget(session)
        self.last_known.archive(session)
        self.roster.sessions.archive(session)

    def _is_dormant(self, session: Session, has_mail: bool) -> bool:
        """Tell whether nothing is to be expected of a session until it says hello or makes a request."""
        profile, now = session.profile, self.clock()
        if session.requests or session.runtime or profile.farewell:
            return False
        may_be_reading = has_mail and not profile.exited and now - session.used_at < limits.HOUR
        return not session.is_live(now) and not may_be_reading

    async def _drop_old_sightings(self) -> None:
        """Drop old sightings, once a day. That reads them all, because an index would cost every delivery."""
        if abs((now := self.clock()) - self._sightings_dropped_at) >= limits.DAY:
            for session in await self.store.read(_with_transcripts):
                await self.store.write(drop_old_sightings, session, now - limits.HOST_RETENTION_SECONDS)
            self._sightings_dropped_at = now

    def _is_abandoned(self, session: Session) -> bool:
        """Tell whether a session has been unused for long enough to forget. A cleared one goes with its successor."""
        profile = (latest := self.roster.latest(session)).profile
        if profile.harness == "lock":  # there is one for each run, and it never comes back
            return profile.exited and not profile.farewell
        in_use = (profile.process and not profile.exited) or latest.runtime or latest.requests
        kept_for = _EPHEMERAL_SECONDS if profile.ephemeral else limits.HOST_SESSION_SECONDS
        is_old = self.clock() - latest.last_used_at > kept_for
        is_permanent = profile.kind != "agent" and not profile.ephemeral
        return is_old and not is_permanent and not in_use and not self.outbox.holds(session.id)


def _with_transcripts(db: Db) -> list[str]:
    return [row[0] for row in db.execute("SELECT session FROM bookmarks")]


def _drop_old(db: Db, now: float) -> bool:
    """Delete a batch of old rows, and return whether there may be more."""
    outbox_rows.drop_ended(db, now - limits.HOST_SESSION_SECONDS)
    snapshots = baseline_rows.drop_old(db, now - limits.BASELINE_SECONDS, _BATCH)
    return _BATCH in (snapshots, inbox.drop_settled(db, now - limits.HOST_RETENTION_SECONDS, _BATCH))
