"""Carries a group's events into its room.

It works in rounds. Each subscribes afresh, since a subscription can die in silence, hands in what the relay has stored
since the last, and then what comes live. The coordinator knows repeats, and keeps the place from which to go on.
"""

import logging
import time
from collections.abc import Iterable
from statistics import median_low

from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models.nostr import refusal_reason
from roger_wilco.nostr import introductions, relay, translation
from roger_wilco.nostr.events import Event
from roger_wilco.nostr.link import Link
from roger_wilco.nostr.refusals import Refusals
from roger_wilco.nostr.relay import Filter, Relay

log = logging.getLogger(__name__)

_ROUND_SECONDS = 60
_PAGE = 500
_END_OF_TIME = 2**32 - 1  # the latest date that every relay can compare


class Reader:
    def __init__(self, link: Link) -> None:
        self._link, self._refusals = link, Refusals()
        self._deferred: set[str] = set()  # authors who are over a rate limit. Their events wait on the relay

    async def run(self) -> None:
        """Read until the invitation changes, which calls for a new request to join."""
        group = self._link.group
        async with relay.connected(group.relay, group.signer(group.coordinator)) as connection:
            await introductions.introduce(connection, group, group.coordinator)
            while self._link.group.invite == group.invite:
                await self._round(connection)

    async def _round(self, connection: Relay) -> None:
        link, began = self._link, time.time()
        link.must_reread.clear()
        self._deferred.clear()
        group, since = link.group, await link.report()
        # An empty list would match everybody. With no guest, this only shows whether the group can be read.
        wanted = {"kinds": translation.KINDS, "#h": [group.id], "authors": group.guest_keys or [connection.signer.key]}
        live = await connection.watch(wanted)
        stored = await _stored(connection, wanted, since)
        self._refusals.forget_all_but(stored)
        await self._hand_in(stored, is_live=False)
        await link.recovered("reading", read_until=None if self._deferred else int(began))
        await self._refusals.tell(connection, link.group)
        deadline = time.monotonic() + _ROUND_SECONDS
        while events := await link.unless_rereading(connection.next_events(live), deadline - time.monotonic()):
            await self._hand_in(events, is_live=True)
            await self._refusals.tell(connection, link.group)
        await connection.unsubscribe(live)

    async def _hand_in(self, events: Iterable[Event], *, is_live: bool) -> None:
        group = self._link.group
        for event in _in_order([e for e in events if e.kind in translation.KINDS and [group.id] in _groups(e)]):
            if event.pubkey in group.guest_keys and event.pubkey not in self._deferred:
                await self._hand_in_one(event, is_live)

    async def _hand_in_one(self, event: Event, is_live: bool) -> None:
        for incoming in translation.incoming(self._link.group, event):
            incoming.is_live = is_live
            try:
                arrival = await self._link.client.call(op.NOSTR_RECEIVE, incoming)
            except RogerError as error:
                if error.code == "rate_limited":
                    self._deferred.add(event.pubkey)
                elif error.code in ("validation_failed", "oversized_content"):
                    self._refusals.note_refused(event, refusal_reason(error.code))
                else:
                    raise
                log.warning("the event %s did not reach %s: %s", event.id, self._link.group.room, error.code)
                return
            if arrival.outcome == "accepted":
                self._refusals.note_accepted(event)
            elif arrival.outcome == "refused":
                self._refusals.note_refused(event, arrival.reason or "the room refused it")
            if arrival.reason:
                log.info("the event %s did not reach %s: %s", event.id, self._link.group.room, arrival.reason)


async def _stored(connection: Relay, wanted: Filter, start: int) -> list[Event]:
    """Fetch all stored events from a time on.

    A relay gives no more than it likes, does not say how many that is, and may not give the newest: nostr-sdk's does
    not. So whenever a page is as long as any so far, its span of time is split, and each part asked for.
    """
    found: dict[str, Event] = {}
    spans, longest = [(start, _END_OF_TIME)], 1
    while spans:
        since, until = spans.pop()
        page = await connection.query(wanted | {"since": since, "until": until, "limit": _PAGE})
        page = [event for event in page if since <= event.created_at <= until]
        found |= {event.id: event for event in page}
        if len(page) >= longest and since < until:
            longest, middle = len(page), median_low(event.created_at for event in page)
            parts = [(since, middle - 1), (middle, middle), (middle + 1, until)]
            spans += [(first, last) for first, last in parts if first <= last]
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
