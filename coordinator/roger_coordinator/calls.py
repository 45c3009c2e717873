"""Runs an operation's handler: in one transaction, or in as many as it takes if the request may block."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from roger_contract import ids, wait_seconds
from roger_contract.errors import RogerError
from roger_coordinator.database import Database, Origin, Tx
from roger_coordinator.wakeups import Wakeups

R = TypeVar("R")


@dataclass
class Later(Generic[R]):
    """A handler's answer when it would like to be run again, after a commit on one of these topics."""

    topics: list[str]
    otherwise: R | RogerError
    clean_up: Callable[[Tx], Awaitable[None]] | None = None
    pause: float = 0  # seconds in which more commits gather, if the handler is costly


Handler = Callable[[Tx, Any], Awaitable[R | Later[R]]]


async def perform(database: Database, wakeups: Wakeups, handler: Handler[R], origin: Origin, request: Any) -> R:
    clock = asyncio.get_running_loop().time
    deadline = clock() + wait_seconds.of_request(request)
    if wait_seconds.of_request(request):
        origin = replace(origin, call=ids.mint())

    async def attempt() -> "R | Later[R]":
        return await database.transact(lambda tx: handler(tx, request), origin)

    answer = await attempt()
    if origin.call:
        origin = replace(origin, unchecked=None)  # a request that blocks outlasts a rotation
    if isinstance(first := answer, Later) and first.topics and origin.call:
        try:
            with wakeups.watch(*first.topics) as watch:
                while isinstance(answer := await attempt(), Later) and answer.topics and clock() < deadline:
                    if watch.broken:
                        raise RogerError("unavailable", "The coordinator is restarting. Try again.")
                    await watch.next(deadline - clock())
                    await asyncio.sleep(answer.pause)
        finally:
            if first.clean_up:
                with suppress(RogerError):
                    await asyncio.shield(database.transact(first.clean_up, origin))
    if not isinstance(answer, Later):
        return answer
    if isinstance(answer.otherwise, RogerError):
        raise answer.otherwise
    return answer.otherwise
