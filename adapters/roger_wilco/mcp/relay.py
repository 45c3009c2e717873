"""Passes tool calls to the daemon, which carries them out."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from roger_contract import ids, limits
from roger_contract.errors import RogerError
from roger_wilco import channel
from roger_wilco.async_channel import AsyncChannel, Json
from roger_wilco.mcp_client import McpClient
from roger_wilco.resuming import Resumable

# Shares of the client's timeout: for which a call may block, and after which the daemon is given up on.
_WAITING, _ANSWERING = 0.8, 0.95
_SENDING = ("roger_send", "roger_reply")


class Relay:
    def __init__(self, client: McpClient) -> None:
        self._client = client

    async def call(self, tool: str, arguments: Json, meta: Mapping[str, Any]) -> Json:
        """Return a tool's `text`, and whether it `failed`, before the client gives up on it."""
        client, message_id = self._client, ids.mint()
        call: Json = {"name": tool, "arguments": arguments, "id": message_id, "budget": client.budget}
        call["longestWait"] = _WAITING * client.timeout
        doubt = f"It may have been sent as {message_id}: see its status before you send it again."
        try:
            return await self._ask(client.hello(tool, arguments, meta), "tool", call, doubt if tool in _SENDING else "")
        except RogerError as error:
            return {"text": json.dumps(client.explain(error).to_wire(), separators=(",", ":")), "failed": True}

    async def register(self) -> None:
        """Put the server's own session on the board, as soon as there is a daemon."""
        pause = 0.1
        while self._client.own:
            try:
                await self._ask(self._client.own, "address", {})
                return
            except RogerError as error:
                if not error.transient:
                    return  # every call will say why
            await asyncio.sleep(pause)
            pause = min(2 * pause, limits.BACKOFF_SECONDS)

    async def _ask(self, hello: Json, method: str, params: Json, doubt: str = "") -> Json:
        """Make a request on a connection of its own: when it is cancelled, hanging up stops it in the daemon.

        A wait outlasts a restart of the daemon. `doubt` is what to say if the request was made and got no answer.
        """
        opened, request = None, Resumable(method, params)
        try:
            async with asyncio.timeout(_ANSWERING * self._client.timeout):
                while True:
                    try:
                        opened = await AsyncChannel.open(hello, self._client.config)
                        return await opened.call(method, request.params, self._client.timeout)
                    except channel.Disconnected:
                        if not (opened and (pause := request.pause())):
                            raise
                    await asyncio.sleep(pause)
        except (TimeoutError, RogerError) as failure:
            error = failure if isinstance(failure, RogerError) else channel.no_answer("did not answer in time")
            if opened and doubt and error.transient:
                error = RogerError(error.code, f"The daemon did not answer. {doubt}")
            raise error from None
        finally:
            if opened:
                opened.close()
