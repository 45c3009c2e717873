"""Watches what needs people, and announces each change, also one that only time has brought."""

import asyncio
import logging
import time
from functools import partial
from typing import NamedTuple

import asyncpg

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_coordinator.attention import causes, channels
from roger_coordinator.db import topics
from roger_coordinator.db.database import Database, Tx
from roger_coordinator.db.wakeups import Wakeups

log = logging.getLogger(__name__)

_RETRY_SECONDS = 2
# In a busy fleet, causes change without a pause. Resting in proportion keeps this to a twentieth of one connection.
_REST_FACTOR = 19
_LONGEST_REST = 2.0  # a reading that was slow for want of CPU must not delay the next for long
# No owner that is in reach can count as gone any sooner, so a reading skips all their tasks.
_LOOK_AHEAD_SECONDS = limits.GONE_SECONDS

Digests = dict[tuple[str, ...], object]  # by user, kind and the sessions concerned


class _Reading(NamedTuple):
    digests: Digests
    next_due: float  # seconds until one more cause may count


async def watch(database: Database, wakeups: Wakeups) -> None:
    """Read the lists after each commit that may have changed them. Every replica does, so none is relied on."""
    known: Digests = {}
    with wakeups.watch(topics.ATTENTION_CAUSES) as hints:
        while True:
            begun_at = time.monotonic()
            try:
                known, next_due = await database.transact(partial(_announce_changes, known=known))
            except (RogerError, asyncpg.PostgresError) as error:
                log.debug("the list of what needs people is delayed: %s", type(error).__name__)
                next_due = _RETRY_SECONDS
            rest = min(_REST_FACTOR * (time.monotonic() - begun_at), _LONGEST_REST)
            await asyncio.sleep(rest)
            await hints.next(max(next_due - rest, 0))


async def _announce_changes(tx: Tx, known: Digests) -> _Reading:
    found = await causes.digests(tx, _LOOK_AHEAD_SECONDS)
    digests: Digests = {
        (row["user_name"], row["kind"], *row["parties"]): row["digest"] for row in found if row["digest"] is not None
    }
    if digests != known:
        tx.changed.add(topics.ATTENTION)
    if changed := digests.items() - known.items():
        await channels.hint(tx, {group[0] for group, _ in changed})
    return _Reading(digests, min([_LOOK_AHEAD_SECONDS, *(row["next_due"] for row in found if row["next_due"])]))
