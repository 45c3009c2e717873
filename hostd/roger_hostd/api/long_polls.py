"""Keeps a request that blocks going, through an outage of the coordinator and a connection that has gone silent."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from roger_contract.errors import RogerError
from roger_contract.models.link import Incoming
from roger_hostd.api.caller import SocketCaller
from roger_hostd.timing import Backoff, Wakeup

T = TypeVar("T")

_ANSWER_SECONDS = 3  # in which a working coordinator says what it knows already
_GRACE_SECONDS = 1  # by which its answer may trail the stream
_LAST_SECONDS = 0.001  # a last try still blocks, because that gives it a new connection


async def _nothing() -> None:
    return None


@dataclass
class LongPoll(Generic[T]):
    caller: SocketCaller
    ask: Callable[[float], Coroutine[Any, Any, T]]  # asks the coordinator, which may block for so many seconds
    about: Sequence[str] = ()  # the IDs of the messages that it waits for
    own_answer: Callable[[], Awaitable[T | None]] = _nothing  # answers from this host's copy, if that settles it

    async def answer(self, seconds: float) -> T:
        """Ask until there is an answer, an error that will not pass, or no time left."""
        timer = asyncio.get_running_loop().time
        deadline, backoff = timer() + seconds, Backoff("wait")
        with self.caller.host.waiters.watch(self._may_end_it) as news:
            while True:
                try:
                    if timer() >= deadline:
                        return await self.ask(min(seconds, _LAST_SECONDS))
                    if answer := await self._attempt(news, deadline):
                        return answer
                except RogerError as error:
                    if not error.transient:
                        raise
                    if answer := await self.own_answer():
                        return answer
                    if timer() >= deadline:
                        raise
                    if await news.wait(min(backoff.failed(error), deadline - timer())):
                        backoff = Backoff("wait")

    async def _attempt(self, news: Wakeup, deadline: float) -> T | None:
        """Ask once. Return None if the connection stays silent after news that should have brought an answer."""
        timer = asyncio.get_running_loop().time
        asking = asyncio.create_task(self.ask(max(deadline - timer(), _LAST_SECONDS)))
        overdue = asyncio.create_task(self._overdue(news, deadline))
        try:
            await asyncio.wait([asking, overdue], return_when=asyncio.FIRST_COMPLETED)
            return asking.result() if asking.done() else overdue.result()
        finally:
            asking.cancel()
            overdue.cancel()

    async def _overdue(self, news: Wakeup, deadline: float) -> T | None:
        """Return once the coordinator should have answered: with this host's own answer, if it has one."""
        await asyncio.sleep(_ANSWER_SECONDS)
        if answer := await self.own_answer():
            return answer
        await news.wait(deadline - asyncio.get_running_loop().time())
        await asyncio.sleep(_GRACE_SECONDS)
        return None

    def _may_end_it(self, mail: Incoming) -> bool:
        """Guess from a delivery's text. A wrong guess only makes it ask again."""
        if mail.session != self.caller.session.id or mail.priority == "quiet":
            return False
        is_urgent = mail.priority == "now" or mail.from_person
        return is_urgent or any(text in mail.envelope for text in ('"task":', *self.about))
