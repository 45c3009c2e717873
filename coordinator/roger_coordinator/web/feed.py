"""Keeps open boards up to date. All of a replica's boards share one reading, and each is sent what changed."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from typing import Any

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_coordinator.db import topics
from roger_coordinator.db.database import Database
from roger_coordinator.db.wakeups import Wakeups
from roger_coordinator.trust import sign_ins
from roger_coordinator.trust.sign_ins import SignIn
from roger_coordinator.web import overview
from roger_coordinator.web.overview import Overview

# A busy fleet commits without a pause. Resting in proportion keeps boards to a tenth of one connection's time.
_REST_FACTOR = 9
_SHORTEST_REST, _LONGEST_REST = 0.4, 5.0
_RECEIPT_SECONDS = 1.0  # a receipt follows its message closely, and announces nothing


class Feed:
    def __init__(self, database: Database, wakeups: Wakeups) -> None:
        self._database, self._wakeups = database, wakeups
        self._turn = asyncio.Lock()
        self._latest: Overview | None = None
        self._begun_at = self._rested_at = -math.inf

    async def events(self, sign_in: SignIn) -> AsyncIterator[dict[str, Any]]:
        """Yield the board's changes until any trouble. The page then reconnects, and starts from a whole overview."""
        shown, changed = None, False
        with self._wakeups.watch(topics.ANY) as watch:
            while not watch.broken:
                try:
                    current = await self._fresh()
                    me = await sign_ins.authenticate(self._database, sign_in)
                except RogerError:
                    return
                opening = {} if shown else {"namespace": self._database.namespace, "me": me.session}
                yield opening | _changes(shown, current)
                shown = current
                # Presence lapses by time alone, so silence too ends in a reading, which is also the ping.
                changed = bool(await watch.next(_RECEIPT_SECONDS if changed else limits.PING_SECONDS))

    async def _fresh(self) -> Overview:
        """Return an overview that was read after this call began, and so holds every commit that was announced."""
        asked_at = time.monotonic()
        async with self._turn:
            if self._latest is None or self._begun_at < asked_at:
                await asyncio.sleep(max(self._rested_at - time.monotonic(), 0))
                begun_at = time.monotonic()
                # When a page goes away, sse-starlette cancels every await, and would cancel the rollback too.
                self._latest = await asyncio.shield(self._database.transact(overview.read))
                self._begun_at, now = begun_at, time.monotonic()
                self._rested_at = now + min(max(_REST_FACTOR * (now - begun_at), _SHORTEST_REST), _LONGEST_REST)
            return self._latest


def _changes(shown: Overview | None, current: Overview) -> dict[str, Any]:
    sessions, lists = (shown.sessions, shown.lists) if shown else ({}, {})
    return {
        "now": current.now,
        "sessions": [row for session, row in current.sessions.items() if sessions.get(session) != row],
        "ended": [session for session in sessions if session not in current.sessions],
        "lists": {name: items for name, items in current.lists.items() if lists.get(name) != items},
    }
