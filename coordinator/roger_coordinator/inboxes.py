"""Locked inboxes, and the mail that one transaction adds to them.

A delivery takes its number from its recipient's row, which stays locked until the commit. Numbers
therefore commit in order and without gaps, which a Postgres sequence would not promise.
"""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic_core import to_json

from roger_contract import addresses, envelope, ids
from roger_contract.errors import RogerError
from roger_contract.guards import wakes
from roger_contract.limits import MINUTE
from roger_contract.models.link import Incoming
from roger_contract.settings import Policy
from roger_contract.states import Move, Priority, Signal, State
from roger_coordinator import topics
from roger_coordinator.database import Tx

LOG_LOCK = 0x526F6765_00000002  # `write_mail` shares it: see `log`

_LOCK = """
    SELECT date_part('epoch', clock()), locked.* FROM (SELECT) AS always LEFT JOIN (
        SELECT session, host, open, epoch, last_seq, pending, pending_quiet, held, windows, wakes, wake_cap
        FROM inboxes WHERE session = ANY($1) ORDER BY session FOR NO KEY UPDATE
    ) AS locked ON true
"""
_WRITE = "SELECT write_mail($1, $2, $3, $4, $5, $6)"


@dataclass
class Inbox:
    """Its fields stand in this order in `_LOCK`, and in the SQL of `express`."""

    session: str
    host: str
    open: bool
    epoch: int
    last_seq: int
    pending: int
    pending_quiet: int
    held: int
    windows: dict[str, list[float]]
    wakes: wakes.Wakes
    wake_cap: int | None

    def cap(self, policy: Policy) -> int | None:
        return policy.wakes_per_hour if self.wake_cap is None else self.wake_cap


class Copy(NamedTuple):
    """What is one recipient's own, of a letter."""

    recipient: str
    priority: Priority
    signal: Signal | None = None
    held: str | None = None  # why, in the words that its sender is given


@dataclass(kw_only=True, slots=True)
class Letter:
    """A message that has been decided on, and not yet written."""

    id: str
    sender: str
    sent_at: datetime
    subject: str
    priority: Priority
    type: str | None = None
    re: str | None = None
    thread: str | None = None
    move: Move | None = None
    room: str | None = None
    is_reaction: bool = False
    expires_at: datetime | None = None
    alert: bool = False
    fields: dict[str, Any] = field(default_factory=dict)  # the rest of its envelope

    def tail(self, tx: Tx) -> str:
        return envelope.tail(
            {
                "from": tx.address(self.sender),
                "sentAt": envelope.timestamp(self.sent_at),
                "room": self.room and f"#{self.room}",
                "type": self.type,
                "re": self.re,
                "thread": self.thread,
                "move": self.move,
                "expiresAt": self.expires_at and envelope.timestamp(self.expires_at),
                **self.fields,
            }
        )


class Mailbag:
    def __init__(self, tx: Tx) -> None:
        self.tx = tx
        self.inboxes: dict[str, Inbox] = {}
        self.decided: list[tuple[Any, ...]] = []  # the ledger's new rows
        self.seconds = 0.0  # `now`, since 1970
        self._touched: dict[str, Inbox] = {}
        self._messages: list[tuple[Any, ...]] = []
        self._deliveries: list[tuple[Any, ...]] = []

    @property
    def now(self) -> datetime:
        return _moment(self.seconds)

    @classmethod
    async def locking(cls, tx: Tx, sessions: Iterable[str]) -> "Mailbag":
        bag = cls(tx)
        await bag.lock(sessions)
        return bag

    async def lock(self, sessions: Iterable[str]) -> None:
        """A second call leaves the lock order, and risks a deadlock and a rerun: it is for rare paths."""
        if not (wanted := set(sessions) - self.inboxes.keys()) and self.seconds:
            return
        self.tx.forecast.doubt(wanted)
        for now, *row in await self.tx.db.fetch(_LOCK, wanted):
            self.set_time(now)
            if row[0] is not None:
                self.keep(Inbox(*row))

    def set_time(self, seconds: float) -> None:
        self.seconds = seconds
        self.tx.seen.clock_ahead = seconds - time.monotonic()  # too little, by the time that the reading took to come

    def keep(self, inbox: Inbox) -> None:
        self.tx.forecast.doubt([inbox.session])
        self.inboxes[inbox.session] = self.tx.seen.inboxes[inbox.session] = inbox

    def is_open(self, session: str) -> bool:
        return session in self.inboxes and self.inboxes[session].open

    def refusal(self, sender: str, recipient: str, priority: Priority) -> RogerError | None:
        inbox, policy = self.inboxes[recipient], self.tx.policy
        waiting, most = (
            (inbox.pending_quiet, policy.undelivered_quiet)
            if priority == "quiet"
            else (inbox.pending, policy.undelivered)
        )
        if (waiting := waiting + inbox.held) >= most:
            return RogerError(
                "inbox_full",
                f"{self.tx.address(recipient)} has {waiting} undelivered messages. "
                "Send again once it has caught up; `roger board --all` shows whether it is live.",
            )
        start, count = self._window(inbox, sender)
        if count >= policy.sends_per_minute:
            seconds = max(1, math.ceil(start + MINUTE - self.seconds))
            return RogerError(
                "rate_limited",
                f"You have sent {self.tx.address(recipient)} {count:.0f} messages within a minute. "
                f"Retry in {seconds} s, and put several points in one message.",
                {"retryAfter": seconds},
            )
        return None

    def charge(self, sender: str, recipient: str) -> None:
        if inbox := self.inboxes.get(recipient):
            start, count = self._window(inbox, sender)
            inbox.windows[sender] = [start, count + 1]

    def _window(self, inbox: Inbox, sender: str) -> list[float]:
        now, window = self.seconds, inbox.windows.get(sender)
        # It may seem to begin a little ahead, because a forecast's time lags.
        return window if window and -1 <= now - window[0] < MINUTE else [now, 0]

    def touch(self, session: str) -> Inbox:
        """An inbox that is about to be changed."""
        inbox = self._touched[session] = self.inboxes[session]
        return inbox

    def number(self, recipient: str, priority: Priority) -> int:
        """The inbox's next number, for one more pending delivery."""
        inbox = self.touch(recipient)
        inbox.last_seq += 1
        if priority == "quiet":
            inbox.pending_quiet += 1
        else:
            if not inbox.pending:  # what waits together costs one wake
                inbox.wakes = wakes.after_wake(inbox.wakes, self.seconds)
            inbox.pending += 1
        self.tx.changed.add(topics.mail(inbox.host))
        self.tx.changed.add(topics.session(recipient))
        self.tx.handover.count(inbox.host)
        return inbox.last_seq

    def discount(self, recipient: str, priority: Priority, state: State) -> None:
        """A delivery that was in this state is no longer the inbox's to wait for."""
        inbox = self.touch(recipient)
        if state == "held":
            inbox.held -= 1
        elif priority == "quiet":
            inbox.pending_quiet -= 1
        else:
            inbox.pending -= 1

    def add(self, letter: Letter, copies: list[Copy]) -> None:
        tail = letter.tail(self.tx)
        self._messages.append(
            (
                *(letter.id, letter.sender, letter.subject, letter.type, letter.priority, letter.re, letter.thread),
                *(letter.move, letter.room, letter.is_reaction, letter.sent_at, tail),
            )
        )
        from_person = addresses.is_person(letter.sender) and not letter.is_reaction
        for copy in copies:
            recipient, priority, signal, _ = copy
            shown = None if priority == "normal" else priority
            head = envelope.head(letter.id, self.tx.address(recipient), priority=shown, signal=signal)
            alert = letter.alert or (addresses.is_person(recipient) and (not letter.room or signal == "user_request"))
            fate = self._fate(copy)
            self._deliveries.append(
                (letter.id, recipient, priority, signal, from_person, alert, letter.expires_at, head, *fate)
            )
            if seq := fate[0]:
                inbox = self.inboxes[recipient]
                delivery = Incoming(
                    session=recipient,
                    epoch=inbox.epoch,
                    seq=seq,
                    id=letter.id,
                    priority=priority,
                    sent_at=letter.sent_at.timestamp(),
                    expires_at=letter.expires_at.timestamp() if letter.expires_at else None,
                    alert=alert,
                    signal=signal,
                    from_person=from_person,
                    envelope=head + tail,
                )
                self.tx.handover.add(inbox.host, delivery, is_alone=inbox.pending + inbox.pending_quiet == 1)
        self.tx.changed.add(topics.LOG)
        if letter.room:
            self.tx.changed.add(topics.room(letter.room))
        if letter.expires_at:
            self.tx.changed.add(topics.TIMERS)

    def _fate(self, copy: Copy) -> tuple[int | None, State, datetime | None, str | None]:
        """A new delivery's number, state, time of settling and reason."""
        if not self.is_open(copy.recipient):  # the answer to a task: it can still be read
            return None, "expired", self.now, "its recipient had ended"
        if copy.held:
            self.touch(copy.recipient).held += 1
            return None, "held", None, copy.held
        return self.number(copy.recipient, copy.priority), "accepted", None, None

    def own_letter(self, kind: str, text: str, data: dict[str, Any], *, quiet: bool) -> Letter:
        name = addresses.COORDINATOR
        return Letter(
            id=ids.mint(),
            sender=name,
            sent_at=self.now,
            subject=envelope.subject_of(text),
            priority="quiet" if quiet else "normal",
            type=kind,
            fields={"fromAddress": f"{name}@{self.tx.namespace}", "fromKind": "script", "body": text, "data": data},
        )

    def notice(
        self, to: str, about: str, text: str, *, messages: Iterable[str] = (), quiet: bool = False, alert: bool = False
    ) -> str | None:
        """A word from the coordinator, and its ID. The coordinator has no inbox, so a notice never causes another."""
        if not self.is_open(to):
            return None
        data = {"notice": about, "ids": list(messages)} if messages else {"notice": about}
        letter = self.own_letter("notice", text, data, quiet=quiet)
        letter.alert = alert
        self.add(letter, [Copy(to, letter.priority)])
        return letter.id

    async def flush(self) -> None:
        if self._messages or self._touched or self.decided:
            await self.tx.db.execute(_WRITE, *self.rows())

    def rows(self) -> tuple[object, ...]:
        """Empties the bag into the arguments of `write_mail`. The announcement goes along, to spare a round trip."""
        recent, counts = self.seconds - MINUTE, []
        for i in self._touched.values():
            i.windows = {sender: window for sender, window in i.windows.items() if window[0] > recent}
            windows, woken = to_json(i.windows).decode(), to_json(i.wakes).decode()
            counts.append((i.session, i.last_seq, i.pending, i.pending_quiet, i.held, windows, woken))
        review = _moment(self.seconds + self.tx.policy.retention_seconds)
        rows = (review, self.tx.announcement(), self._messages, self._deliveries, counts, self.decided)
        self._messages, self._deliveries, self._touched, self.decided = [], [], {}, []
        return rows


@lru_cache(maxsize=16)
def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
