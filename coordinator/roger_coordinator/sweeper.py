"""Everything that happens because time has passed. Any number of replicas may sweep at once."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_coordinator import claims, retention, stalls, topics
from roger_coordinator.database import Database, Tx
from roger_coordinator.guards import oversight
from roger_coordinator.wakeups import Wakeups

log = logging.getLogger(__name__)

Step = Callable[[Tx], Awaitable[int]]

# Somebody chose the moment for these.
_PUNCTUAL: list[Step] = [retention.expire_messages, claims.lapse, stalls.tell_overdue, oversight.lift_due]
_ROUTINE: list[Step] = [
    stalls.tell_stalled,
    retention.expire_sessions,
    retention.drop_messages,
    retention.forget_sends,
    retention.drop_mentions,
    oversight.forget,
]
_NEXT_DUE = """
    SELECT extract(epoch FROM least(
        (SELECT min(expires_at) FROM deliveries WHERE settled_at IS NULL AND expires_at IS NOT NULL),
        (SELECT min(expires_at) FROM claim_states),
        (SELECT min(due_at) FROM guard_states),
        (SELECT min(deadline) FROM open_tasks WHERE NOT deadline_told)
    ) - clock())::float8
"""


async def sweep(database: Database, steps: list[Step] | None = None) -> None:
    """Run each step until it finds nothing more."""
    for step in steps or _PUNCTUAL + _ROUTINE:
        while await database.transact(step):
            pass


async def keep_time(database: Database, wakeups: Wakeups) -> None:
    with wakeups.watch(topics.TIMERS) as watch:
        while True:
            pause: float = limits.HEARTBEAT_SECONDS
            try:
                async with database.connection() as db:
                    due = await db.fetchval(_NEXT_DUE)
                if due is not None and due <= 0:
                    await sweep(database, _PUNCTUAL)
                    continue
                pause = min(pause, due or pause)
            except RogerError as error:
                log.warning("timers are delayed: %s", error.message)
            await watch.next(pause)


async def keep_house(database: Database) -> None:
    while True:
        try:
            async with database.connection() as db:
                await db.execute("UPDATE coordinator SET uptime = uptime(), ticked_at = clock()")
            await sweep(database, _ROUTINE)
        except RogerError as error:
            log.warning("clean-up is delayed: %s", error.message)
        await asyncio.sleep(limits.HEARTBEAT_SECONDS)
