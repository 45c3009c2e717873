"""Keeps open boards up to date. All of a replica's boards share their readings, and each is sent what changed."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_coordinator.db import topics
from roger_coordinator.db.database import Database, Origin
from roger_coordinator.db.shielding import shield
from roger_coordinator.db.wakeups import Wakeups
from roger_coordinator.sessions import presence
from roger_coordinator.trust import sign_ins
from roger_coordinator.trust.sign_ins import SignIn
from roger_coordinator.web import overview, personal
from roger_coordinator.web.overview import Overview

T = TypeVar("T")

# A busy fleet commits without a pause. Resting in proportion keeps a reading to a tenth of one connection's time.
_REST_FACTOR = 9
_SHORTEST_REST, _LONGEST_REST = 0.4, 5.0
_RECEIPT_SECONDS = 1.0  # a receipt follows its message closely, and announces nothing


class SharedReading(Generic[T]):
    """Runs one read for all who ask at about the same time, and rests in between."""

    def __init__(self, read: Callable[[], Awaitable[T]]) -> None:
        self._read, self._turn = read, asyncio.Lock()
        self._latest: T | None = None
        self._begun_at = self._rested_at = -math.inf

    async def since(self, asked_at: float) -> T:
        """Return what was read after this time, and so holds every commit that had been announced by then."""
        async with self._turn:
            if self._latest is None or self._begun_at < asked_at:
                await asyncio.sleep(max(self._rested_at - time.monotonic(), 0))
                begun_at = time.monotonic()
                # When a page goes away, sse-starlette cancels every await, and would cancel the rollback too.
                self._latest = await shield(self._read())
                self._begun_at, now = begun_at, time.monotonic()
                self._rested_at = now + min(max(_REST_FACTOR * (now - begun_at), _SHORTEST_REST), _LONGEST_REST)
            return self._latest


class Feed:
    def __init__(self, database: Database, wakeups: Wakeups) -> None:
        self._database, self._wakeups = database, wakeups
        self._overview = SharedReading(lambda: database.transact(overview.read))
        self._personal: WeakValueDictionary[Origin, SharedReading[dict[str, Any]]] = WeakValueDictionary()

    async def events(self, sign_in: SignIn, *, hidden: bool) -> AsyncIterator[dict[str, Any]]:
        """Yield the board's changes until any trouble. The page then reconnects, and starts from a whole overview.

        A hidden page only keeps the count in its title. It is sent the person's own lists, and makes nobody live.
        """
        shown: Overview | None = None
        shown_own: dict[str, Any] | None = None
        changed = False
        with self._wakeups.watch(topics.ANY) as watch:
            while not watch.broken:
                asked_at = time.monotonic()
                try:
                    me = await sign_ins.authenticate(self._database, sign_in)
                    reading = self._personal_reading(me)
                    if not hidden:
                        await shield(self._database.transact(presence.mark_at_board, me))
                    current = None if hidden else await self._overview.since(asked_at)
                    own = await reading.since(asked_at)
                except RogerError:
                    return
                opening = {"namespace": self._database.namespace, "me": me.session} if shown_own is None else {}
                for part in _in_parts(opening | _changes(shown, current) | {"own": _differing(shown_own or {}, own)}):
                    yield part
                    await asyncio.sleep(0)  # a write to a socket with room lets nothing else run
                shown, shown_own = current, own
                # Presence lapses by time alone, so silence too ends in a reading, which is also the ping.
                changed = bool(await watch.next(_RECEIPT_SECONDS if changed else limits.PING_SECONDS))

    def _personal_reading(self, me: Origin) -> SharedReading[dict[str, Any]]:
        """Return the reading that a person's boards share. It lasts as long as one of them holds it."""
        return self._personal.setdefault(me, SharedReading(partial(self._database.transact, personal.read, me)))


def _changes(shown: Overview | None, current: Overview | None) -> dict[str, Any]:
    if current is None:
        return {}
    sessions, lists = (shown.sessions, shown.lists) if shown else ({}, {})
    return {
        "now": current.now,
        "sessions": [row for session, row in current.sessions.items() if sessions.get(session) != row],
        "ended": [session for session in sessions if session not in current.sessions],
        "lists": _differing(lists, current.lists),
    }


def _in_parts(change: dict[str, Any]) -> list[dict[str, Any]]:
    """Split a change so that no event has more than a page of sessions. All but the last say that `more` follows."""
    sessions, size = change.get("sessions", []), limits.PAGE_ITEMS
    if len(sessions) <= size:
        return [change]
    *pages, last = (sessions[start : start + size] for start in range(0, len(sessions), size))
    return [*({"sessions": page, "more": True} for page in pages), change | {"sessions": last}]


def _differing(shown: dict[str, Any], current: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in current.items() if shown.get(name) != value}
