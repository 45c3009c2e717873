"""Copies and uploads a send's files before it goes to `sender`, and keeps its session's later sends behind it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.models.link import Outgoing
from roger_contract.models.sending import Sent
from roger_contract.wire import invalid
from roger_hostd.outbound.sender import Sender
from roger_hostd.outbound.uploads import Uploads
from roger_hostd.storage import attachment_rows
from roger_hostd.storage.copies import Copies
from roger_hostd.storage.store import Store

_UPLOAD_SECONDS = 15  # after which the send is queued, and its upload goes on. A client waits for 40
_REFUSED = ("disk_full", "oversized_content")  # queueing these would hold up the session's mail to no end


class Attaching:
    def __init__(self, sender: Sender, uploads: Uploads, copies: Copies, store: Store) -> None:
        self._sender, self._uploads, self._copies, self._store = sender, uploads, copies, store
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # by session, while it attaches
        self._in_line: Counter[str] = Counter()

    async def send(self, item: Outgoing) -> Sent:
        """Return once the message is accepted or queued. A session's sends keep their order, but for `now` mail."""
        content = item.content
        if content.attachments:
            raise invalid("attachments: that is for HTTP. Name your files in attach.", "attachments")
        paths, content.attach, content.attachments = content.attach, None, None
        if not paths and item.session not in self._turns:
            return await self._sender.send(item)
        deadline = asyncio.get_running_loop().time() + _UPLOAD_SECONDS
        try:
            async with nullcontext() if content.priority == "now" else self._turn(item.session):
                if paths:
                    await self._prepare(item, paths, deadline)
                verdict = self._sender.add(item)
            return await verdict
        except BaseException:  # it was refused, or its caller has left. If it is queued even so, its upload starts anew
            self._uploads.forget(content.id)
            raise

    async def _prepare(self, item: Outgoing, paths: list[str], deadline: float) -> None:
        """Copy the files, and give their upload until the deadline. Raise if the send is better refused than queued."""
        item.content.attachments = files = await self._copies.take(paths)
        error = await self._uploads.first_attempt(item, deadline - asyncio.get_running_loop().time())
        if error and error.code in _REFUSED:
            raise RogerError(error.code, f"{error.message} Nothing was sent.")
        if self._uploads.ready(item):
            return
        if not self._copies.has_room([*files, *await self._store.read(attachment_rows.of_outbox)]):
            share = self._copies.budget // 2 // limits.MIB
            raise RogerError("disk_full", f"Queued files would be over {share} MiB. Send it once some have gone.")

    @asynccontextmanager
    async def _turn(self, session: str) -> AsyncIterator[None]:
        """Hold a session's lock, which exists only while somebody holds it or waits for it."""
        self._in_line[session] += 1
        try:
            async with self._turns[session]:
                yield
        finally:
            self._in_line[session] -= 1
            if not self._in_line[session]:
                del self._in_line[session], self._turns[session]
