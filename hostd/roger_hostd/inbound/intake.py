"""Reads the coordinator's stream. It commits each delivery, then notifies its session, then has a receipt sent."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.models.link import Directive, Event, Incoming
from roger_contract.models.local import Notification
from roger_contract.states import Priority
from roger_hostd.inbound.known_claims import KnownClaims
from roger_hostd.inbound.reporter import Reporter
from roger_hostd.link.client import Link
from roger_hostd.sessions import guidance
from roger_hostd.sessions.roster import Roster
from roger_hostd.storage import inbox, note_rows
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Backoff, Clock

log = logging.getLogger(__name__)


@dataclass
class Intake:
    host: str
    store: Store
    link: Link
    roster: Roster
    reporter: Reporter
    known_claims: KnownClaims
    clock: Clock
    on_connect: list[Callable[[], None]]
    on_mail: list[Callable[[list[Incoming]], None]]  # with the deliveries that are newly pending
    on_nudge: Callable[[str, str], None]  # with a session and a message ID
    on_notifications: list[Callable[[], None]]
    on_worker_requests: Callable[[], None]
    # This process cannot know that its SQLite file is the one that sent the receipts. Until it has
    # caught up once, it asks for everything unsettled.
    _replay: bool = True

    async def run(self) -> None:
        """Keep a stream open, and take its events in order."""
        backoff = Backoff("stream")
        while True:
            try:
                async with aclosing(self.link.events(replay=self._replay)) as events:
                    async for event in events:
                        await self._take(event)
                        if event.caught_up:
                            backoff.succeeded()
            except RogerError as error:
                if was_online := self.link.online:
                    self.known_claims.at = self.clock()
                self.link.online, self.link.problem = False, error
                self.link.first_attempt.set()
                if was_online:
                    await self.known_claims.save()
                await asyncio.sleep(backoff.failed(error))

    async def _take(self, event: Event) -> None:
        if event.ticket:
            self.link.ticket = event.ticket
        if event.replay:
            self._replay = True
        if event.namespace:
            await self._connected(event.namespace, event.host)
        has_claims = self.known_claims.apply(event)
        if event.deliveries or event.directives:
            await self._receive(event.deliveries or [], event.directives or [])
        if has_claims:
            await self.known_claims.save()
        for listener in self.on_notifications if event.notifications else ():
            listener()
        if event.worker_requests:
            self.on_worker_requests()
        if event.caught_up:
            self._replay, self.link.online, self.link.problem = False, True, None
            self.link.first_attempt.set()
            self.roster.announce_briefings()

    async def _connected(self, namespace: str, host: str | None) -> None:
        if host != self.host:
            raise RogerError("bad_config", f"The credential is that of the host {host}, but hostId is {self.host}.")
        await self.roster.learn_namespace(namespace)
        self.reporter.start_over()
        for listener in self.on_connect:
            listener()

    async def _receive(self, deliveries: list[Incoming], directives: list[Directive]) -> None:
        fresh, has_outcomes = await self.store.write(_commit, deliveries, directives, self.clock())
        arrived: dict[str, list[tuple[str, Priority]]] = defaultdict(list)
        for delivery in fresh:
            arrived[delivery.session].append((delivery.id, delivery.priority))
        for directive in directives:
            if directive.kind == "nudge" and directive.id:
                arrived[directive.session].append((directive.id, "normal"))
                self.on_nudge(directive.session, directive.id)
            elif directive.kind == "recall" and directive.id and (owed := self.roster.sessions.get(directive.session)):
                guidance.note_recalled(owed.profile, directive.id)
            elif directive.kind == "moved" and (moved := self.roster.sessions.get(directive.session)):
                moved.registered, moved.moved = None, True
        for name, mail in arrived.items():
            if session := self.roster.sessions.get(name):
                session.notify(notification_of(mail))
        for listener in self.on_mail:
            listener(fresh)
        if called := [self.roster.sessions.get(d.session) for d in directives if d.kind == "roll_call"]:
            await self.roster.report_exits(list(filter(None, called)))
        self.reporter.received(deliveries, [directive.number for directive in directives])
        if has_outcomes:
            self.reporter.settled()


def _commit(db: Db, deliveries: list[Incoming], directives: list[Directive], now: float) -> tuple[list[Incoming], bool]:
    added = inbox.add(db, deliveries)
    for directive in directives:
        if directive.kind == "nudge" and directive.id:
            text = f"You were nudged about {ids.short(directive.id)}, which still needs you. Check, then read it."
            note_rows.add(db, directive.session, text, wakes=True)
        elif directive.kind in ("recall", "moved"):
            inbox.withdraw(db, directive, now)
    return added


def notification_of(mail: list[tuple[str, Priority]]) -> Notification:
    """Make one notification for all this mail, with the most urgent of its priorities."""
    priorities = {priority for _, priority in mail}
    priority: Priority = "now" if "now" in priorities else "quiet" if priorities == {"quiet"} else "normal"
    return Notification(priority=priority, ids=[message_id for message_id, _ in mail])
