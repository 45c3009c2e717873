"""Writes the briefing and the greeting that a session is owed, and records which notes and guidance it has had."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from roger_contract.errors import RogerError
from roger_contract.models.fields import Nothing
from roger_contract.models.messages import About
from roger_contract.models.sessions import PeerQuery
from roger_contract.models.tracking import Agenda, Item
from roger_contract.operations import CHECK, PEERS, READ
from roger_hostd.link.client import Link
from roger_hostd.sessions import briefing, guidance
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Session
from roger_hostd.storage import inbox, note_rows
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Clock

_TIMEOUT_SECONDS = 1  # a hook is waiting


@dataclass
class Notes:
    store: Store
    link: Link
    roster: Roster
    clock: Clock

    async def prepare(self, session: Session) -> None:
        """Write the briefing that a session is owed. If the coordinator is away, it stays owed."""
        profile = session.profile
        if not (profile.remind and self.link.online):
            return
        with suppress(RogerError, TimeoutError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                agenda = await self.roster.call(session, CHECK, Nothing())
                tasks = briefing.tasks_to_describe(agenda)
                descriptions = await asyncio.gather(*(self._describe(session, agenda, task) for task in tasks))
            texts = [briefing.summary(f"{profile.alias}@{profile.workspace}", agenda), *descriptions]
            wakes = profile.rewound and profile.activity == "idle" and any(t in agenda.needs_me for t in tasks)
            await self.store.write(_add_notes, session.id, texts, wakes)
            profile.remind = profile.rewound = False
            await self.roster.save(session)

    async def name_taken_back(self, session: Session, since: float) -> None:
        """Leave a quiet note that names the mail delivered since then. That mail is never offered again."""
        with suppress(RogerError):  # a failing disk must not fail the hello
            if latest := await self.store.read(inbox.latest_delivered, session.id, since, briefing.TAKEN_BACK + 1):
                await self.store.write(_add_notes, session.id, [briefing.taken_back(latest)], False)

    async def greeting(self, session: Session, notes: list[str]) -> str | None:
        """Word the greeting that is to follow these notes. Only an agent gets one, and only once it has a name."""
        profile = session.profile
        if profile.kind != "agent" or not profile.alias:
            return None
        is_briefed = any(note.startswith(guidance.INTRODUCTION) for note in notes)
        others = [name for name in await self._live_names(profile.workspace) if name != profile.alias]
        return guidance.greeting(None if is_briefed else f"{profile.alias}@{profile.workspace}", others)

    async def note_told(self, session: Session, topics: dict[str, str]) -> None:
        if topics:
            guidance.note_told(session.profile, topics)
            await self.roster.save_if_possible(session)

    async def consume(self, session: Session, texts: list[str]) -> None:
        """Drop notes that have been shown. If the disk fails, they are passed over until a later call can."""
        shown = session.repeats.shown_notes
        shown.update(texts)
        if shown:
            with suppress(RogerError):
                await self.store.write(note_rows.drop, session.id, list(shown))
                shown.clear()

    async def _live_names(self, workspace: str) -> list[str]:
        """List a workspace's live agents. While the coordinator is away, those are this host's own."""
        if self.link.online:
            with suppress(RogerError, TimeoutError):
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    peers = (await self.link.call(PEERS, PeerQuery(workspace=workspace))).sessions
                return [peer.alias for peer in peers if peer.alias and peer.live and peer.kind == "agent"]
        own = (session.profile for session in self.roster.active.values() if session.is_live(self.clock()))
        return sorted(p.alias for p in own if p.alias and (p.kind, p.workspace) == ("agent", workspace))

    async def _describe(self, session: Session, agenda: Agenda, task: Item) -> str:
        message = await self.roster.call(session, READ, About(task.id))
        return briefing.description(task, message, is_owed=task in agenda.needs_me)


def _add_notes(db: Db, session: str, texts: list[str], wakes: bool) -> None:
    for text in texts:
        note_rows.add(db, session, text, wakes=wakes)
