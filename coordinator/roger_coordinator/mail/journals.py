"""Supports the journals that hosts keep: notices that Postgres has lost commits, and takes mail back as it was."""

import logging
import re
from datetime import UTC, datetime
from typing import Any, NamedTuple, get_args

from roger_contract import addresses, limits
from roger_contract.errors import RogerError
from roger_contract.models.link import Position
from roger_contract.states import Move, Priority, Signal
from roger_contract.wire import invalid
from roger_coordinator.db.database import Tx
from roger_coordinator.inboxes.new_mail import NewDelivery
from roger_coordinator.work import restores

log = logging.getLogger(__name__)

_POSITIONS_KEPT = 16
# The row stays locked, so a batch that its host gave up on cannot commit behind a later one.
_ADVANCE = """
    INSERT INTO journals AS j (host, position) VALUES ($1, next_after(0))
    ON CONFLICT (host) DO UPDATE SET position = next_after(j.position), earlier = (j.position || j.earlier)[:$2]
    RETURNING (SELECT fleet FROM coordinator WHERE singleton), earlier, position
"""
_ACCEPTED = """
    SELECT m.sent_at, m.re::text, m.thread::text, m.move, m.room, t.owner, d.recipient, i.host, d.priority, d.signal
    FROM messages m LEFT JOIN tasks t USING (id)
    LEFT JOIN deliveries d ON d.message_id = m.id LEFT JOIN inboxes i ON i.session = d.recipient
    WHERE m.id = $1 AND NOT m.is_reaction
"""
_ANOTHER_IS_BEHIND = """
    SELECT true FROM coordinator, journals j JOIN hosts h ON h.name = j.host
    WHERE uptime() < run_up + $2 AND j.host <> $1 AND caught_up_in IS DISTINCT FROM run()
      AND reachable_until_up > uptime() LIMIT 1
"""
_ID = "[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"
_MOVE, _PRIORITY, _SIGNAL = ("|".join(get_args(words)) for words in (Move, Priority, Signal))
_HEAD = re.compile(
    rf"([0-9]{{1,10}}\.[0-9]{{6}}),({_ID})?,({_ID})?,({_MOVE})?,({addresses.ROOM})?,({addresses.SESSION})?"
)
_DELIVERY = re.compile(rf"({addresses.SESSION}),({addresses.HOST}),({_PRIORITY}),({_SIGNAL})?")


async def advance(tx: Tx, after: Position) -> Position:
    """Give a host's batch its position. Raises `history_lost` if Postgres has forgotten `after`, the one before.

    A later position does not prove `after`: a batch that its host gave up on may have come in since a restore.
    """
    [(fleet, earlier, number)] = await tx.db.fetch(_ADVANCE, tx.origin.host, _POSITIONS_KEPT)
    unlisted = after.number if len(earlier) == _POSITIONS_KEPT else 0  # it is older than all that are kept
    known = next((position for position in earlier if position <= after.number), unlisted)
    if after.fleet == fleet and known < after.number:
        log.warning("the database has lost commits: daemons send theirs again, but not tokens, HTTP clients or the web")
        message = "The database has gone back to an older state. Send again what came after this position."
        raise RogerError("history_lost", message, {"position": {"fleet": fleet, "number": known}})
    return Position(fleet, number)


async def replay_expected(tx: Tx) -> bool:
    """Whether Postgres was started or restored so lately that hosts may still be sending what it forgot.

    The extra minute is the most by which a jump of the clock moves `uptime()`.
    """
    query = "SELECT run NOT IN ('', run()) OR uptime() < run_up + $1 + 60 FROM coordinator"
    return await tx.db.fetchval(query, float(tx.policy.live_seconds)) or await another_is_replaying(tx)


async def another_is_replaying(tx: Tx) -> bool:
    """Whether another host is in reach, and has yet to empty its outbox since Postgres was started or restored."""
    return bool(await tx.db.fetchval(_ANOTHER_IS_BEHIND, tx.origin.host, float(restores.HOLD_SECONDS)))


class Acceptance(NamedTuple):
    """What was fixed when a message was accepted, and its request alone would not bring about again.

    The sender's host keeps it in its journal, as the wire's `stub`, and presents it after a restore.
    """

    sent_at: datetime
    re: str | None
    thread: str | None
    move: Move | None
    room: str | None
    owner: str | None
    deliveries: tuple[tuple[NewDelivery, str], ...]  # each with its recipient's host

    def encode(self) -> str | None:
        """Return it as text, or None if that would not fit in a batch."""
        names = [name or "" for name in (self.re, self.thread, self.move, self.room, self.owner)]
        words = [f"{d.recipient},{host},{d.priority},{d.signal or ''}" for d, host in self.deliveries]
        text = " ".join([",".join([f"{self.sent_at.timestamp():.6f}", *names]), *words])
        return text if len(text) <= limits.BATCH_BYTES else None

    @classmethod
    def decode(cls, text: str) -> "Acceptance":
        first, *words = text.split(" ")
        found: dict[str, Any] = {match[1]: match for word in words if (match := _DELIVERY.fullmatch(word))}
        if not (head := _HEAD.fullmatch(first)) or len(found) != len(words):
            raise invalid("stub: pass it on exactly as the verdict gave it.", "stub")
        names: Any = head.groups()[1:]
        deliveries = [(NewDelivery(name, match[3], match[4]), match[2]) for name, match in found.items()]
        return cls._make([datetime.fromtimestamp(float(head[1]), UTC), *names, tuple(deliveries)])

    @classmethod
    async def load(cls, tx: Tx, message_id: str) -> "Acceptance | None":
        if not (rows := await tx.db.fetch(_ACCEPTED, message_id)):
            return None
        deliveries = [(NewDelivery(r["recipient"], r["priority"], r["signal"]), r["host"]) for r in rows if r["host"]]
        return cls._make([*rows[0][:6], tuple(deliveries)])
