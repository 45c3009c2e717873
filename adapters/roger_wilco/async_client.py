"""The asyncio client. Calls may overlap: sends leave in the order in which they were started, and share batches."""

import asyncio
from typing import Self, TypeVar

from roger_contract import wait_seconds, wire
from roger_contract.models.local import Notification
from roger_contract.operations import LISTEN, Operation
from roger_wilco import channel
from roger_wilco.async_channel import AsyncChannel, Json
from roger_wilco.base_client import params_of
from roger_wilco.methods import Methods
from roger_wilco.resuming import Resumable

R = TypeVar("R")


class AsyncClient(Methods):
    def _prepare(self, hello: Json, config: str | None) -> None:
        self._hello, self._config = hello, config
        self._channel: AsyncChannel | None = None
        self._listened_on: AsyncChannel | None = None  # after a restart of the daemon, calls go on with another
        self._connecting = asyncio.Lock()
        self._unconnected = 0  # calls that wait for the connection, and must not be overtaken

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if opened := self._channel:
            self._channel = None
            opened.close()
            await opened.closed.wait()

    async def call(self, operation: Operation[..., R], request: object) -> R:
        resumable = Resumable(operation.name, params_of(request))
        while True:
            try:
                return await self._call_once(operation, resumable.params)
            except channel.Disconnected:
                if not (self._channel and (pause := resumable.pause())):
                    raise
            await asyncio.sleep(pause)

    async def _call_once(self, operation: Operation[..., R], params: Json) -> R:
        shared, waits = self._channel, wait_seconds.of_params(params)
        if not (shared and shared.is_open) or self._unconnected:
            shared = await self._connect()
        if operation is LISTEN:
            self._listened_on = shared
        if not waits or operation.name == "send":
            return wire.load(operation.response, await shared.call(operation.name, params, waits))
        # A request that blocks gets its own connection, since only hanging up cancels it. Or a cancelled `claim`
        # could still be granted.
        own = await AsyncChannel.open(self._hello, self._config)
        try:
            return wire.load(operation.response, await own.call(operation.name, params, waits))
        finally:
            own.close()

    async def _connect(self) -> AsyncChannel:
        self._unconnected += 1
        try:
            async with self._connecting:
                if not (self._channel and self._channel.is_open):
                    self._channel = await AsyncChannel.open(self._hello, self._config)
                    self._hello = channel.hello_for_reconnect(self._hello)
                return self._channel
        finally:
            self._unconnected -= 1

    async def notification(self) -> Notification:
        """Wait for the next notification after `listen`. After an error, listen again."""
        source = self._listened_on or self._channel
        if source is None or not source.is_open or (event := await source.events.get()) is None:
            raise channel.no_answer("closed the connection")
        return wire.load(Notification, event)
