"""Passes tool calls to the daemon, which carries them out."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from roger_contract import limits, wire
from roger_contract.errors import RogerError
from roger_contract.models.local import Hello, ToolResult
from roger_wilco.async_channel import Json
from roger_wilco.async_client import AsyncClient
from roger_wilco.callers import Caller


class Relay:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    async def call(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> ToolResult:
        """Each call has a connection of its own: when it is cancelled, hanging up stops it in the daemon."""
        try:
            async with self._client(self._caller.hello(tool, arguments, meta)) as client:
                return await client.tool(tool, arguments, budget=self._caller.budget)
        except RogerError as error:
            return ToolResult(
                text=json.dumps(self._caller.explain(error).to_wire(), separators=(",", ":")), failed=True
            )

    async def register(self) -> None:
        """Put the server's own session on the board, as soon as there is a daemon."""
        pause = 0.1
        while self._caller.own:
            try:
                async with self._client(self._caller.own) as client:
                    await client.address()
                return
            except RogerError as error:
                if not error.transient:
                    return  # every call will say why
            await asyncio.sleep(pause)
            pause = min(2 * pause, limits.BACKOFF_SECONDS)

    def _client(self, hello: Json) -> AsyncClient:
        return AsyncClient(wire.parse(Hello, hello), config=self._caller.config)
