"""Sends one batch to the coordinator, after registering those of its senders that the coordinator does not know."""

from collections.abc import Iterable

from roger_contract import limits, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import Outgoing
from roger_contract.models.sending import Sent
from roger_hostd.outbound.batch_log import BatchLog
from roger_hostd.sessions.roster import Roster


def first_batch(items: Iterable[Outgoing]) -> list[Outgoing]:
    """Take as many of these as one batch holds."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += len(wire.encode(item))
        if len(batch) == limits.BATCH_ITEMS or size >= limits.BATCH_BYTES:
            break
    return batch


class BatchSender:
    def __init__(self, batch_log: BatchLog, roster: Roster) -> None:
        self._batch_log, self._roster = batch_log, roster

    async def send(self, batch: list[Outgoing], restore_count: int) -> list[Sent | RogerError]:
        """Return a verdict for each item. Raise if the whole batch failed, though it may have been committed."""
        verdicts = await self._register_and_post(batch, self._senders_to_register(batch), restore_count)
        forgotten = [i for i, v in enumerate(verdicts) if isinstance(v, RogerError) and v.code == "unknown_session"]
        if again := [batch[i] for i in forgotten]:
            senders = {item.session for item in again} & self._roster.sessions.keys()
            for sender in senders:
                self._roster.sessions[sender].registered = None
            for i, verdict in zip(forgotten, await self._register_and_post(again, senders, restore_count), strict=True):
                verdicts[i] = verdict
        return verdicts

    def _senders_to_register(self, batch: list[Outgoing]) -> set[str]:
        """Choose whom to register first. A queued send alone must not fetch back a session that has moved away."""
        return {
            name
            for name, queued in {(item.session, item.queued_for is not None) for item in batch}
            if (session := self._roster.sessions.get(name))
            if not queued or session.profile.alias is None or session.profile.succeeds or session.profile.seeks_role
        }

    async def _register_and_post(
        self, batch: list[Outgoing], senders: set[str], restore_count: int
    ) -> list[Sent | RogerError]:
        refused: dict[str, RogerError] = {}
        for sender in senders:
            session = self._roster.sessions[sender]
            try:
                await self._roster.register(session)
            except RogerError as error:
                if error.transient or error.upgrade or error.code == "unauthorized":  # no fault of this sender's
                    raise
                if error.code == "session_busy" and session.profile.exited:
                    continue  # it has moved on, and the coordinator still takes what it queued here
                refused[sender] = error if error.code == "session_busy" else RogerError("forbidden", error.message)
        verdicts = iter(await self._batch_log.post([i for i in batch if i.session not in refused], restore_count))
        return [refused.get(item.session) or next(verdicts) for item in batch]
