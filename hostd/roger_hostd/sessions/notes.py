"""Reminders that ride along with mail, such as what a session still holds after it has lost its context."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass

from roger_contract.errors import RogerError
from roger_contract.models.fields import Nothing
from roger_contract.models.messages import Agenda
from roger_contract.operations import CHECK
from roger_hostd.link.client import Link
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Session
from roger_hostd.storage import inbox
from roger_hostd.storage.store import Store

LONGEST = 600  # bytes: a note must fit in the smallest budget
_NAMED = 4
_TIMEOUT_SECONDS = 1  # a hook is waiting


@dataclass
class Notes:
    store: Store
    link: Link
    roster: Roster

    async def prepare(self, session: Session) -> None:
        """Write the reminder that a session is owed. If the coordinator is away, it stays owed."""
        if not (session.profile.remind and self.link.online):
            return
        with suppress(RogerError, TimeoutError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                agenda = await self.roster.call(session, CHECK, Nothing())
            await self.store.write(inbox.add_note, session.id, _holdings(session, agenda), wakes=False)
            session.profile.remind = False
            await self.roster.save(session)

    async def consume(self, session: Session, texts: list[str]) -> None:
        if texts:
            with suppress(RogerError):  # on a full disk they are shown again
                await self.store.write(inbox.drop_notes, session.id, texts)


def _holdings(session: Session, agenda: Agenda) -> str:
    """It names no subject, and quotes keys: nothing that a sender wrote becomes a trusted line."""
    lists = {
        "Tasks that you owe": [f"{i.short_id} ({i.status})" for i in agenda.needs_me if i.status != "unread"],
        "Tasks that you wait for": [item.short_id for item in agenda.waiting_for],
        "Your rooms": agenda.rooms,
        "Your claims": [json.dumps(claim.key[:60]).replace("<", "\\u003c") for claim in agenda.claims],
    }
    text = f"Roger-Wilco: you are {session.profile.alias}@{session.profile.workspace}."
    for title, names in lists.items():
        if names:
            rest = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
            text += f" {title}: {', '.join(names[:_NAMED])}{rest}."
    text += " Check for details." if any(lists.values()) else " You hold no tasks or claims."
    return text.encode()[:LONGEST].decode(errors="ignore")
