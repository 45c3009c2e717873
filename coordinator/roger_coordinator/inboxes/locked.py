"""Locks inboxes, and collects the mail that one transaction adds to them.

A delivery takes its number from its recipient's row, which stays locked until the commit. Numbers
therefore commit in order and without gaps, which a Postgres sequence would not promise.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from roger_contract import addresses, envelope, ids
from roger_contract.errors import RogerError
from roger_contract.guards import wakes
from roger_contract.limits import MINUTE
from roger_contract.settings import Policy
from roger_contract.states import Priority, State
from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx, columns
from roger_coordinator.inboxes import linked_rooms
from roger_coordinator.inboxes.new_mail import NewDelivery, NewMessage

LOG_LOCK = 0x526F6765_00000002  # all who write messages share it, so that `log.horizon` can wait them out
RECIPIENT_HAD_ENDED = "its recipient had ended"

_LOCK = """
    SELECT clock(), locked.* FROM (SELECT) AS always LEFT JOIN (
        SELECT session, host, open, epoch, last_seq, pending, pending_quiet, held, windows, wakes, wake_cap, resting,
               session LIKE 'script.%' AND (SELECT send_only FROM hosts WHERE name = host) AS is_token
        FROM inboxes WHERE session = ANY($1) ORDER BY session FOR NO KEY UPDATE
    ) AS locked ON true
"""
# These two come as arrays of rows, which asyncpg encodes faster than an array for each column.
_INSERT_MESSAGES = """
    INSERT INTO messages (id, sender, subject, type, priority, re, thread, move, room, is_reaction, sent_at, tail,
                          review_at)
    SELECT m.*, $2 FROM pg_advisory_xact_lock_shared($1), unnest($3::new_message[]) AS m
"""
_INSERT_DELIVERIES = """
    INSERT INTO deliveries (message_id, recipient, priority, signal, from_person, alert, expires_at, head,
                            seq, state, settled_at, reason)
    SELECT * FROM unnest($1::new_delivery[])
"""
_UPDATE_INBOXES = """
    UPDATE inboxes SET (last_seq, pending, pending_quiet, held, windows, wakes) =
                       (i.last_seq, i.pending, i.pending_quiet, i.held, i.windows, i.wakes)
    FROM unnest($1::text[], $2::bigint[], $3::integer[], $4::integer[], $5::integer[], $6::jsonb[], $7::jsonb[])
         AS i(session, last_seq, pending, pending_quiet, held, windows, wakes)
    WHERE inboxes.session = i.session
"""


@dataclass
class Inbox:
    """A row of `inboxes`, with its fields in the order of `_LOCK`."""

    session: str
    host: str
    open: bool
    epoch: int
    last_seq: int
    pending: int
    pending_quiet: int
    held: int
    windows: dict[str, list[float]]  # for each recent sender: when its minute began, and its sends since
    wakes: wakes.Wakes
    wake_cap: int | None
    resting: bool  # it has lost a job by silence, and gets no other until it acts
    is_token: bool  # it is that of a token's script, which can send and never read

    def cap(self, policy: Policy) -> int | None:
        return policy.wakes_per_hour if self.wake_cap is None else self.wake_cap


class LockedInboxes:
    """The inboxes that a transaction has locked, by session. Changes are made in memory, and written by `flush`."""

    now: datetime  # by Postgres's clock, when the latest lock was asked for
    now_seconds: float  # the same, since the epoch

    def __init__(self, tx: Tx) -> None:
        self.tx = tx
        self._locked: dict[str, Inbox] = {}
        self._modified: dict[str, Inbox] = {}
        self._messages: list[tuple[Any, ...]] = []
        self._deliveries: list[tuple[Any, ...]] = []
        self._posts: list[str] = []  # those of the messages that our own side has put in a room

    @classmethod
    async def locking(cls, tx: Tx, sessions: Iterable[str]) -> "LockedInboxes":
        inboxes = cls(tx)
        await inboxes._lock(set(sessions))
        return inboxes

    async def lock(self, sessions: Iterable[str]) -> None:
        """Lock more inboxes. That breaks the lock order, and risks a deadlock and a rerun: it is for rare paths."""
        if wanted := set(sessions) - self._locked.keys():
            await self._lock(wanted)

    async def _lock(self, sessions: set[str]) -> None:
        for now, session, *rest in await self.tx.db.fetch(_LOCK, sessions):
            self.now, self.now_seconds = now, now.timestamp()
            if session is not None:
                self._locked[session] = Inbox(session, *rest)

    def __getitem__(self, session: str) -> Inbox:
        return self._locked[session]

    def __contains__(self, session: str) -> bool:
        return session in self._locked

    def __iter__(self) -> Iterator[Inbox]:
        return iter(self._locked.values())

    def is_open(self, session: str) -> bool:
        return session in self._locked and self._locked[session].open

    def has_reader(self, session: str) -> bool:
        """Whether mail for this session could ever be read."""
        return self.is_open(session) and not self._locked[session].is_token

    def refuse_token(self, owner: str | None) -> None:
        """Raise if the session that is to own a task is a token's."""
        if owner in self._locked and self._locked[owner].is_token:
            raise RogerError("forbidden", f"{self.tx.address(owner)} is a token, which reads nothing. Ask another.")

    def modify(self, session: str) -> Inbox:
        """Return an inbox, and have `flush` write what the caller changes in it."""
        inbox = self._modified[session] = self._locked[session]
        if inbox.held or addresses.is_person(session):
            self.tx.changed.add(topics.ATTENTION_CAUSES)
        return inbox

    def limit_error(self, sender: str, recipient: str, priority: Priority) -> RogerError | None:
        """Return the error for one more message, if a limit forbids it. A person's inbox has none."""
        if addresses.is_person(recipient) or not self.has_reader(recipient):
            return None
        inbox, policy = self._locked[recipient], self.tx.policy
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
        start, count = self._rate_window(inbox, sender)
        if count >= policy.sends_per_minute:
            seconds = max(1, math.ceil(start + MINUTE - self.now_seconds))
            return RogerError(
                "rate_limited",
                f"You have sent {self.tx.address(recipient)} {count:.0f} messages within a minute. "
                f"Retry in {seconds} s, and put several points in one message.",
                {"retryAfter": seconds, "to": self.tx.address(recipient)},
            )
        return None

    def count_send(self, sender: str, recipient: str) -> None:
        """Count one message against the rate limit."""
        if inbox := self._locked.get(recipient):
            start, count = self._rate_window(inbox, sender)
            inbox.windows[sender] = [start, count + 1]

    def _rate_window(self, inbox: Inbox, sender: str) -> list[float]:
        now, window = self.now_seconds, inbox.windows.get(sender)
        # A window may seem to begin a little ahead, if a later transaction got the lock first.
        return window if window and -1 <= now - window[0] < MINUTE else [now, 0]

    def next_seq(self, recipient: str, priority: Priority) -> int:
        """Take an inbox's next number for one more pending delivery, and have the commit wake its host's stream."""
        inbox = self.modify(recipient)
        inbox.last_seq += 1
        if priority == "quiet":
            inbox.pending_quiet += 1
        else:
            if not inbox.pending:  # what waits together costs one wake
                inbox.wakes = wakes.after_wake(inbox.wakes, self.now_seconds)
            inbox.pending += 1
        self.tx.changed.update((topics.mail(inbox.host), topics.session(recipient)))
        return inbox.last_seq

    def remove_waiting(self, recipient: str, priority: Priority, state: State) -> None:
        """Take a delivery that was in this state off the inbox's count of what waits."""
        inbox = self.modify(recipient)
        if state == "held":
            inbox.held -= 1
        elif priority == "quiet":
            inbox.pending_quiet -= 1
        else:
            inbox.pending -= 1

    def add(self, message: NewMessage, deliveries: list[NewDelivery]) -> None:
        """Add a message. Each of its deliveries gets its number, and its envelope for good."""
        m = message
        self._messages.append(
            (
                *(m.id, m.sender, m.subject, m.type, m.priority, m.re, m.thread, m.move, m.room),
                *(m.is_reaction, m.sent_at, m.tail(self.tx)),
            )
        )
        from_person = addresses.outranks_agents(m.sender) and not m.is_reaction
        for delivery in deliveries:
            for_person = addresses.is_person(delivery.recipient) and (not m.room or delivery.signal == "user_request")
            self.add_delivery(m.id, delivery, from_person, m.alert or for_person, m.expires_at)
        self.tx.changed.add(topics.LOG)
        if m.room:
            self.tx.changed.add(topics.room(m.room))
            self._posts += [] if addresses.is_guest(m.sender) else [m.id]
        if m.expires_at:
            self.tx.changed.add(topics.TIMERS)

    def add_delivery(
        self,
        message_id: str,
        delivery: NewDelivery,
        from_person: bool,
        alert: bool,
        expires_at: datetime | None,
        handover: object = None,
    ) -> None:
        """Add one delivery, of a new message or of a task that has waited."""
        recipient, priority, signal, _ = delivery
        shown = None if priority == "normal" else priority
        head = envelope.head(message_id, self.tx.address(recipient), shown, signal, handover)
        self._deliveries.append(
            (message_id, recipient, priority, signal, from_person, alert, expires_at, head, *self._place(delivery))
        )

    async def set_resting(self, session: str, resting: bool) -> None:
        if session in self._locked and self._locked[session].resting != resting:
            self._locked[session].resting = resting
            await self.tx.db.execute("UPDATE inboxes SET resting = $2 WHERE session = $1", session, resting)
            self.tx.changed.add(topics.JOBS)

    def _place(self, delivery: NewDelivery) -> tuple[int | None, State, datetime | None, str | None]:
        """Count a new delivery in its inbox, and return its number, state, time of settling and reason."""
        if not self.is_open(delivery.recipient):  # the answer to a task: it can still be read
            return None, "expired", self.now, RECIPIENT_HAD_ENDED
        if self._locked[delivery.recipient].is_token:
            return None, "expired", self.now, "its recipient is a token, which reads nothing"
        if delivery.held:
            self.tx.changed.update((topics.TIMERS, topics.ATTENTION_CAUSES))  # which tell a person of it
            self.modify(delivery.recipient).held += 1
            return None, "held", None, delivery.held
        return self.next_seq(delivery.recipient, delivery.priority), "accepted", None, None

    def coordinator_message(self, kind: str, text: str, data: dict[str, Any], *, quiet: bool) -> NewMessage:
        name = addresses.COORDINATOR
        return NewMessage(
            id=ids.mint(),
            sender=name,
            sent_at=self.now,
            subject=envelope.subject_of(text),
            priority="quiet" if quiet else "normal",
            type=kind,
            fields={"fromAddress": f"{name}@{self.tx.namespace}", "fromKind": "script", "body": text, "data": data},
        )

    def add_notice(
        self,
        to: str,
        about: str,
        text: str,
        *,
        messages: Iterable[str] = (),
        quiet: bool = False,
        urgent: bool = False,
        alert: bool = False,
        data: dict[str, Any] | None = None,
    ) -> str | None:
        """Add a message from the coordinator, and return its ID. It has no inbox, so no notice causes another."""
        if not self.has_reader(to) or addresses.is_guest(to):
            return None
        data = {"notice": about, **({"ids": list(messages)} if messages else {}), **(data or {})}
        message = self.coordinator_message("notice", text, data, quiet=quiet)
        message.alert, message.priority = alert, "now" if urgent else message.priority
        self.add(message, [NewDelivery(to, message.priority)])
        return message.id

    async def warn_of_links(self, session: str, room: str | None = None) -> None:
        """Tell an agent that has come into this room, or into several, if a relay can read them."""
        for text in await linked_rooms.warnings_for(self.tx, session, room):
            self.add_notice(session, "room_link", text, quiet=True)

    async def flush(self) -> None:
        """Write all that has been added or modified since the last flush."""
        db = self.tx.db
        if self._messages:
            review_at = self.now + timedelta(seconds=self.tx.policy.retention_seconds)
            await db.execute(_INSERT_MESSAGES, LOG_LOCK, review_at, self._messages)
        if self._deliveries:
            await db.execute(_INSERT_DELIVERIES, self._deliveries)
        if self._posts:
            await linked_rooms.queue_for_relays(self.tx, self._posts)
        if self._modified:
            await db.execute(_UPDATE_INBOXES, *columns([self._row(inbox) for inbox in self._modified.values()], 7))
        self._messages, self._deliveries, self._posts, self._modified = [], [], [], {}

    def _row(self, inbox: Inbox) -> tuple[object, ...]:
        recent = self.now_seconds - MINUTE
        windows = {sender: window for sender, window in inbox.windows.items() if window[0] > recent}
        return inbox.session, inbox.last_seq, inbox.pending, inbox.pending_quiet, inbox.held, windows, inbox.wakes
