"""The asyncio client. Calls may overlap: sends leave in the order in which they were started, and share batches."""

import asyncio
from typing import Self, TypeVar

from roger_contract import wait_seconds, wire
from roger_contract.models.local import Notification
from roger_contract.operations import Operation
from roger_wilco import channel
from roger_wilco.async_channel import AsyncChannel, Json
from roger_wilco.base_client import params_of
from roger_wilco.methods import Methods

R = TypeVar("R")


class AsyncClient(Methods):
    def _prepare(self, hello: Json, config: str | None) -> None:
        self._hello, self._config = hello, config
        self._line: AsyncChannel | None = None
        self._connecting = asyncio.Lock()
        self._unconnected = 0  # calls that wait for the connection, and must not be overtaken

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if line := self._line:
            self._line = None
            line.close()
            await line.closed.wait()

    async def call(self, operation: Operation[..., R], request: object) -> R:
        params = params_of(request)
        shared, waits = self._line, wait_seconds.of_params(params)
        if not (shared and shared.is_open) or self._unconnected:
            shared = await self._connect()
        if not waits or operation.name == "send":
            return wire.load(operation.response, await shared.ask(operation.name, params, waits))
        # Only hanging up stops a request that blocks. On a shared line, a cancelled `claim` could still be granted.
        own = await AsyncChannel.open(self._hello, self._config)
        try:
            return wire.load(operation.response, await own.ask(operation.name, params, waits))
        finally:
            own.close()

    async def _connect(self) -> AsyncChannel:
        self._unconnected += 1
        try:
            async with self._connecting:
                if not (self._line and self._line.is_open):
                    self._line = await AsyncChannel.open(self._hello, self._config)
                    self._hello = channel.without_news(self._hello)
                return self._line
        finally:
            self._unconnected -= 1

    async def notification(self) -> Notification:
        """After `listen`, the next word of mail. After an error, listen again."""
        if self._line is None or not self._line.is_open or (event := await self._line.events.get()) is None:
            raise channel.lost("closed the connection")
        return wire.load(Notification, event)
