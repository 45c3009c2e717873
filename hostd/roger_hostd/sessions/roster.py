"""Keeps this host's sessions, and registers them with the coordinator. A session works locally even before that."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from roger_contract import limits, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import Registration, RollCall
from roger_contract.models.local import Notification
from roger_contract.models.sessions import Identity
from roger_contract.operations import LEAVE, REGISTER, ROLL_CALL, Operation
from roger_contract.settings import HostSettings
from roger_hostd.link.client import Link
from roger_hostd.machine.processes import Process
from roger_hostd.sessions.session import Profile, Session
from roger_hostd.sessions.table import SessionTable
from roger_hostd.sessions.workspaces import Workspaces
from roger_hostd.storage import inbox
from roger_hostd.storage.journal import Change, Journal
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Clock, Wakeup

log = logging.getLogger(__name__)

R = TypeVar("R")

_STILL_LIVE_SECONDS = 2 * limits.HEARTBEAT_SECONDS
_RESENDING_SECONDS = limits.MINUTE  # by then every host that runs has noticed a restore, and sent again
_ROLL_CALL_SECONDS = limits.BACKOFF_SECONDS + 2  # after an outage, a host may take that long to be back


class Roster:
    report_exits: Callable[[list[Session]], Awaitable[None]]  # set by the host, since that takes parts built from this

    def __init__(self, settings: HostSettings, store: Store, journal: Journal, link: Link, clock: Clock) -> None:
        self._settings, self._store, self._journal, self._link, self._clock = settings, store, journal, link, clock
        self.sessions = SessionTable()
        self.active = self.sessions.active
        self.namespace = settings.namespace
        self.change_journalled = Wakeup()
        self.workspaces = Workspaces(store, link, self.sessions.profiles)

    async def load(self) -> None:
        await self.workspaces.load()
        stored, with_mail, namespace = await self._store.read(_load)
        self.namespace = namespace or self.namespace
        for text in stored:
            profile = wire.load(Profile, text)
            session = Session(profile, saved=replace(profile))
            if session.may_be_archived and session.id not in with_mail:
                self.sessions.archive(session)
            else:
                self.activate(session)

    async def learn_namespace(self, namespace: str) -> None:
        if namespace != self.namespace:
            await self._store.write(lambda db: db.execute("REPLACE INTO facts VALUES ('namespace', ?)", [namespace]))
            self.namespace = namespace

    def activate(self, session: Session) -> None:
        """Have heartbeats and rounds look at a session, until housekeeping finds that it has nothing going on."""
        self.sessions.activate(session)

    def address(self, session: Session) -> str | None:
        return self.namespace and f"{self.namespace}:{session.id}"

    def by_process(self, pid: int, *, besides: str | None = None) -> Session | None:
        """Find the session that this process took up last."""
        running = Process.find(pid)
        return self.sessions.last_of_process(running, besides) if running else None

    def by_any_process(self, pids: list[int]) -> Session | None:
        """Find the session of the first of these processes that has one."""
        return next(filter(None, map(self.by_process, pids)), None)

    def latest(self, session: Session) -> Session:
        """Follow a cleared session to its last successor."""
        while successor := self.sessions.get(session.profile.successor or ""):
            session = successor
        return session

    async def save(self, session: Session) -> None:
        """Commit a session's profile, if it has changed."""
        if session.used_at > session.profile.used_at + limits.HOUR:
            session.profile.used_at = session.used_at
        if (profile := replace(session.profile)) != session.saved:
            if self.sessions.is_archived(session.id):  # the archive has it as it was
                self.activate(session)
            await self._store.write(_save, profile)
            session.saved = profile

    async def save_if_possible(self, session: Session) -> None:
        """Save a profile, and only log a failure, so that a full disk keeps no session from reading its mail."""
        try:
            await self.save(session)
        except RogerError as error:
            log.warning("session %s was not saved: %s", session.id, error.message)

    async def forget(self, session: Session) -> None:
        self.sessions.remove(session)
        session.saved = None
        await self._store.write(_forget, session.id)

    def registration(self, session: Session) -> Registration:
        profile = session.profile
        is_due = not profile.succeeds_at or profile.succeeds_at <= self._clock()
        return Registration(
            session=profile.id,
            workspace=profile.workspace,
            kind=profile.kind,
            harness=profile.harness,
            evidence=session.evidence,
            no_transcript=profile.no_transcript,
            user=self._settings.user,
            folder=profile.folder,
            branch=profile.branch,
            alias=profile.launch_alias,
            display_name=profile.display_name,
            succeeds=profile.succeeds if is_due else None,
            seeks_role=profile.seeks_role and is_due,
            formers=list(profile.formers) if profile.seeks_role and profile.succeeds_at and is_due else None,
            exited=profile.exited,
        )

    def is_current(self, session: Session) -> bool:
        """Tell whether the coordinator knows the session as it is, and takes it for live."""
        recently = 0 <= self._clock() - session.heartbeat_at < _STILL_LIVE_SECONDS
        return recently and session.registered == self.registration(session)

    async def register(self, session: Session, *successors: Session) -> None:
        """Register a session unless it is current. `successors` are those that wait for this to register."""
        async with session.registering:
            if self.is_current(session):
                return
            former = self.sessions.get(session.profile.succeeds or "")
            if former and former not in successors and (former.profile.alias is None or former.profile.succeeds):
                # It began offline, and has nothing to pass on until the coordinator knows it.
                await self.register(former, session, *successors)
            await self._settle_workspace(session)
            if (sent := self.registration(session)).seeks_role and sent.alias:
                await self._register_predecessors(session, successors)
                await self.call_roll(sent.workspace, sent.alias)
            sent = replace(self.registration(session), seeks_role=sent.seeks_role)
            identity = await self._link.call(REGISTER, sent)
            if session.profile.succeeds == sent.succeeds:  # a hello may have named one meanwhile
                session.profile.succeeds = None
            if sent.succeeds:
                session.profile.remind |= bool(session.profile.succeeds_at)  # any briefing so far came too early
                session.profile.succeeds_at = 0
                self._journal_change(Change(session=session.id, operation="register", succeeds=sent.succeeds))
            if sent.seeks_role:
                self._note_role(session, identity)
            session.moved = False
            session.registered = replace(sent, succeeds=None, seeks_role=False, formers=None)
            session.heartbeat_at = self._clock()
            await self.learn(session, identity)

    async def call_roll(self, workspace: str, alias: str) -> None:
        """Make the coordinator find out whether an alias's holder still runs. It may have been killed just now."""
        await self.report_exits(self._named(workspace, alias))
        call = RollCall(workspace=workspace, alias=alias)
        if (number := (await self._link.call(ROLL_CALL, call)).number) is not None:
            await self._link.call(ROLL_CALL, replace(call, number=number, wait=_ROLL_CALL_SECONDS))

    def _named(self, workspace: str, alias: str) -> list[Session]:
        """List the agents that may hold an alias, or are about to, in the order of their launch."""
        found = [
            session
            for session in self.sessions.mentioning(alias)
            if (profile := session.profile).kind == "agent" and profile.workspace == workspace
            if alias == profile.alias or (alias == profile.launch_alias and (profile.seeks_role or not profile.alias))
        ]
        return sorted(found, key=lambda session: session.profile.process_named_at)

    async def _register_predecessors(self, session: Session, successors: tuple[Session, ...]) -> None:
        """Register those that sought the same role while the coordinator was away, so that it passes down the line."""
        profile = session.profile
        for earlier in self._named(profile.workspace, profile.launch_alias or ""):
            if earlier.profile.process_named_at >= profile.process_named_at:
                break
            if earlier.profile.seeks_role and earlier not in successors:
                try:
                    await self.register(earlier, session, *successors)
                except RogerError as error:
                    if error.code != "session_busy":  # which means that it has resumed on another host
                        raise

    def _note_role(self, session: Session, identity: Identity) -> None:
        profile = session.profile
        profile.seeks_role, profile.succeeds_at = False, 0
        if identity.took and identity.took.formers:
            profile.formers = tuple(identity.took.formers)
            self._journal_change(Change(session=session.id, operation="register", succeeds=profile.formers[0]))

    async def _settle_workspace(self, session: Session) -> None:
        """Ask the coordinator for the workspace of a session's checkout, and take that name if its own was a guess."""
        profile, workdir = session.profile, session.workdir
        if workdir and profile.workspace == workdir.workspace:
            name = await self.workspaces.find(workdir)
            profile.workspace = name if profile.workspace_is_guess else profile.workspace
        profile.workspace_is_guess = False

    async def succeed_again(self, successor: str, former: str) -> None:
        """Schedule a succession that a restore has undone, and those that have followed it.

        It waits for resent mail to settle with the former session, or the successor would be shown that again.
        """
        session, cleared = self.sessions.get(successor), self.sessions.get(former)
        if session and cleared and cleared.profile.successor == successor:
            session.profile.succeeds, session.profile.succeeds_at = former, self._clock() + _RESENDING_SECONDS
            await self.save(session)
            if session.profile.successor:
                await self.succeed_again(session.profile.successor, successor)
        elif session and former in session.profile.formers:
            session.profile.seeks_role, session.profile.succeeds_at = True, self._clock() + _RESENDING_SECONDS
            await self.save(session)

    def journal_exit(self, session: Session) -> None:
        """Record that the coordinator has been told of an exit, which a restore may make it forget."""
        self._journal_change(Change(session=session.id, operation=LEAVE.name))

    def _journal_change(self, change: Change) -> None:
        """Journal a change, and ask for the checkpoint that gives it a position."""
        self._journal.add_change(change)
        self.change_journalled.set()

    async def leave_again(self, name: str) -> None:
        """Have a heartbeat repeat a forgotten exit, unless the session is back. Its job and claims wait for that."""
        if (session := self.sessions.get(name)) and session.profile.exited and not session.profile.successor:
            session.profile.farewell = session.profile.farewell or "gone"
            self.activate(session)
            await self.save(session)

    async def learn(self, session: Session, identity: Identity) -> None:
        """Take over what the coordinator says about a session."""
        profile = session.profile
        profile.alias, profile.workspace, profile.display_name = (
            identity.alias,
            identity.workspace,
            identity.display_name,
        )
        profile.standard = identity.evidence
        if identity.took and identity.took.succeeded:
            profile.remind = profile.rewound = True
            self.announce_briefings()
        if session.registered:
            session.registered = replace(
                session.registered,
                workspace=identity.workspace,
                display_name=identity.display_name,
                evidence=session.evidence,
            )
        self.namespace = self.namespace or identity.address.partition(":")[0]
        await self.save_if_possible(session)

    def announce_briefings(self) -> None:
        """Notify each session that is owed a waking briefing, so that its adapter asks for mail."""
        for session in self.active.values():
            if session.profile.rewound:
                session.notify(Notification(priority="normal", ids=[]))

    async def call(
        self, session: Session, operation: Operation[..., R], request: object, workspace: str | None = None
    ) -> R:
        """Ask the coordinator on a session's behalf. One that it has forgotten is registered again."""
        await self.register(session)
        try:
            return await self._link.call(operation, request, session.id, workspace)
        except RogerError as error:
            if error.code != "unknown_session":
                raise
        session.registered = None
        await self.register(session)
        return await self._link.call(operation, request, session.id, workspace)


def _load(db: Db) -> tuple[list[str], set[str], str | None]:
    """Return each profile's JSON, the sessions with undelivered mail, and the namespace."""
    profiles = dict(db.execute("SELECT id, profile FROM sessions"))
    [namespace] = db.execute("SELECT max(value) FROM facts WHERE name = 'namespace'").fetchone()
    return list(profiles.values()), inbox.with_undelivered(db, list(profiles)), namespace


def _save(db: Db, profile: Profile) -> None:
    db.execute(
        "REPLACE INTO sessions VALUES (?, ?)", [profile.id, wire.encode(profile, without_defaults=True).decode()]
    )


def _forget(db: Db, session: str) -> None:
    db.execute("DELETE FROM sessions WHERE id = ?", [session])
    db.execute("DELETE FROM facts WHERE name = 'agenda ' || ?", [session])
    db.execute("DELETE FROM notes WHERE session = ?", [session])
    db.execute("DELETE FROM sightings WHERE session = ?", [session])
    db.execute("DELETE FROM bookmarks WHERE session = ?", [session])
