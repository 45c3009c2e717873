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

Entries = dict[tuple[str, str], object]  # for each user and key, the details that its wording depends on


class _Reading(NamedTuple):
    entries: Entries
    next_due: float  # seconds until one more may count


async def watch(database: Database, wakeups: Wakeups) -> None:
    """Read the lists after each commit that may have changed them. Every replica does, so none is relied on."""
    known: Entries = {}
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


async def _announce_changes(tx: Tx, known: Entries) -> _Reading:
    found = await causes.undismissed(tx, due_within=_LOOK_AHEAD_SECONDS)
    entries: Entries = {(row["user_name"], row["key"]): row["details"] for row in found if row["due_in"] <= 0}
    if entries != known:
        tx.changed.add(topics.ATTENTION)
    if new := entries.keys() - known.keys():
        await channels.hint(tx, {user for user, _ in new})
    next_due = min([_LOOK_AHEAD_SECONDS, *(row["due_in"] for row in found if row["due_in"] > 0)])
    return _Reading(entries, next_due)
