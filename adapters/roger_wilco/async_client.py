"""The asyncio client. Calls may overlap: sends leave in the order in which they were started, and share batches."""

import asyncio
import json
from contextlib import suppress
from itertools import count
from typing import Any, Self, TypeVar

from roger_contract import limits, patience, wire
from roger_contract.errors import RogerError
from roger_contract.models.local import Notification
from roger_contract.operations import Operation
from roger_wilco import channel
from roger_wilco.methods import Methods, params_of

R = TypeVar("R")
Json = dict[str, Any]

_LONGEST_ANSWER = 1 << 30  # a full inbox, unpaged


class _Line:
    """One connection, whose answers are matched to their requests by number."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writer, self._numbers = writer, count(1)
        self._answers: dict[int, asyncio.Future[Json | None]] = {}
        self.events: asyncio.Queue[Json | None] = asyncio.Queue()
        self.reading = asyncio.create_task(self._read(reader))

    @classmethod
    async def open(cls, hello: Json, config: str | None) -> "_Line":
        connection = channel.connect(channel.socket_path(config))
        line = cls(*await asyncio.open_unix_connection(sock=connection, limit=_LONGEST_ANSWER))
        try:
            await line.ask("hello", hello)
        except BaseException:
            line.close()
            raise
        return line

    def close(self) -> None:
        self._writer.close()

    async def ask(self, method: str, params: Json) -> Json:
        number = next(self._numbers)
        request = channel.frame(number, method, params)
        if len(request) > limits.LINE_BYTES:  # the daemon could not tell which request it was refusing
            raise RogerError("oversized_content", f"The request is over {limits.LINE_BYTES} bytes. Send less.")
        if self.reading.done() or self._writer.is_closing():
            raise channel.lost("closed the connection")
        pending = self._answers[number] = asyncio.get_running_loop().create_future()
        self._writer.write(request)
        try:
            async with asyncio.timeout(channel.ANSWER_SECONDS + patience.of_params(params)):
                answer = await pending
        except TimeoutError:
            raise channel.lost("did not answer in time", method, params) from None
        finally:
            del self._answers[number]
        if answer is None:
            raise channel.lost("closed the connection", method, params)
        return channel.result_of(answer)

    async def _read(self, reader: asyncio.StreamReader) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            while True:
                line = json.loads(await reader.readuntil(b"\n"))
                if "event" in line:
                    if channel.is_mail(line):
                        self.events.put_nowait(line)
                elif (pending := self._answers.get(line["id"])) and not pending.done():
                    pending.set_result(line)
        self.close()
        self.events.put_nowait(None)
        for pending in self._answers.values():
            if not pending.done():
                pending.set_result(None)


class AsyncClient(Methods):
    def _prepare(self, hello: Json, config: str | None) -> None:
        self._hello, self._config = hello, config
        self._line: _Line | None = None
        self._connecting = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if line := self._line:
            self._line = None
            line.close()
            await line.reading

    async def call(self, operation: Operation[..., R], request: object) -> R:
        params = params_of(request)
        async with self._connecting:
            if self._line is None or self._line.reading.done():
                self._line = await _Line.open(self._hello, self._config)
                self._hello = channel.without_news(self._hello)
            shared = self._line
        if not patience.of_params(params) or operation.name == "send":
            return wire.load(operation.response, await shared.ask(operation.name, params))
        # Only hanging up stops a request that blocks. On a shared line, a cancelled `claim` could still be granted.
        own = await _Line.open(self._hello, self._config)
        try:
            return wire.load(operation.response, await own.ask(operation.name, params))
        finally:
            own.close()

    async def notification(self) -> Notification:
        """After `listen`, the next word of mail. After an error, listen again."""
        if self._line is None or self._line.reading.done() or (event := await self._line.events.get()) is None:
            raise channel.lost("closed the connection")
        return wire.load(Notification, event)
