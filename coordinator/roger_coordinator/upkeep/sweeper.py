"""Runs the timers and the periodic clean-up. Any number of replicas may do so at once."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

import asyncpg

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_coordinator.attention import channels, dismissing
from roger_coordinator.db import topics
from roger_coordinator.db.database import Database, Tx
from roger_coordinator.db.wakeups import Wakeups
from roger_coordinator.directory import former_names
from roger_coordinator.guards import oversight
from roger_coordinator.queues import dispatch
from roger_coordinator.sessions import lapses
from roger_coordinator.upkeep import attachment_retention, held_mail, indexing, lost_jobs, reminders, retention, stalls
from roger_coordinator.work import claim_changes, claims, loans
from roger_coordinator.workers import requests

log = logging.getLogger(__name__)

T = TypeVar("T")
Step = Callable[[Tx], Awaitable[int]]

_RETRY_SECONDS = 2

# These run at the moment that they are due. The clean-up's steps can wait for its next round.
_TIMERS: list[Step] = [
    retention.expire_messages,
    claims.lapse,
    lapses.tell_of_claims,
    loans.take_back_due,
    stalls.tell_overdue,
    held_mail.tell_people,
    oversight.lift_due,
    reminders.remind,
    lost_jobs.take_back,
    lost_jobs.expire,
]
_CLEANUP: list[Step] = [
    reminders.remind,  # an idle owner gets that before it counts as stalled
    lost_jobs.take_back,
    stalls.tell_stalled,
    lapses.tell_of_claims,
    held_mail.expire,
    retention.expire_sessions,
    retention.drop_sessions,
    lapses.drop_old,
    former_names.drop_old,
    retention.drop_messages,
    attachment_retention.remove_attachments,
    attachment_retention.drop_files,
    retention.forget_sends,
    retention.drop_mentions,
    retention.drop_claim_events,
    claim_changes.drop_old,
    oversight.forget,
    requests.drop_old,
    dismissing.forget,
    channels.forget,
]
_INDEXING: list[Step] = [indexing.prune, indexing.extend]
_TICK = """
    UPDATE coordinator SET uptime = uptime(), ticked_at = clock(), run = run(),
                           restored_at = CASE run WHEN 'restored' THEN clock() ELSE restored_at END,
                           run_up = CASE WHEN run IN ('', run()) THEN run_up ELSE uptime() END
"""
_NEXT_DUE = f"""
    SELECT least($1, extract(epoch FROM least(
        (SELECT min(expires_at) FROM deliveries WHERE settled_at IS NULL AND expires_at IS NOT NULL),
        {claims.NEXT_DUE},
        (SELECT clock() WHERE EXISTS ({loans.DUE})),
        (SELECT min(due_at) FROM guard_states),
        {lost_jobs.NEXT_DUE},
        (SELECT min(deadline) FROM open_tasks WHERE NOT deadline_told),
        (SELECT min(deadline) FROM tasks WHERE state = 'waiting' AND NOT deadline_told)
    ) - clock())::float8)
"""


async def run_timers(database: Database, wakeups: Wakeups) -> None:
    """Sleep until the next expiry or deadline, or a commit that sets an earlier one, and do what is due."""
    with wakeups.watch(topics.TIMERS) as watch:
        while True:
            due = await _attempt(database, _next_due)
            if due is not None and due <= 0:
                due = 0 if await sweep(database, _TIMERS) else None
            await watch.next(_RETRY_SECONDS if due is None else due)


async def run_dispatch(database: Database, wakeups: Wakeups) -> None:
    """Run a round of dispatch after each commit that may let a waiting task go on."""
    with wakeups.watch(topics.JOBS, topics.JOB_CLAIMS) as watch:
        while True:
            await wakeups.listening.wait()
            has_backlog = await _attempt(database, dispatch.run)
            if has_backlog is False:
                while topics.JOBS not in await watch.next():
                    pass
            else:  # the wait for hosts after a restore ends with no commit
                await watch.next(limits.HEARTBEAT_SECONDS if has_backlog else _RETRY_SECONDS)


async def run_cleanup(database: Database) -> None:
    while True:
        await sweep(database, [_tick, *_CLEANUP])
        await asyncio.sleep(limits.HEARTBEAT_SECONDS)


async def run_indexing(database: Database, wakeups: Wakeups) -> None:
    """Keep the search index up to date. Catching up can take minutes, and must not hold up the clean-up."""
    seen = None  # the newest message at the last round. With no mail since, there is nothing to add
    with wakeups.watch(topics.INDEX) as watch:
        while True:
            newest = await _attempt(database, indexing.newest_position)
            went_well = await sweep(database, [indexing.prune] if newest == seen else _INDEXING)
            seen = newest if went_well else None
            await watch.next(limits.HEARTBEAT_SECONDS)


async def sweep(database: Database, steps: Sequence[Step] = (*_TIMERS, *_CLEANUP, *_INDEXING)) -> bool:
    """Do all that is due. One step that fails does not keep the others from running. Returns whether all went well."""
    went_well = True
    for step in steps:
        while found := await _attempt(database, step):
            pass
        went_well &= found is not None
    return went_well


async def _next_due(tx: Tx) -> float:
    if await held_mail.is_untold(tx):
        return 0
    seconds = float(await tx.db.fetchval(_NEXT_DUE, float(limits.HEARTBEAT_SECONDS)))
    reminder = await reminders.next_due(tx)
    return seconds if reminder is None else min(seconds, reminder)


async def _tick(tx: Tx) -> int:
    await tx.db.execute(_TICK)
    return 0


async def _attempt(database: Database, step: Callable[[Tx], Awaitable[T]]) -> T | None:
    """Run a step, and log its failure instead of raising it. Mail must flow even if clean-up cannot."""
    try:
        return await database.transact(step)
    except (RogerError, asyncpg.PostgresError) as error:
        log.warning(
            "%s is delayed: %s", step.__name__, error if isinstance(error, RogerError) else type(error).__name__
        )
        return None
