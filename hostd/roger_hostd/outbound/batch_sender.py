"""Takes one batch of sends to the coordinator, with its senders' registrations ahead of it."""

from collections.abc import Iterable

from roger_contract import limits, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import Outgoing
from roger_contract.models.messages import Sent
from roger_hostd.outbound.batch_log import BatchLog
from roger_hostd.sessions.roster import Roster

Load = list[tuple[Outgoing, bytes]]  # each send, and the same encoded

# A session that has just come here may be vouched for elsewhere a while longer, or have yet to say hello.
_ARRIVAL_SECONDS = 5 * limits.MINUTE


def first_batch(items: Iterable[Outgoing]) -> Load:
    load, size = [], 0
    for item in items:
        load.append((item, encoded := wire.encode(item)))
        size += len(encoded)
        if len(load) == limits.BATCH_ITEMS or size >= limits.BATCH_BYTES:
            break
    return load


def is_put_off(item: Outgoing, verdict: RogerError) -> bool:
    """Whether a queued send with this verdict keeps its place, to be tried again."""
    if verdict.code in ("session_busy", "unknown_session"):
        return (item.queued_for or 0) < _ARRIVAL_SECONDS
    return verdict.code == "rate_limited" or bool(verdict.upgrade)


class BatchSender:
    def __init__(self, batch_log: BatchLog, roster: Roster) -> None:
        self.batch_log, self._roster = batch_log, roster

    async def carry(self, load: Load, restore_count: int) -> list[Sent | RogerError]:
        """Raises if the batch as a whole failed. It may have been committed even so."""
        try:
            return await self._together(load, restore_count)
        except RogerError as error:
            if error.transient or not error.upgrade:
                raise
        return await self._singly(load, restore_count)

    async def _singly(self, load: Load, restore_count: int) -> list[Sent | RogerError]:
        """The coordinator is too old for something in the batch, which is no reason to hold up the rest."""
        verdicts: list[Sent | RogerError] = []
        waiting: dict[str, RogerError] = {}  # a queued send stays in line, and its sender's next must not overtake it
        for item, encoded in load:
            verdict = waiting.get(item.session) or await self._alone([(item, encoded)], restore_count)
            if item.queued_for is not None and isinstance(verdict, RogerError) and is_put_off(item, verdict):
                waiting[item.session] = verdict
            verdicts.append(verdict)
        return verdicts

    async def _alone(self, load: Load, restore_count: int) -> Sent | RogerError:
        try:
            return (await self._together(load, restore_count))[0]
        except RogerError as error:
            if error.transient or not error.upgrade:
                raise
            return error

    async def _together(self, load: Load, restore_count: int) -> list[Sent | RogerError]:
        verdicts = await self._attempt(load, self._senders_to_register(load), restore_count)
        forgotten = [i for i, v in enumerate(verdicts) if isinstance(v, RogerError) and v.code == "unknown_session"]
        if again := [load[i] for i in forgotten]:
            senders = {item.session for item, _ in again} & self._roster.sessions.keys()
            for sender in senders:
                self._roster.sessions[sender].registered = None
            for i, verdict in zip(forgotten, await self._attempt(again, senders, restore_count), strict=True):
                verdicts[i] = verdict
        return verdicts

    def _senders_to_register(self, load: Load) -> set[str]:
        """A queued send alone must not fetch back a session that has since moved to another host."""
        return {
            name
            for name, queued in {(item.session, item.queued_for is not None) for item, _ in load}
            if (session := self._roster.sessions.get(name))
            if not queued or session.profile.alias is None or session.profile.succeeds
        }

    async def _attempt(self, load: Load, senders: set[str], restore_count: int) -> list[Sent | RogerError]:
        refused: dict[str, RogerError] = {}
        for sender in senders:
            try:
                await self._roster.register(self._roster.sessions[sender])
            except RogerError as error:
                if error.transient or error.upgrade or error.code == "unauthorized":
                    raise
                refused[sender] = error if error.code == "session_busy" else RogerError("forbidden", error.message)
        verdicts = iter(
            await self.batch_log.post([encoded for item, encoded in load if item.session not in refused], restore_count)
        )
        return [refused.get(item.session) or next(verdicts) for item, _ in load]
