"""Looks for late evidence, lapsed leases and old rows, and refreshes what is last known, every 30 s."""

import asyncio
from dataclasses import dataclass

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
        with_mail = await self.store.read(inbox.with_undelivered, list(self.roster.sessions))
        for session in list(self.roster.sessions.values()):
            if session.id in with_mail:
                await self.evidence.check(session)
                session.notify()  # a lease or an offer may have lapsed
            elif self._is_abandoned(session):
                self.evidence.forget(session)
                await self.roster.forget(session)
        while await self.store.write(_drop_old, self.clock()):
            pass
        await self._drop_old_sightings()
        await self.copy_retention.tidy()
        await self.last_known.refresh()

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
        kept_for = 4 * limits.HOST_RETENTION_SECONDS if profile.ephemeral else limits.HOST_SESSION_SECONDS
        is_old = self.clock() - max(latest.used_at, profile.used_at) > kept_for
        is_permanent = profile.kind != "agent" and not profile.ephemeral
        return is_old and not is_permanent and not in_use and not self.outbox.holds(session.id)


def _with_transcripts(db: Db) -> list[str]:
    return [row[0] for row in db.execute("SELECT session FROM bookmarks")]


def _drop_old(db: Db, now: float) -> bool:
    """Delete a batch of old rows, and return whether there may be more."""
    outbox_rows.drop_ended(db, now - limits.HOST_SESSION_SECONDS)
    snapshots = baseline_rows.drop_old(db, now - limits.BASELINE_SECONDS, _BATCH)
    return _BATCH in (snapshots, inbox.drop_settled(db, now - limits.HOST_RETENTION_SECONDS, _BATCH))
