"""Locked inboxes, and the mail that one transaction adds to them.

A delivery takes its number from its recipient's row, which stays locked until the commit. Numbers
therefore commit in order and without gaps, which a Postgres sequence would not promise.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from roger_contract import addresses, envelope, ids
from roger_contract.errors import RogerError
from roger_contract.limits import MINUTE
from roger_contract.states import Move, Priority
from roger_coordinator import topics
from roger_coordinator.database import Tx, columns

LOG_LOCK = 0x526F6765_00000002  # shared by writers of messages: see `log`

_LOCK = """
    SELECT clock() AS now, locked.* FROM (SELECT) AS always LEFT JOIN (
        SELECT session, host, open, epoch, last_seq, pending, pending_quiet, windows
        FROM inboxes WHERE session = ANY($1) ORDER BY session FOR NO KEY UPDATE
    ) AS locked ON true
"""
_WRITE = """
    WITH new_messages AS (
        INSERT INTO messages (id, sender, subject, type, priority, re, thread, move, sent_at, tail, review_at)
        SELECT m.*, $2 FROM pg_advisory_xact_lock_shared($1), unnest(
            $3::uuid[], $4::text[], $5::text[], $6::text[], $7::text[],
            $8::uuid[], $9::uuid[], $10::text[], $11::timestamptz[], $12::text[]) AS m
    ), new_deliveries AS (
        INSERT INTO deliveries (message_id, recipient, seq, state, priority, alert, expires_at, head,
                                settled_at, reason)
        SELECT * FROM unnest(
            $13::uuid[], $14::text[], $15::bigint[], $16::text[], $17::text[],
            $18::boolean[], $19::timestamptz[], $20::text[], $21::timestamptz[], $22::text[])
    ), counted AS (
        UPDATE inboxes SET last_seq = u.last_seq, pending = u.pending, pending_quiet = u.quiet, windows = u.windows
        FROM unnest($23::text[], $24::bigint[], $25::integer[], $26::integer[], $27::jsonb[])
            AS u(session, last_seq, pending, quiet, windows)
        WHERE inboxes.session = u.session
    )
    SELECT pg_notify($28, $29)
"""


@dataclass
class Inbox:
    session: str
    host: str
    open: bool
    epoch: int
    last_seq: int
    pending: int
    pending_quiet: int
    windows: dict[str, list[float]]


@dataclass(kw_only=True)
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
    expires_at: datetime | None = None
    alert: bool = False
    fields: dict[str, Any] = field(default_factory=dict)  # the rest of its envelope

    def tail(self, tx: Tx) -> str:
        return envelope.tail(
            {
                "from": tx.address(self.sender),
                "sentAt": envelope.timestamp(self.sent_at),
                "type": self.type,
                "re": self.re,
                "thread": self.thread,
                "move": self.move,
                "expiresAt": self.expires_at and envelope.timestamp(self.expires_at),
                **self.fields,
            }
        )


class Mailbag:
    now: datetime

    def __init__(self, tx: Tx) -> None:
        self.tx = tx
        self.inboxes: dict[str, Inbox] = {}
        self._touched: dict[str, Inbox] = {}
        self._messages: list[tuple[Any, ...]] = []
        self._deliveries: list[tuple[Any, ...]] = []

    @classmethod
    async def locking(cls, tx: Tx, sessions: Iterable[str]) -> "Mailbag":
        bag = cls(tx)
        await bag.lock(sessions)
        return bag

    async def lock(self, sessions: Iterable[str]) -> None:
        """A second call leaves the lock order, and risks a deadlock and a rerun: it is for rare paths."""
        for now, *row in await self.tx.db.fetch(_LOCK, set(sessions) - self.inboxes.keys()):
            self.now = now
            if row[0] is not None:
                self.inboxes[row[0]] = Inbox(*row)

    def is_open(self, session: str) -> bool:
        return session in self.inboxes and self.inboxes[session].open

    def refusal(self, sender: str, recipient: str, priority: Priority) -> RogerError | None:
        inbox, policy = self.inboxes[recipient], self.tx.policy
        waiting, most = (
            (inbox.pending_quiet, policy.undelivered_quiet)
            if priority == "quiet"
            else (inbox.pending, policy.undelivered)
        )
        if waiting >= most:
            return RogerError(
                "inbox_full",
                f"{self.tx.address(recipient)} has {waiting} undelivered messages. "
                "Send again once it has caught up; `roger board --all` shows whether it is live.",
            )
        start, count = self._window(inbox, sender)
        if count >= policy.sends_per_minute:
            seconds = max(1, math.ceil(start + MINUTE - self.now.timestamp()))
            return RogerError(
                "rate_limited",
                f"You have sent {self.tx.address(recipient)} {count:.0f} messages within a minute. "
                f"Retry in {seconds} s, and put several points in one message.",
                {"retryAfter": seconds},
            )
        return None

    def charge(self, sender: str, recipient: str) -> None:
        inbox = self.inboxes[recipient]
        start, count = self._window(inbox, sender)
        inbox.windows[sender] = [start, count + 1]

    def _window(self, inbox: Inbox, sender: str) -> list[float]:
        now, window = self.now.timestamp(), inbox.windows.get(sender)
        return window if window and 0 <= now - window[0] < MINUTE else [now, 0]

    def number(self, recipient: str, priority: Priority) -> int:
        """The inbox's next number, for one more pending delivery."""
        inbox = self.inboxes[recipient]
        inbox.last_seq += 1
        self.count(recipient, priority, +1)
        self.tx.changed.update((topics.mail(inbox.host), topics.session(recipient)))
        return inbox.last_seq

    def count(self, recipient: str, priority: Priority, change: int) -> None:
        inbox = self._touched[recipient] = self.inboxes[recipient]
        if priority == "quiet":
            inbox.pending_quiet += change
        else:
            inbox.pending += change

    def add(self, letter: Letter, recipients: list[str]) -> None:
        """A recipient that has ended gets a delivery that has expired, so that the letter can still be read."""
        self._messages.append(
            (
                *(letter.id, letter.sender, letter.subject, letter.type, letter.priority),
                *(letter.re, letter.thread, letter.move, letter.sent_at, letter.tail(self.tx)),
            )
        )
        shown = None if letter.priority == "normal" else letter.priority
        for recipient in recipients:
            head = envelope.head(letter.id, self.tx.address(recipient), priority=shown)
            seq, state, settled_at, reason = (
                (self.number(recipient, letter.priority), "accepted", None, None)
                if self.is_open(recipient)
                else (None, "expired", self.now, "its recipient had ended")
            )
            alert = letter.alert or recipient.startswith(addresses.person_session(""))
            self._deliveries.append(
                (
                    letter.id,
                    recipient,
                    seq,
                    state,
                    letter.priority,
                    alert,
                    letter.expires_at,
                    head,
                    settled_at,
                    reason,
                )
            )
        self.tx.changed.add(topics.LOG)
        if letter.expires_at:
            self.tx.changed.add(topics.TIMERS)

    def notice(
        self,
        to: str,
        about: str,
        text: str,
        *,
        messages: Iterable[str] = (),
        quiet: bool = False,
        alert: bool = False,
    ) -> None:
        """A word from the coordinator. The coordinator has no inbox, so a notice never causes another."""
        if not self.is_open(to):
            return
        name = addresses.COORDINATOR
        data = {"notice": about, "ids": list(messages)} if messages else {"notice": about}
        letter = Letter(
            id=ids.mint(),
            sender=name,
            sent_at=self.now,
            subject=envelope.subject_of(text),
            priority="quiet" if quiet else "normal",
            type="notice",
            alert=alert,
            fields={
                "fromAddress": f"{name}@{self.tx.namespace}",
                "fromKind": "script",
                "body": text,
                "data": data,
            },
        )
        self.add(letter, [to])

    async def flush(self) -> None:
        if not (self._messages or self._touched):
            return
        recent = self.now.timestamp() - MINUTE
        inboxes = [
            (
                i.session,
                i.last_seq,
                i.pending,
                i.pending_quiet,
                {s: w for s, w in i.windows.items() if w[0] > recent},
            )
            for i in self._touched.values()
        ]
        await self.tx.db.execute(
            _WRITE,
            LOG_LOCK,
            self.now + timedelta(seconds=self.tx.policy.retention_seconds),
            *columns(self._messages, 10),
            *columns(self._deliveries, 10),
            *columns(inboxes, 5),
            topics.CHANNEL,
            topics.payload(self.tx.changed),  # here, to spare every send a round trip
        )
        self.tx.changed.clear()
        self._messages, self._deliveries, self._touched = [], [], {}
