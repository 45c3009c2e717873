"""Tells the coordinator which sessions are live: those whose process exists, or that were used lately."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.models import link as models
from roger_contract.models.fields import Activity
from roger_contract.operations import HEARTBEAT
from roger_hostd.inbound.evidence import Evidence
from roger_hostd.inbound.reporter import Reporter
from roger_hostd.link.client import Link
from roger_hostd.machine.processes import Exits, Process
from roger_hostd.outbound.outbox import Outbox
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Session
from roger_hostd.timing import Backoff, Clock, Wakeup

log = logging.getLogger(__name__)


class Heartbeat:
    on_left: Callable[[list[Session]], Awaitable[None]]  # set by the host, for once their exit has been reported

    def __init__(
        self, roster: Roster, link: Link, outbox: Outbox, evidence: Evidence, reporter: Reporter, clock: Clock
    ) -> None:
        self._roster, self._link, self._outbox, self._clock = roster, link, outbox, clock
        self._evidence, self._reporter = evidence, reporter
        self.wakeup = Wakeup()
        self.exits = Exits(self.wakeup.set)
        self._beating = asyncio.Lock()
        self._changed: set[Session] = set()
        self._activity_changed = Wakeup()

    async def run(self) -> None:
        backoff = Backoff("heartbeat")
        try:
            while True:
                pause: float = limits.HEARTBEAT_SECONDS
                try:
                    await self.beat()
                    backoff.succeeded()
                except RogerError as error:
                    pause = backoff.failed(error)
                await self.wakeup.wait(pause)
        finally:
            self.exits.close()

    async def report_activity(self) -> None:
        """Send heartbeats for only the sessions whose activity has changed, which is twice in each agent's turn."""
        while True:
            await self._activity_changed.wait()
            async with self._beating:
                live, self._changed = list(filter(self._is_live, self._changed)), set()
                try:
                    for session in live:
                        await self._refresh(session)
                    await self._send(live, {})
                except RogerError:
                    self.wakeup.set()  # a whole heartbeat says it too, and is retried

    async def set_activity(self, session: Session, activity: Activity) -> None:
        if activity != session.profile.activity:
            session.profile.activity = activity
            if activity == "idle":
                session.fetched.clear()
            session.notify()
            self._changed.add(session)
            self._activity_changed.set()
            await self._roster.save_if_possible(session)

    async def leave(self, session: Session) -> None:
        """Mark a session as exited, and have the next heartbeat say so."""
        profile = session.profile
        profile.exited, profile.farewell = True, "ended" if profile.ephemeral else "gone"
        profile.activity, session.heartbeat_at = None, 0
        self._roster.activate(session)
        await self._roster.save_if_possible(session)
        self.wakeup.set()

    async def report_exits(self, sessions: list[Session]) -> None:
        """Tell the coordinator which of these have exited, without waiting for a heartbeat, which may be the caller."""
        for session in sessions:
            await self._notice_exit(session)
        if exited := [session for session in sessions if session.profile.exited and not session.profile.successor]:
            for session in exited:
                await self._evidence.check(session)
            await self._reporter.exited([session.id for session in exited])

    async def beat(self) -> None:
        """Send one heartbeat, with all sessions that are live or have left."""
        async with self._beating:
            sessions = list(self._roster.active.values())
            for session in sessions:
                await self._notice_exit(session)
            live = [session for session in sessions if self._is_live(session)]
            # One that ends takes no more mail, so it first gets to send what it has queued.
            leaving = {s: s.profile.farewell for s in sessions if s.profile.farewell and not self._outbox.holds(s.id)}
            for session in leaving:
                await self._evidence.check(session)
            if leaving:
                await self._reporter.flush()
            for session in live:
                await self._refresh(session)
            await self._send(live, {s: how for s, how in leaving.items() if s.profile.farewell == how})
            if leaving:
                await self.on_left(list(leaving))

    async def _send(self, live: list[Session], leaving: dict[Session, str | None]) -> None:
        live = [session for session in live if not session.profile.exited]  # as some may have, since they were listed
        beat = models.Heartbeat(
            live=[models.Beat(session.id, session.profile.activity) for session in live],
            gone=[session.id for session, how in leaving.items() if how == "gone"],
            ended=[session.id for session, how in leaving.items() if how == "ended"],
        )
        answer = await self._link.call(HEARTBEAT, beat)
        unknown = set(answer.unknown)
        self._notice_clones(answer.clones)
        for session in live:
            session.heartbeat_at = self._clock()
            if session.id in unknown:
                session.registered = None
                await self._refresh(session)
        for session in (session for session in leaving if session.id not in answer.postponed):
            self._roster.journal_exit(session)
            session.profile.farewell, session.registered = None, None
            if not session.profile.exited:  # it came back while this heartbeat was on the way
                self.wakeup.set()
            await self._roster.save_if_possible(session)

    def _notice_clones(self, peers: list[str]) -> None:
        message = (
            f"Another daemon, at {', '.join(peers)}, has this host's credential: was the machine cloned? "
            "On the copy, stop the daemon, move its config away, and `roger join` under a name of its own."
        )
        if peers and not self._link.clone:
            log.warning("%s", message)
        elif self._link.clone and not peers:
            log.info("the other daemon with this host's credential has gone")
        self._link.clone = RogerError("already_exists", message) if peers else None

    async def _notice_exit(self, session: Session) -> None:
        if (process := session.profile.process) and not session.profile.exited:
            if process.exists():
                self.exits.watch(process.pid)
            elif partner := next(filter(Process.exists, session.profile.partners), None):
                session.profile.process = partner
                self.exits.watch(partner.pid)
            else:
                await self.leave(session)
                if session.runtime:  # an orphaned adapter learns of it this way
                    session.runtime.hang_up()

    def _is_live(self, session: Session) -> bool:
        return session.is_live(self._clock())

    async def _refresh(self, session: Session) -> None:
        """Register a session again if something about it has changed, such as its branch."""
        if workdir := session.workdir:
            session.profile.branch = workdir.branch
        # A person is where they last ran a command, so only a command may fetch them back.
        roams = session.profile.kind == "person" and session.profile.alias
        if session.registered == self._roster.registration(session) or session.profile.exited or roams:
            return
        try:
            await self._roster.register(session)
        except RogerError as error:
            if error.transient or error.code == "unauthorized":
                raise
            log.warning("session %s: %s", session.id, error.message)
