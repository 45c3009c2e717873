"""Keeps this host's copies of attachments within their budget and their time."""

from collections.abc import Callable
from dataclasses import dataclass

from roger_hostd.outbound.uploads import Uploads
from roger_hostd.storage import attachment_rows
from roger_hostd.storage.copies import IN_USE_SECONDS, Copies
from roger_hostd.storage.store import Store
from roger_hostd.timing import Clock


@dataclass
class CopyRetention:
    copies: Copies
    store: Store
    uploads: Uploads
    is_in_step: Callable[[], bool]
    clock: Clock

    async def tidy(self) -> None:
        """Delete what no queued send and no pending mail needs.

        As in the journal, age drops nothing until the coordinator is known to have it all.
        """
        if self.copies.is_empty():
            return
        now = self.clock()
        received = await self.store.read(attachment_rows.of_inbox, now, now - IN_USE_SECONDS)
        queued = await self.store.read(attachment_rows.of_outbox)
        await self.copies.tidy([*received, *queued, *self.uploads.files()], by_age=self.is_in_step())
