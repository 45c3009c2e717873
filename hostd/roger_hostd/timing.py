"""The clock, and how background loops wait: for work, and after a failure."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable
from contextlib import suppress

from roger_contract import limits
from roger_contract.errors import RogerError

log = logging.getLogger(__name__)

Clock = Callable[[], float]  # seconds since the epoch


class Latch:
    """An event that stays set, and can be waited for with a time limit."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def set(self) -> None:
        self._event.set()

    @property
    def is_set(self) -> bool:
        return self._event.is_set()

    async def wait(self, seconds: float | None = None) -> bool:
        """Return once it is set, or the time is up, and say whether it is set."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()
        return self.is_set


class Wakeup(Latch):
    """Wakes one loop, again and again. Setting it many times between two waits counts as once."""

    async def wait(self, seconds: float | None = None) -> bool:
        was_set = await super().wait(seconds)
        self._event.clear()
        return was_set


class Backoff:
    """Spaces out a loop's retries, with a cap and jitter. It logs a failure once, and then the recovery."""

    def __init__(self, job: str) -> None:
        self._job = job
        self._failures = 0
        self._logged: str | None = None

    def failed(self, error: RogerError) -> float:
        """Return the seconds to wait, which come on top of any that the error asks for."""
        if error.message != self._logged:
            log.warning("%s: %s: %s", self._job, error.code, error.message)
        self._logged, self._failures = error.message, min(self._failures + 1, 16)
        return error.retry_after + min(limits.BACKOFF_SECONDS, 0.05 * 1.6**self._failures) * random.uniform(0.5, 1)

    def succeeded(self) -> None:
        if self._logged:
            log.info("%s: working again", self._job)
        self._logged, self._failures = None, 0


async def run_when_woken(job: str, wakeup: Wakeup, work: Callable[[], Awaitable[float | None]]) -> None:
    """Do this work after each wakeup, and retry it if it fails. It may return the seconds until it is due anyway."""
    backoff, pause = Backoff(job), None
    while True:
        await wakeup.wait(pause)
        try:
            pause = await work()
            backoff.succeeded()
        except RogerError as error:
            pause = backoff.failed(error)
