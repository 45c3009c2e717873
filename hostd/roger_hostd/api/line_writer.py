"""Writes lines to a client of the socket, and hangs up on one that does not read them."""

import asyncio

from roger_contract import limits

_BUFFER_BYTES = 64 * limits.KIB  # beyond this, asyncio's `drain` waits


class LineWriter:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._written = 0
        self._check: asyncio.TimerHandle | None = None

    @property
    def unread(self) -> int:
        """The bytes that wait here because the socket is full."""
        return self._writer.transport.get_write_buffer_size()

    @property
    def is_closing(self) -> bool:
        return self._writer.is_closing()

    def write(self, line: bytes) -> None:
        if self.is_closing:
            return
        if self.unread > limits.UNREAD_BYTES:
            self.abort()
            return
        self._writer.write(line + b"\n")
        self._written += len(line) + 1
        self._watch_progress(beyond=_BUFFER_BYTES)

    async def drain(self) -> None:
        """Wait while the client is behind with its reading."""
        await self._writer.drain()

    def close(self) -> None:
        """Close once the client has read the rest, or has stopped reading."""
        self._writer.close()
        self._watch_progress(beyond=0)

    def abort(self) -> None:
        self._writer.transport.abort()

    def _watch_progress(self, *, beyond: int) -> None:
        """If more than so many bytes are unread, check later that the client has taken some."""
        if self._check is None and (unread := self.unread) > beyond:
            loop = asyncio.get_running_loop()
            self._check = loop.call_later(limits.UNREAD_SECONDS, self._check_progress, self._written - unread)

    def _check_progress(self, read_before: int) -> None:
        self._check = None
        if self.unread and self._written - self.unread == read_before:
            self.abort()
        else:
            self._watch_progress(beyond=0)
