"""Carries a group's events into its room.

It works in rounds. Each subscribes afresh, since a subscription can die in silence, hands in what the relay has stored
since the last, and then what comes live. The coordinator knows repeats, and keeps the place from which to go on.
"""

import logging
import time
from collections.abc import Iterable

from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_wilco.nostr import introductions, relay, translation
from roger_wilco.nostr.events import Event
from roger_wilco.nostr.link import Link
from roger_wilco.nostr.relay import Filter, Relay

log = logging.getLogger(__name__)

_ROUND_SECONDS = 60
_PAGE = 500


class Reader:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._deferred: set[str] = set()  # authors who are over a rate limit. Their events wait on the relay

    async def run(self) -> None:
        group = self._link.group
        async with relay.connected(group.relay, group.signer(group.coordinator)) as connection:
            await introductions.introduce(connection, group, group.coordinator)
            while True:
                await self._round(connection)

    async def _round(self, connection: Relay) -> None:
        link, began = self._link, time.time()
        link.guests_changed.clear()
        self._deferred.clear()
        group, since = link.group, await link.report()
        # An empty list would match everybody. With no guest, this only shows whether the group can be read.
        wanted = {"kinds": translation.KINDS, "#h": [group.id], "authors": group.guest_keys or [connection.signer.key]}
        live = await connection.subscribe(wanted | {"limit": 0})
        await self._hand_in(await _stored(connection, wanted, since))
        await link.recovered("reading", read_until=None if self._deferred else int(began))
        deadline = time.monotonic() + _ROUND_SECONDS
        while events := await link.unless_guests_change(connection.next_events(live), deadline - time.monotonic()):
            await self._hand_in(events)
        await connection.unsubscribe(live)

    async def _hand_in(self, events: Iterable[Event]) -> None:
        group = self._link.group
        for event in _in_order([e for e in events if e.kind in translation.KINDS and [group.id] in _groups(e)]):
            if event.pubkey in group.guest_keys and event.pubkey not in self._deferred:
                await self._hand_in_one(event)

    async def _hand_in_one(self, event: Event) -> None:
        for incoming in translation.incoming(self._link.group, event):
            try:
                arrival = await self._link.client.call(op.NOSTR_RECEIVE, incoming)
            except RogerError as error:
                if error.code == "rate_limited":
                    self._deferred.add(event.pubkey)
                elif error.code not in ("validation_failed", "oversized_content"):
                    raise
                log.warning("the event %s did not reach %s: %s", event.id, self._link.group.room, error.code)
                return
            if arrival.outcome == "ignored":
                log.info("the event %s did not reach %s: %s", event.id, self._link.group.room, arrival.reason)


async def _stored(connection: Relay, wanted: Filter, since: int) -> list[Event]:
    """Fetch all stored events from a time on. A relay gives the newest first, and no more than it likes."""
    found: dict[str, Event] = {}
    bounds = {"since": since}
    while (until := bounds.get("until", 2**40)) >= since:
        page = await connection.query(wanted | bounds | {"limit": _PAGE})
        if not (page := [event for event in page if since <= event.created_at <= until]):
            break
        oldest = min(event.created_at for event in page)
        # A page can end within a second, so that second is asked for again, until it brings nothing new.
        bounds["until"] = oldest if any(event.id not in found for event in page) else oldest - 1
        found |= {event.id: event for event in page}
    return list(found.values())


def _groups(event: Event) -> list[list[str]]:
    return [tag[:1] for tag in event.tagged("h")]


def _in_order(events: list[Event]) -> list[Event]:
    """Sort events by date, but each after those that it refers to, whose authors' clocks may be ahead."""
    waiting = {event.id: event for event in sorted(events, key=lambda event: event.created_at)}
    ordered: list[Event] = []
    for first in list(waiting):
        path = [waiting.pop(first)] if first in waiting else []
        while path:
            referred = (tag[0] for name in "eq" for tag in path[-1].tagged(name))
            if earlier := next((name for name in referred if name in waiting), None):
                path.append(waiting.pop(earlier))
            else:
                ordered.append(path.pop())
    return ordered
