"""Brings attachments to this host, and lets their deliveries be offered once they are here.

Each session's deliveries take turns, and its `now` mail has a separate queue. No session waits for another's files.
"""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from roger_contract import captions, envelope, ids, limits
from roger_contract.errors import RogerError
from roger_contract.models.attachments import Attachment
from roger_contract.models.link import Incoming
from roger_contract.models.messages import Message
from roger_contract.states import Priority
from roger_hostd.inbound.intake import notification_of
from roger_hostd.link.client import Link
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Session
from roger_hostd.storage import attachment_rows, inbox
from roger_hostd.storage.attachment_rows import Awaited
from roger_hostd.storage.copies import Copies
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Backoff, Clock, Wakeup

# A file that cannot be had though the coordinator answers holds up its session's mail for so long. The disk may be
# full, or a restore may have forgotten its message, which its sender has yet to send again.
RETRY_SECONDS = 10 * limits.MINUTE
_READ_SECONDS = 20  # for which `read` and `wait` hold their answer for its files. A client waits for 40

# These are shown to a model as our own words, so they quote no error, which may hold a file's name.
_PROBLEMS = {
    "attachment_removed": "removed: it is no longer kept",
    "disk_full": "not here, for lack of room: read the message again to retry",
}
_NOT_HERE = "not here yet: read the message again to retry"


class Downloads:
    def __init__(
        self,
        store: Store,
        link: Link,
        copies: Copies,
        roster: Roster,
        clock: Clock,
        on_ready: list[Callable[[Session], None]],
    ) -> None:
        self._store, self._link, self._copies, self._roster, self._clock = store, link, copies, roster, clock
        self._on_ready = on_ready
        self._changed = Wakeup()
        self._deliveries: dict[tuple[str, str], asyncio.Task[None]] = {}  # by session and message ID
        self._transfers: dict[str, asyncio.Task[None]] = {}  # by the copy's path

    def consider(self, deliveries: list[Incoming]) -> None:
        """Look at the inbox again, if there are new files to fetch, or a download may have been withdrawn."""
        if self._deliveries or any(envelope.has_attachments(delivery.envelope) for delivery in deliveries):
            self._changed.set()

    async def fetch(self, message_id: str, file: Attachment) -> str:
        """Return the path of a verified copy, after downloading it if need be. The download outlasts its caller."""
        path = self._copies.path(file)
        if transfer := self._transfers.get(path):  # it may be another message's, whose failure says nothing of this one
            await asyncio.wait([transfer])
        if not (transfer := self._transfers.get(path)):
            transfer = self._transfers[path] = asyncio.create_task(self._transfer(message_id, file), name="download")
            transfer.add_done_callback(partial(self._end_transfer, path))
        await asyncio.shield(transfer)
        return path

    async def add_paths(self, messages: list[Message]) -> None:
        """Give each attachment of these messages its path, or else the reason why it has none."""

        async def add(message: Message, file: Attachment) -> None:
            try:
                file.path, file.problem = await self.fetch(message.id, file), None
            except RogerError as error:
                file.problem = _PROBLEMS.get(error.code, _NOT_HERE)

        files = [(message, file) for message in messages for file in message.attachments or ()]
        for _, file in files:
            file.problem = _NOT_HERE
        with suppress(TimeoutError):
            async with asyncio.timeout(_READ_SECONDS):
                for message, file in files:
                    await add(message, file)

    async def run(self) -> None:
        backoff = Backoff("downloads")
        try:
            async with asyncio.TaskGroup() as group:
                while True:
                    try:
                        await self._follow_inbox(group)
                        pause: float | None = limits.HEARTBEAT_SECONDS if self._deliveries else None  # one may expire
                    except RogerError as error:
                        pause = backoff.failed(error)
                    await self._changed.wait(pause)
        finally:
            for transfer in self._transfers.values():
                transfer.cancel()

    async def _follow_inbox(self, group: asyncio.TaskGroup) -> None:
        """Have a task for each delivery whose turn it is. Tell the sessions of those that no longer await files."""
        awaited = {(d.session, d.id): d for d in await self._store.read(attachment_rows.next_awaited, self._clock())}
        for key, task in list(self._deliveries.items()):
            if key not in awaited or task.done():
                await self._announce(key[0])
                self._deliveries.pop(key).cancel()
        for key in awaited.keys() - self._deliveries.keys():
            self._deliveries[key] = group.create_task(self._complete(awaited[key]), name="attachments")

    async def _complete(self, delivery: Awaited) -> None:
        """Fetch a delivery's files, through any number of failures, and then let it be offered."""
        backoff, give_up_at = Backoff(f"files of {ids.short(delivery.id)}"), math.inf
        while True:
            try:
                places = await self._places(delivery, is_last_try=self._clock() >= give_up_at)
                await self._store.write(attachment_rows.mark_fetched, delivery, captions.attached(places))
                self._changed.set()
                return
            except RogerError as error:
                give_up_at = min(give_up_at, self._clock() + RETRY_SECONDS) if self._link.online else math.inf
                await asyncio.sleep(backoff.failed(error))

    async def _places(self, delivery: Awaited, *, is_last_try: bool) -> list[str]:
        """Return each file's path, or the reason why it has none. Raise if it is worth trying again."""
        pending = await self._store.read(attachment_rows.of_inbox, now := self._clock(), now)
        places = []
        for file in delivery.attachments:
            try:
                if not self._copies.has_room([*pending, *delivery.attachments]):
                    raise RogerError("disk_full", "The files of pending mail have used up their share of the budget.")
                places.append(await self.fetch(delivery.id, file))
            except RogerError as error:
                if not ((is_last_try and self._link.online) or error.code == "attachment_removed"):
                    raise
                places.append(captions.place(None, _PROBLEMS.get(error.code, _NOT_HERE)))
        return places

    async def _transfer(self, message_id: str, file: Attachment) -> None:
        if not await self._copies.has(file):
            await self._link.download(message_id, file.name, partial(self._copies.save, file))

    def _end_transfer(self, path: str, transfer: asyncio.Task[None]) -> None:
        del self._transfers[path]
        if not transfer.cancelled():
            transfer.exception()  # whoever asked may have left

    async def _announce(self, name: str) -> None:
        """Tell a session of the mail that a download has held back."""
        if (session := self._roster.sessions.get(name)) and (
            mail := await self._store.read(_mail, name, self._clock())
        ):
            session.notify(notification_of(mail))
            for listener in self._on_ready:
                listener(session)


def _mail(db: Db, session: str, now: float) -> list[tuple[str, Priority]]:
    return [(row["id"], row["priority"]) for row in inbox.pending(db, session, now)]
