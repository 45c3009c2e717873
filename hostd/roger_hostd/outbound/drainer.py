"""Sends what is in the outbox, in each sender's order to each recipient, whenever the coordinator can be reached."""

import logging
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.models.link import Outgoing
from roger_contract.models.sending import Sent
from roger_contract.models.tracking import Cancel
from roger_contract.operations import CANCEL
from roger_hostd.link.client import Link
from roger_hostd.outbound.batch_log import BatchLog
from roger_hostd.outbound.batch_sender import BatchSender, first_batch
from roger_hostd.outbound.deferrals import Deferral
from roger_hostd.outbound.outbox import Outbox
from roger_hostd.outbound.uploads import Uploads
from roger_hostd.storage import outbox_rows
from roger_hostd.storage.outbox_rows import Decided
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Backoff, Clock

log = logging.getLogger(__name__)

# A session that has just come here may count as live elsewhere a while longer, or have yet to say hello.
_ARRIVAL_SECONDS = 5 * limits.MINUTE
# The coordinator records any other refusal of a queued send, and sends the notice itself.
_RECORDED_HERE = {"forbidden", "unknown_session", "session_busy"}
_WHY_DEFERRED = "it waits for its session's arrival, a message that it answers, or an earlier send"
_WHY_IN_LANE = "it waits for its recipient's rate limit, or for hosts to report a recipient or a task that it names"


class OutboxDrainer:
    def __init__(
        self, outbox: Outbox, batch_sender: BatchSender, batch_log: BatchLog, store: Store, link: Link, clock: Clock
    ) -> None:
        self._outbox, self._batch_sender, self._batch_log = outbox, batch_sender, batch_log
        self._store, self._link, self._clock = store, link, clock
        self._needs_checkpoint = True  # the coordinator may have been restored since the last batch
        self._is_checked = False  # a checkpoint has succeeded since the last reconnect
        self._owes_report = False  # the coordinator has yet to hear that nothing older is left to send
        self._isolating = False  # a batch failed though the coordinator is there, so each sender gets its own
        self._batch_items = limits.BATCH_ITEMS  # halved by a failure, so that a slow coordinator can finish one

    def reconnected(self) -> None:
        self._needs_checkpoint, self._is_checked = True, False
        self._outbox.changed.set()

    def is_in_step(self) -> bool:
        """Tell whether the coordinator is known to have all that this host has sent."""
        return self._link.online and self._is_checked and self._outbox.is_empty

    async def run(self) -> None:
        backoff = Backoff("outbox")
        while True:
            try:
                await self._checkpoint()
                await self._send_cancellations()
                while await self._send_batch(skipped := self._outbox.deferrals.current()):
                    backoff.succeeded()
                await self._checkpoint()
                self._isolating &= bool(skipped)
                pause = min((deferral.until - self._clock() for deferral in skipped), default=None)
            except RogerError as error:
                pause = backoff.failed(error)
            await self._outbox.changed.wait(pause)

    async def _checkpoint(self) -> None:
        """Post an empty batch after a reconnect. If the outbox had mail then, post another once that has gone."""
        if not (self._needs_checkpoint or self._owes_report):
            return
        caught_up = not await self._store.read(outbox_rows.withdrawn) and self._outbox.is_empty
        if self._needs_checkpoint or caught_up:
            self._needs_checkpoint = False  # first, so that a reconnect meanwhile asks for another
            try:
                await self._batch_log.checkpoint(caught_up=caught_up)
            except RogerError:
                self._needs_checkpoint = True
                raise
            self._is_checked, self._owes_report = not self._needs_checkpoint, not caught_up

    async def _send_cancellations(self) -> None:
        for row in await self._store.read(outbox_rows.withdrawn):
            try:
                if not await self._cancel(row):
                    continue
            except RogerError as error:
                if error.transient or error.code == "unauthorized":
                    raise
            await self._store.write(outbox_rows.end, row["id"], "cancelled", row["reason"])

    async def _cancel(self, row: sqlite3.Row) -> bool:
        """Tell the coordinator of a withdrawn send, and return whether that is done.

        The send goes along if it is at hand, so that its end is known beyond this host.
        """
        if not row["item"]:
            await self._link.call(CANCEL, Cancel(row["id"], row["reason"]), row["session"])
            return True
        item = replace(outbox_rows.item_of(row, self._clock()), cancelled=row["reason"])
        [verdict] = await self._batch_sender.send([item], self._batch_log.restore_count)
        return not self._defer_if_temporary(item, verdict)

    async def _send_batch(self, skipping: list[Deferral]) -> bool:
        """Send the oldest batch, without these deferred sends. Return False if there was nothing to send."""
        restore_count = self._batch_log.restore_count
        if self._outbox.is_empty or not (batch := await self._next_batch(skipping)):
            return False
        try:
            verdicts = await self._batch_sender.send(batch, restore_count)
        except RogerError as error:
            if restore_count != self._batch_log.restore_count:  # the outbox has older mail in front
                return True
            if self._isolating and self._link.online:
                self._outbox.deferrals.add_session(batch[0].session, limits.BACKOFF_SECONDS, error.message)
            self._isolating, self._batch_items = self._link.online, max(len(batch) // 2, 1)
            raise
        self._batch_items = min(2 * self._batch_items, limits.BATCH_ITEMS)
        decided: Decided = {}
        for item, verdict in zip(batch, verdicts, strict=True):
            if isinstance(verdict, Sent):
                decided[item.message_id] = None
            elif not self._defer_if_temporary(item, verdict):
                log.warning("queued message %s was refused: %s", item.content.id, verdict.code)
                decided[item.message_id] = verdict if verdict.code in _RECORDED_HERE else None
        await self._outbox.remove(decided)
        return True

    async def _next_batch(self, skipping: list[Deferral]) -> list[Outgoing]:
        while True:
            uploads = self._outbox.uploads
            batch, invalid, to_upload = await self._store.read(_oldest, skipping, uploads, self._clock())
            for item in to_upload:
                uploads.start(item)
            if not invalid:
                chosen = [item for item in batch if not self._isolating or item.session == batch[0].session]
                return chosen[: self._batch_items]
            await self._outbox.remove(invalid)

    def _defer_if_temporary(self, item: Outgoing, verdict: Sent | RogerError) -> bool:
        """Defer a send if its refusal will pass by itself, and return whether it will."""
        if isinstance(verdict, Sent):
            return False
        is_arriving = verdict.code in ("session_busy", "unknown_session") and (item.queued_for or 0) < _ARRIVAL_SECONDS
        if not (is_arriving or verdict.code == "rate_limited"):
            return False
        deferrals = self._outbox.deferrals
        if lanes := (verdict.details or {}).get("lanes"):
            deferrals.add_send(item.session, item.message_id, lanes, verdict.retry_after, _WHY_IN_LANE)
        else:
            deferrals.add_session(item.session, verdict.retry_after or 1, _WHY_DEFERRED)
        return True


def _oldest(
    db: Db, skipping: list[Deferral], uploads: Uploads, now: float
) -> tuple[list[Outgoing], Decided, list[Outgoing]]:
    """Read the oldest batch, the errors of rows that are no valid requests, and the sends that await their uploads.

    Neither stops the rest. An upload holds back only its own session's later mail, and none that is `now`.
    """
    invalid: Decided = {}
    to_upload: list[Outgoing] = []
    uploading: set[str] = set()
    sessions = [deferral.session for deferral in skipping if not deferral.lanes]
    message_ids = [message_id for deferral in skipping for message_id in deferral.ids]
    behind: dict[str, list[str]] = defaultdict(list)
    for deferral in skipping:
        behind[deferral.session] += deferral.lanes or ()

    def items() -> Iterator[Outgoing]:
        for row in outbox_rows.queued(db, sessions, message_ids):
            if row["session"] in uploading and '"priority":"now"' not in row["item"]:  # a backlog is slow to parse
                continue
            try:
                item = replace(outbox_rows.item_of(row, now), behind=behind[row["session"]] or None)
            except RogerError as error:
                invalid[row["id"]] = error
                continue
            if item.session in uploading and item.content.priority != "now":
                continue
            if ready := uploads.ready(item):
                yield ready
            else:
                to_upload.append(item)
                uploading.add(item.session)

    return first_batch(items()), invalid, to_upload
