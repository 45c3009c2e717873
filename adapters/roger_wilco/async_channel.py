"""An asyncio connection to this host's daemon. Requests may overlap, and answers are matched to them by number."""

import asyncio
from itertools import count
from typing import Any, Self, cast

from pydantic_core import from_json

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_wilco import channel

Json = dict[str, Any]


class AsyncChannel(asyncio.Protocol):
    def __init__(self) -> None:
        self._loop, self._numbers = asyncio.get_running_loop(), count(1)
        self._answers: dict[int, asyncio.Future[Json | None]] = {}  # None, if the connection closes first
        self._partial = bytearray()
        self.events: asyncio.Queue[Json | None] = asyncio.Queue()
        self.closed = asyncio.Event()

    @classmethod
    async def open(cls, hello: Json, config: str | None) -> Self:
        connection = channel.connect(channel.socket_path(config))
        _, opened = await asyncio.get_running_loop().create_unix_connection(cls, sock=connection)
        try:
            await opened.call("hello", hello)
        except BaseException:
            opened.close()
            raise
        return opened

    @property
    def is_open(self) -> bool:
        return not self._transport.is_closing()

    def close(self) -> None:
        self._transport.abort()

    async def call(self, method: str, params: Json, wait_seconds: float = 0) -> Json:
        """Return a request's result. `wait_seconds` is how long it asks the daemon to block."""
        number = next(self._numbers)
        request = channel.frame(number, method, params)
        if len(request) > limits.LINE_BYTES:  # the daemon could not tell which request it was refusing
            raise RogerError("oversized_content", f"The request is over {limits.LINE_BYTES} bytes. Send less.")
        if not self.is_open:
            raise channel.no_answer("closed the connection")
        self._transport.write(request)
        pending = self._answers[number] = self._loop.create_future()
        try:
            async with asyncio.timeout(channel.ANSWER_SECONDS + wait_seconds):
                answer = await pending
        except TimeoutError:
            raise channel.no_answer("did not answer in time", method, params) from None
        finally:
            del self._answers[number]
        if answer is None:
            raise channel.no_answer("closed the connection", method, params)
        return channel.result_of(answer)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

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
            self._settle(number, None)

    def _settle(self, number: int, answer: Json | None) -> None:
        if (pending := self._answers.get(number)) and not pending.done():
            pending.set_result(answer)
