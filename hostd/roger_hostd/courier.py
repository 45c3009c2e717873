"""Takes one batch of sends to the coordinator, with its senders' registrations ahead of it."""

from collections.abc import Iterable

from roger_contract import limits, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import Batch, Outgoing
from roger_contract.models.messages import Sent
from roger_contract.operations import SENDS
from roger_hostd.link import Link
from roger_hostd.roster import Roster


def first_batch(items: Iterable[Outgoing]) -> list[Outgoing]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += len(wire.encode(item))
        if len(batch) == limits.BATCH_ITEMS or size >= limits.BATCH_BYTES:
            break
    return batch


def is_put_off(verdict: RogerError) -> bool:
    """Whether a queued send with this verdict keeps its place, to be tried again."""
    return verdict.code == "rate_limited" or bool(verdict.upgrade)


class Courier:
    def __init__(self, link: Link, roster: Roster) -> None:
        self._link, self._roster = link, roster

    async def carry(self, items: list[Outgoing]) -> list[Sent | RogerError]:
        """Raises if the batch as a whole failed. It may have been committed even so."""
        try:
            return await self._together(items)
        except RogerError as error:
            if error.transient or not error.upgrade:
                raise
        return await self._singly(items)

    async def _singly(self, items: list[Outgoing]) -> list[Sent | RogerError]:
        """The coordinator is too old for something in the batch, which is no reason to hold up the rest."""
        verdicts: list[Sent | RogerError] = []
        waiting: dict[str, RogerError] = {}  # a queued send stays in line, and its sender's next must not overtake it
        for item in items:
            verdict = waiting.get(item.session) or await self._alone(item)
            if item.queued_for is not None and isinstance(verdict, RogerError) and is_put_off(verdict):
                waiting[item.session] = verdict
            verdicts.append(verdict)
        return verdicts

    async def _alone(self, item: Outgoing) -> Sent | RogerError:
        try:
            return (await self._together([item]))[0]
        except RogerError as error:
            if error.transient or not error.upgrade:
                raise
            return error

    async def _together(self, items: list[Outgoing]) -> list[Sent | RogerError]:
        verdicts = await self._attempt(items, self._senders_to_register(items))
        forgotten = [i for i, v in enumerate(verdicts) if isinstance(v, RogerError) and v.code == "unknown_session"]
        if again := [items[i] for i in forgotten]:
            senders = {item.session for item in again} & self._roster.sessions.keys()
            for sender in senders:
                self._roster.sessions[sender].registered = None
            for i, verdict in zip(forgotten, await self._attempt(again, senders), strict=True):
                verdicts[i] = verdict
        return verdicts

    def _senders_to_register(self, items: list[Outgoing]) -> set[str]:
        """A queued send alone must not fetch back a session that has since moved to another host."""
        return {
            name
            for name, queued in {(item.session, item.queued_for is not None) for item in items}
            if (session := self._roster.sessions.get(name))
            if not queued or session.profile.alias is None or session.profile.succeeds
        }

    async def _attempt(self, items: list[Outgoing], senders: set[str]) -> list[Sent | RogerError]:
        refused: dict[str, RogerError] = {}
        for sender in senders:
            try:
                await self._roster.register(self._roster.sessions[sender])
            except RogerError as error:
                if error.transient or error.upgrade or error.code == "unauthorized":
                    raise
                refused[sender] = error if error.code == "session_busy" else RogerError("forbidden", error.message)
        answer = await self._link.call(SENDS, batch := Batch([item for item in items if item.session not in refused]))
        if len(answer.verdicts) != len(batch.items):
            raise RogerError("unavailable", "Something other than the coordinator answered in its place.")
        verdicts = iter(answer.verdicts)
        return [
            refused.get(item.session) or (verdict := next(verdicts)).sent or RogerError.from_wire(wire.dump(verdict))
            for item in items
        ]
