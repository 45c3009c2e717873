"""Configures sse-starlette for both event streams: a host's, and the web board's."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable

from sse_starlette import EventSourceResponse
from starlette.background import BackgroundTask

from roger_contract import limits


def frame(json: bytes) -> bytes:
    """Frame one line of JSON as an event. `ServerSentEvent` would search a megabyte of it for line breaks."""
    return b"data: %b\n\n" % json


class EventStream(EventSourceResponse):
    """It has no `send_timeout`, which would cut off a slow link. `connections` cuts off one that takes nothing."""

    def __init__(self, frames: AsyncIterable[bytes], afterwards: Callable[[], Awaitable[None]] | None = None) -> None:
        background = BackgroundTask(afterwards) if afterwards else None
        super().__init__(frames, ping=limits.PING_SECONDS, sep="\n", background=background)

    async def _listen_for_exit_signal_with_grace(self) -> None:
        """Wait for ever, instead of polling a process-wide flag. A stream ends when its coordinator stops listening."""
        await asyncio.Event().wait()
