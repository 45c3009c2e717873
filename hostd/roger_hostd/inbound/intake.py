"""The stream's receiving end: commit to SQLite, then wake the session, then send the receipt."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.models.claims import Claim
from roger_contract.models.link import NEW_DAEMON, Event, Incoming
from roger_contract.models.local import Notification
from roger_contract.states import Priority
from roger_hostd.inbound.reporter import Reporter
from roger_hostd.link.client import Link
from roger_hostd.sessions.roster import Roster
from roger_hostd.storage import inbox
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Backoff, Clock

log = logging.getLogger(__name__)

_FEW = 4
_URGENCY: list[Priority] = ["now", "normal", "quiet"]


@dataclass
class Intake:
    host: str
    store: Store
    link: Link
    roster: Roster
    reporter: Reporter
    clock: Clock
    on_connect: list[Callable[[], None]] = field(default_factory=list)
    on_mail: list[Callable[[list[Incoming]], None]] = field(default_factory=list)
    on_nudge: list[Callable[[str, str], None]] = field(default_factory=list)  # with a session and a message ID
    claims: list[Claim] = field(default_factory=list)  # the active path claims, while the link is online
    # This process cannot know that its SQLite file is the one that sent the receipts. Until it has
    # caught up once, it asks for everything unsettled.
    _replay: bool = True

    def __post_init__(self) -> None:
        self.link.present(NEW_DAEMON)

    async def run(self) -> None:
        backoff = Backoff("stream")
        while True:
            try:
                async with aclosing(self.link.events(replay=self._replay)) as events:
                    async for event in events:
                        await self._take(event)
                        if event.caught_up:
                            backoff.succeeded()
                        await asyncio.sleep(0)  # the next may be here already, and a brief write gives nobody a turn
            except RogerError as error:
                self.link.online, self.link.problem = False, error
                self.link.first_attempt.set()
                await asyncio.sleep(backoff.failed(error))

    async def _take(self, event: Event) -> None:
        if event.ticket:
            self.link.present(event.ticket)
        if event.replay:
            self._replay = True
        if event.namespace:
            await self._greet(event.namespace, event.host)
        if event.claims is not None:
            self.claims = event.claims
        if event.deliveries or event.directives:
            is_brief = not event.directives and len(event.deliveries or ()) <= _FEW
            fresh, missed = await (self.store.write_briefly if is_brief else self.store.write)(
                _commit, event, self.clock()
            )
            self._announce(event, fresh)
            self.reporter.received(event.deliveries or [], [d.number for d in event.directives or []])
            if missed:
                self.reporter.settled()
        if event.caught_up:
            self._replay, self.link.online, self.link.problem = False, True, None
            self.link.first_attempt.set()

    async def _greet(self, namespace: str, host: str | None) -> None:
        if host != self.host:
            raise RogerError("bad_config", f"The credential is that of the host {host}, but hostId is {self.host}.")
        await self.roster.learn_namespace(namespace)
        self.reporter.start_over()
        for callback in self.on_connect:
            callback()

    def _announce(self, event: Event, fresh: list[Incoming]) -> None:
        arrived: dict[str, Notification] = {}
        for delivery in fresh:
            _note(arrived, delivery.session, delivery.priority, delivery.id)
        for directive in event.directives or []:
            if directive.kind == "nudge" and directive.id:
                _note(arrived, directive.session, "normal", directive.id)
                for nudged in self.on_nudge:
                    nudged(directive.session, directive.id)
            elif directive.kind == "moved" and (moved := self.roster.sessions.get(directive.session)):
                moved.registered, moved.moved = None, True
        for name, notification in arrived.items():
            if session := self.roster.sessions.get(name):
                session.notify(notification)
        for callback in self.on_mail:
            callback(fresh)


def _note(arrived: dict[str, Notification], session: str, priority: Priority, message_id: str) -> None:
    """A notification has the most urgent priority of its mail. One that only a newer coordinator knows is normal."""
    priority = priority if priority in _URGENCY else "normal"
    if not (notification := arrived.get(session)):
        arrived[session] = Notification(priority=priority, ids=[message_id])
        return
    notification.ids.append(message_id)
    if priority != notification.priority:
        notification.priority = min(priority, notification.priority, key=_URGENCY.index)


def _commit(db: Db, event: Event, now: float) -> tuple[list[Incoming], bool]:
    added = inbox.add(db, event.deliveries or [])
    for directive in event.directives or []:
        if directive.kind == "nudge" and directive.id:
            text = f"You were nudged about {ids.short(directive.id)}, which still needs you. Check, then read it."
            inbox.add_note(db, directive.session, text, wakes=True)
        elif directive.kind in ("recall", "moved"):  # any other is a newer coordinator's, and is passed over
            inbox.withdraw(db, directive, now)
    return added
