"""Runs an operation's handler: in one transaction, or in one after each relevant commit if the request blocks."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from roger_contract import ids, wait_seconds
from roger_contract.errors import RogerError
from roger_coordinator.db.database import Database, Origin, Tx
from roger_coordinator.db.shielding import shield
from roger_coordinator.db.wakeups import Wakeups

R = TypeVar("R")


@dataclass
class Blocked(Generic[R]):
    """What a handler returns to be run again after a commit on one of these topics, if the request will wait."""

    topics: list[str]
    otherwise: R | RogerError  # the answer when the time is up
    clean_up: Callable[[Tx], Awaitable[None]] | None = None
    pause: float = 0  # seconds in which more commits gather, if the handler is costly
    again_in: float = math.inf  # seconds after which its answer may change with no commit


Handler = Callable[[Tx, Any], Awaitable[R | Blocked[R]]]


async def perform(database: Database, wakeups: Wakeups, handler: Handler[R], origin: Origin, request: Any) -> R:
    """Run a handler until it has an answer, or the time that the request allows is up. No connection waits with it."""
    clock, seconds = asyncio.get_running_loop().time, wait_seconds.of_request(request)
    deadline = clock() + seconds
    if seconds:
        origin = replace(origin, call=ids.mint())

    async def attempt() -> R | Blocked[R]:
        return await database.transact(lambda tx: handler(tx, request), origin)

    def still_blocked(answer: R | Blocked[R]) -> Blocked[R] | None:
        return answer if isinstance(answer, Blocked) and answer.topics and clock() < deadline else None

    answer = await attempt()
    if isinstance(first := answer, Blocked) and first.topics and seconds:
        try:
            while blocked := still_blocked(answer):  # its topics may change, as when its session is cleared
                with wakeups.watch(*blocked.topics) as watch:
                    while (blocked := still_blocked(answer := await attempt())) and watch.wanted >= {*blocked.topics}:
                        if watch.broken:
                            raise RogerError("unavailable", "The coordinator is restarting. Try again.")
                        await watch.next(min(deadline - clock(), blocked.again_in))
                        await asyncio.sleep(blocked.pause)
        finally:
            if first.clean_up:
                with suppress(RogerError):
                    await shield(database.transact(first.clean_up, origin))
    if not isinstance(answer, Blocked):
        return answer
    if isinstance(answer.otherwise, RogerError):
        raise answer.otherwise
    return answer.otherwise
