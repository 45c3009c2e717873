"""Adds the limits that uvicorn lacks to its HTTP connection: on a request's size and time, and on unread answers.

They act below ASGI, on requests that have not arrived whole. This is the one class that relies on uvicorn's internals,
and is why pyproject.toml caps its version.
"""

import asyncio
import json
from http import HTTPStatus
from typing import Any, NoReturn

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from roger_contract import limits
from roger_contract.connection_limit import ConnectionLimit, Evictable
from roger_contract.errors import RogerError
from roger_contract.models.attachments import TOO_BIG

_LINGER_SECONDS = 3  # closing with a request unread may lose the answer, so the client gets time to read it


class _StopParsing(Exception):
    """Raised in a callback, to stop the parser."""


def refusal(error: RogerError, status: int | None = None) -> bytes:
    """Render an error as a whole HTTP response, for a request that never reaches the app."""
    code, body = HTTPStatus(status or error.status), json.dumps(error.to_wire())
    headers = f"Content-Type: application/json\r\nConnection: close\r\nContent-Length: {len(body)}"
    return f"HTTP/1.1 {code.value} {code.phrase}\r\n{headers}\r\n\r\n{body}".encode()


async def supervise(limit: ConnectionLimit[Evictable]) -> None:
    """Tick each connection once a second. Time is counted in ticks, so a coordinator that was held up blames nobody."""
    while True:
        await asyncio.sleep(1)
        for connection in list(limit.connections):
            if isinstance(connection, Connection):
                connection.tick()


class Connection(HttpToolsProtocol):
    def __init__(self, limit: ConnectionLimit[Evictable], **uvicorn: Any) -> None:
        super().__init__(**uvicorn)
        self._limit = limit
        self._is_reading = True  # a request has begun, or the first is awaited
        self._is_done_reading = False  # whatever else comes is discarded
        self._received = self._body = 0  # bytes of that request
        self._seconds = 0  # spent reading, idle or lingering
        self._unread = self._unread_seconds = 0

    @property
    def is_busy(self) -> bool:
        return self._is_answering and not self._is_reading and not self.flow.write_paused

    @property
    def _is_answering(self) -> bool:
        return self.cycle is not None and not (self.cycle.response_complete or self.cycle.disconnected)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._limit.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._limit.remove(self)
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        if self._is_done_reading:
            if self._received > 2 * limits.REQUEST_BYTES:
                self.transport.pause_reading()
            return
        if not self._is_reading:
            self._is_reading, self._seconds = True, 0
        self._limit.mark_active(self)
        self._unset_keepalive_if_required()
        try:
            self.parser.feed_data(data)
            if self._is_reading:  # chunks have framing of their own
                self._check_head(self._received - self._body - self._body // 8)
        except (httptools.HttpParserUpgrade, _StopParsing):
            pass
        except httptools.HttpParserError:  # not logged, or anybody could fill the log
            self._refuse(RogerError("validation_failed", "The request is not HTTP/1.1."), 400)

    def on_message_begin(self) -> None:
        if self._is_answering:  # uvicorn would queue pipelined requests without end. HTTP lets us close instead
            self._is_done_reading, self._is_reading, self.cycle.keep_alive = True, False, False
            raise _StopParsing
        self._is_reading = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        size = len(self.url)
        for name, value in self.headers:
            size += len(name) + len(value)
            if name == b"content-length":
                self._check_body(int(value))
        self._check_head(size)
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._body += len(body)
        self._check_body(self._body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_reading, self._received, self._body, self._seconds = False, 0, 0, 0
        super().on_message_complete()

    def tick(self) -> None:
        """Drop the connection if its request is too slow, its answer is not read, or it has been idle for too long."""
        unread, before = self.transport.get_write_buffer_size(), self._unread
        self._unread, self._unread_seconds = unread, self._unread_seconds + 1 if 0 < before <= unread else 0
        self._seconds = 0 if self._is_answering and not self._is_reading else self._seconds + 1
        if self._unread_seconds >= limits.UNREAD_SECONDS:
            self.transport.abort()
        elif self._is_reading:
            if self._seconds > limits.REQUEST_SECONDS + self._body / limits.SLOWEST_BYTES_PER_SECOND:
                self._refuse(RogerError("unavailable", "The request came too slowly. Send it again."), 408)
        elif not unread and self._seconds > (_LINGER_SECONDS if self._is_done_reading else self.timeout_keep_alive):
            self.transport.abort()

    def evict(self, error: RogerError) -> None:
        self._refuse(error)
        self.loop.call_soon(self.transport.abort)

    def _check_head(self, size: int) -> None:
        if size > limits.HEAD_BYTES or len(self.headers or ()) > limits.HEADERS:
            self._stop(
                f"The request has over {limits.HEADERS} headers, or over {limits.HEAD_BYTES} bytes of them.", 431
            )

    def _check_body(self, size: int) -> None:
        if size <= limits.REQUEST_BYTES:
            return
        if self.parser.get_method() != b"PUT":  # only uploads are, and they are streamed
            self._stop(f"The request is over {limits.REQUEST_BYTES} bytes. Split it.", 413)
        if size > limits.ATTACHMENT_BYTES:
            self._stop(f"The file is {TOO_BIG}.", 413)

    def _stop(self, message: str, status: int) -> NoReturn:
        self._refuse(RogerError("oversized_content", message), status)
        raise _StopParsing

    def _refuse(self, error: RogerError, status: int | None = None) -> None:
        """Answer with an error, unless an answer has begun, and read no more."""
        if self._is_done_reading or self.transport.is_closing():
            return
        self._is_done_reading, self._is_reading, self._seconds = True, False, 0
        cycle = self.cycle
        is_answered = cycle is not None and cycle.response_started and (cycle.more_body or self._is_answering)
        if self._is_answering:
            cycle.disconnected = True
            cycle.message_event.set()
        if not is_answered:
            self.transport.write(refusal(error, status))
        if self.transport.can_write_eof():
            self.transport.write_eof()
