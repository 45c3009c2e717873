"""The line to this host's daemon under asyncio: one connection, whose answers are matched to requests by number."""

import asyncio
from itertools import count
from typing import Any, Self, cast

from pydantic_core import from_json

from roger_contract import limits
from roger_contract.bursts import Burst
from roger_contract.errors import RogerError
from roger_wilco import channel

Json = dict[str, Any]


class AsyncChannel(asyncio.Protocol):
    def __init__(self) -> None:
        self._loop, self._numbers = asyncio.get_running_loop(), count(1)
        self._answers: dict[int, tuple[asyncio.Future[Json | str], float]] = {}  # or why none came; and until when
        self._review: asyncio.TimerHandle | None = None
        self._partial = bytearray()
        self.events: asyncio.Queue[Json | None] = asyncio.Queue()
        self.closed = asyncio.Event()

    @classmethod
    async def open(cls, hello: Json, config: str | None) -> Self:
        connection = channel.connect(channel.socket_path(config))
        _, line = await asyncio.get_running_loop().create_unix_connection(cls, sock=connection)
        try:
            await line.ask("hello", hello, 0)
        except BaseException:
            line.close()
            raise
        return line

    @property
    def is_open(self) -> bool:
        return not self._transport.is_closing()

    def close(self) -> None:
        self._transport.abort()

    async def ask(self, method: str, params: Json, patience: float) -> Json:
        number = next(self._numbers)
        request = channel.frame(number, method, params)
        if len(request) > limits.LINE_BYTES:  # the daemon could not tell which request it was refusing
            raise RogerError("oversized_content", f"The request is over {limits.LINE_BYTES} bytes. Send less.")
        if not self.is_open:
            raise channel.lost("closed the connection")
        self._burst.write(request)
        pending: asyncio.Future[Json | str] = self._loop.create_future()
        self._answers[number] = pending, self._loop.time() + channel.ANSWER_SECONDS + patience
        self._review = self._review or self._next_review()
        try:
            answer = await pending
        finally:
            del self._answers[number]
        if isinstance(answer, str):
            raise channel.lost(answer, method, params)
        return channel.result_of(answer)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._burst = Burst(self._write, self._loop.call_soon)

    def data_received(self, data: bytes) -> None:
        self._partial += data
        if b"\n" not in data:
            return
        *lines, self._partial = self._partial.split(b"\n")
        for line in map(from_json, lines):
            if "event" not in line:
                self._settle(line["id"], line)
            elif channel.is_mail(line):
                self.events.put_nowait(line)

    def connection_lost(self, _: Exception | None) -> None:
        self.events.put_nowait(None)
        self.closed.set()
        for number in self._answers:
            self._settle(number, "closed the connection")

    def _write(self, lines: bytes) -> None:
        if self.is_open:
            self._transport.write(lines)

    def _settle(self, number: int, answer: Json | str) -> None:
        if (waiting := self._answers.get(number)) and not waiting[0].done():
            waiting[0].set_result(answer)

    def _end_the_overdue(self) -> None:
        now = self._loop.time()
        for number, (_, deadline) in self._answers.items():
            if deadline <= now:
                self._settle(number, "did not answer in time")
        self._review = self._next_review() if self._answers else None

    def _next_review(self) -> asyncio.TimerHandle:
        """One timer looks after all deadlines. One for each would be a fifth of what a send costs here."""
        return self._loop.call_later(channel.ANSWER_SECONDS / 8, self._end_the_overdue)
