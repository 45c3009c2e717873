"""A daemon's batches all have one head, but for its length. After the first on a connection, it is not parsed again.

Such a request goes to the same app with the same scope, and is answered in one write.
"""

import asyncio
from typing import Any, NamedTuple, Self

from starlette.types import ASGIApp, Message, Scope
from uvicorn.protocols.http.httptools_impl import STATUS_LINE

from roger_contract.operations import SENDS

_START = f"POST {SENDS.path} HTTP/1.1\r\n".encode()
_LENGTH = b"\r\nContent-Length: "
_END = b"\r\n\r\n"


class Habit(NamedTuple):
    head: bytes  # up to the length, which is its last header
    scope: Scope

    @classmethod
    def of(cls, request: bytes, scope: Any) -> Self | None:
        """For bytes that the parser has taken as one whole request."""
        if not request.startswith(_START):
            return None
        head, length, _ = request.partition(_END)[0].rpartition(_LENGTH)
        habit = cls(head + length, scope)
        return habit if length and habit.body_in(request) is not None else None

    def body_in(self, data: bytes) -> bytes | None:
        """None unless this is exactly one such request."""
        if not data.startswith(self.head):
            return None
        length, end, body = data[len(self.head) :].partition(_END)
        return body if end and length == b"%d" % len(body) else None


class Cycle:
    """Has what uvicorn's protocol needs of a request's cycle."""

    more_body = response_started = response_complete = disconnected = False
    keep_alive = True

    def __init__(self, transport: asyncio.Transport, body: bytes) -> None:
        self._transport, self._body, self._head = transport, body, b""

    @property
    def message_event(self) -> asyncio.Event:
        return asyncio.Event()  # nobody waits: the body is there from the start

    async def run(self, app: ASGIApp, scope: Scope) -> None:
        try:
            await app(scope, self._receive, self._send)
        finally:
            if not (self.response_complete and self.keep_alive):
                self._transport.close()

    async def _receive(self) -> Message:
        return {"type": "http.request", "body": self._body, "more_body": False}

    async def _send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._head = STATUS_LINE[message["status"]] + b"".join(
                [b"%b: %b\r\n" % pair for pair in message["headers"]]
            )
        elif not self.disconnected:
            closing = b"" if self.keep_alive else b"connection: close\r\n"
            self._transport.write(b"%b%b\r\n%b" % (self._head, closing, message["body"]))
            self.response_complete = True
