"""The coordinator's side of a host's journal: noticing that commits are lost, and taking mail back as it was."""

import logging
import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple, get_args

from roger_contract import addresses, limits
from roger_contract.errors import RogerError
from roger_contract.models.link import Position
from roger_contract.states import Move, Priority, Signal
from roger_contract.wire import invalid
from roger_coordinator.database import Tx
from roger_coordinator.inboxes import Copy

log = logging.getLogger(__name__)

_ACCEPTED = """
    SELECT m.sent_at, m.re::text, m.thread::text, m.move, m.room, t.owner, d.recipient, i.host, d.priority, d.signal
    FROM messages m LEFT JOIN tasks t USING (id)
    LEFT JOIN deliveries d ON d.message_id = m.id LEFT JOIN inboxes i ON i.session = d.recipient
    WHERE m.id = $1 AND NOT m.is_reaction
"""
_LISTED = 16  # positions, in `advance`
_ID = "[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"
_MOVE, _PRIORITY, _SIGNAL = ("|".join(get_args(words)) for words in (Move, Priority, Signal))
_HEAD = re.compile(
    rf"([0-9]{{1,10}}\.[0-9]{{6}}),({_ID})?,({_ID})?,({_MOVE})?,({addresses.ROOM})?,({addresses.SESSION})?"
)
_COPY = re.compile(rf"({addresses.SESSION}),({addresses.HOST}),({_PRIORITY}),({_SIGNAL})?")


def checked(advanced: tuple[str, list[int], int], after: Position) -> Position:
    """A batch's position, from what `advance` answered in SQL.

    A later position does not vouch for `after`: a batch that its host gave up on may have come in since a restore.
    """
    fleet, earlier, number = advanced
    unlisted = after.number if len(earlier) == _LISTED else 0  # it is older than all that are listed
    known = next((position for position in earlier if position <= after.number), unlisted)
    if after.fleet == fleet and known < after.number:
        log.warning("the database has lost commits: daemons send theirs again, but not tokens, HTTP clients or the web")
        message = "The database has gone back to an older state. Send again what came after this position."
        raise RogerError("history_lost", message, {"position": {"fleet": fleet, "number": known}})
    return Position(fleet, number)


async def may_be_owed(tx: Tx) -> bool:
    """Whether Postgres was started or restored so lately that hosts may still be sending what it forgot.

    The extra minute is the most by which a jump of the clock moves `uptime()`.
    """
    query = "SELECT run NOT IN ('', run()) OR uptime() < run_up + $1 + 60 FROM coordinator"
    return bool(await tx.db.fetchval(query, float(tx.policy.live_seconds)))


class Stub(NamedTuple):
    """What acceptance fixed, and a request alone would not bring about again."""

    sent_at: datetime
    re: str | None
    thread: str | None
    move: Move | None
    room: str | None
    owner: str | None
    copies: tuple[tuple[Copy, str], ...]  # each with its recipient's host

    @lru_cache(maxsize=16)  # noqa: B019 (a batch to one recipient has one stub, and a tuple is light to keep)
    def text(self) -> str | None:
        names = [name or "" for name in (self.re, self.thread, self.move, self.room, self.owner)]
        words = [f"{copy.recipient},{host},{copy.priority},{copy.signal or ''}" for copy, host in self.copies]
        text = " ".join([",".join([f"{self.sent_at.timestamp():.6f}", *names]), *words])
        return text if len(text) <= limits.BATCH_BYTES else None

    @classmethod
    def read(cls, text: str) -> "Stub":
        first, *words = text.split(" ")
        found: dict[str, Any] = {copy[1]: copy for word in words if (copy := _COPY.fullmatch(word))}
        if not (head := _HEAD.fullmatch(first)) or len(found) != len(words):
            raise invalid("stub: pass it on exactly as the verdict gave it.", "stub")
        names: Any = head.groups()[1:]
        copies = [(Copy(name, copy[3], copy[4]), copy[2]) for name, copy in found.items()]
        return cls._make([datetime.fromtimestamp(float(head[1]), UTC), *names, tuple(copies)])


async def stub_of(tx: Tx, message_id: str) -> str | None:
    """For the answer to a retry, which may be the only answer that its host gets."""
    if not (rows := await tx.db.fetch(_ACCEPTED, message_id)):
        return None
    copies = [(Copy(row["recipient"], row["priority"], row["signal"]), row["host"]) for row in rows if row["host"]]
    return Stub._make([*rows[0][:6], tuple(copies)]).text()
