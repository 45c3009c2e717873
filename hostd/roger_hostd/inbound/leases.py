"""Delivers mail to sessions that have no transcript: `fetch` leases it under a token, and `ack` settles it."""

import asyncio
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime

from roger_contract import addresses, limits
from roger_contract.errors import RogerError
from roger_contract.models.leases import Ack, Acked, Fetch, Lease, Leases, Rejected, Rejection
from roger_contract.models.messages import Message
from roger_hostd.inbound.baselines import Baselines
from roger_hostd.inbound.reporter import Reporter
from roger_hostd.sessions.notes import Notes
from roger_hostd.sessions.session import Session
from roger_hostd.storage import inbox, note_rows
from roger_hostd.storage.inbox_states import State
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Clock

_ADVICE: dict[Rejection, str] = {
    "claim_expired": "The lease lapsed, and the message is back in the queue. Fetch again before acting.",
    "already_acknowledged": "It was acknowledged before, by this token or a later one.",
    "message_settled": "It expired, was cancelled or was dead-lettered meanwhile. Don't act on it.",
    "foreign_token": "That token is another session's.",
    "unknown_token": "There is no such token.",
}


@dataclass
class Leasing:
    store: Store
    reporter: Reporter
    notes: Notes
    baselines: Baselines
    clock: Clock

    async def fetch(self, session: Session, request: Fetch) -> Leases:
        _require_tokens(session)
        timer = asyncio.get_running_loop().time
        deadline = timer() + request.wait
        await self.notes.prepare(session)
        await self.give_up()
        while True:
            changed = session.next_change()
            leases = await self.store.write(_lease, session.id, request.limit, self.clock())
            self.baselines.note_shown(session, [lease.envelope for lease in leases.messages])
            if leases.messages or leases.notes or timer() >= deadline:
                return leases
            await changed.wait(deadline - timer())

    async def ack(self, session: Session, request: Ack) -> Acked:
        _require_tokens(session)
        acked = await self.store.write(_ack, session.id, request.claim_tokens, self.clock())
        await self._report()
        return acked

    async def acknowledge(self, session: Session, message_id: str) -> None:
        """Settle a message that a session without a transcript has read, filed or answered."""
        if session.evidence == "token":
            await self.store.write(inbox.deliver, session.id, [message_id], "token", self.clock())
            await self._report()

    async def acknowledge_shown(self, session: Session, message: Message) -> None:
        """Settle a message that was read from the coordinator, perhaps before the stream has brought it."""
        mine = addresses.session_of(message.to) == session.id
        if session.evidence == "token" and mine and message.state in ("accepted", "received"):
            await self.store.write(inbox.add_ahead_of_stream, session.id, message)
        await self.acknowledge(session, message.id)

    async def give_up(self) -> None:
        """Make dead letters of what has been leased for too long without an ack."""
        if await self.store.write(inbox.give_up, self.clock()):
            self.reporter.settled()

    async def _report(self) -> None:
        self.reporter.settled()
        await self.reporter.caught_up()


def _require_tokens(session: Session) -> None:
    if session.evidence != "token":
        raise RogerError("illegal_move", "This session acknowledges by its transcript, not by token. Use receive.")


def _redelivery_delay(leases: int) -> float:
    """Return how long a message is held back after its lease lapses. The first lapse may be a mere restart."""
    return min(limits.HOUR, limits.MINUTE * (2.0 ** min(leases - 1, 10) - 1))


def _lease(db: Db, session: str, limit: int, now: float) -> Leases:
    available = (row for row in inbox.pending(db, session, now) if row["available_at"] <= now)
    rows = [row for row, _ in zip(available, range(limit + 1), strict=False)]
    until, leases = now + limits.LEASE_SECONDS, []
    for row in rows[:limit]:
        token = secrets.token_hex(8)
        db.execute("INSERT INTO leases VALUES (?, ?, ?, ?)", [token, session, row["id"], until])
        db.execute(
            """
            UPDATE inbox SET leases = leases + 1, first_leased_at = coalesce(first_leased_at, ?),
                             leased_until = ?, available_at = ?
            WHERE session = ? AND id = ?
            """,
            [now, until, until + _redelivery_delay(row["leases"] + 1), session, row["id"]],
        )
        age, expires = round(max(now - row["sent_at"], 0), 3), datetime.fromtimestamp(until, UTC)
        leases.append(
            Lease(
                id=row["id"],
                envelope=row["envelope"],
                age=age,
                guidance=row["guidance"],
                claim_token=token,
                claim_expires_at=expires,
            )
        )
    notes = [note["text"] for note in note_rows.waiting(db, session)]
    note_rows.drop(db, session, notes)
    return Leases(messages=leases, notes=notes, more=len(rows) > limit)


def _ack(db: Db, session: str, tokens: list[str], now: float) -> Acked:
    result = Acked(acked=[], rejected=[])
    for token in tokens:
        row = db.execute(
            """
            SELECT l.session, l.id, l.expires_at AS until, i.state, i.expires_at
            FROM leases l JOIN inbox i USING (session, id) WHERE token = ?
            """,
            [token],
        ).fetchone()
        reason: Rejection
        if row is None:
            reason = "unknown_token"
        elif row["session"] != session:
            reason = "foreign_token"
        elif row["state"] == State.DELIVERED:
            reason = "already_acknowledged"
        elif row["state"] != State.PENDING or (row["expires_at"] or float("inf")) <= now:
            reason = "message_settled"
        elif row["until"] <= now:
            reason = "claim_expired"
        else:
            inbox.deliver(db, session, [row["id"]], "token", now)
            result.acked.append(token)
            continue
        result.rejected.append(Rejected(claim_token=token, reason=reason, message=_ADVICE[reason]))
    return result
