"""HTTP/1.1 to one server, over connections that are kept alive. httptools parses the answers.

aiohttp would take as long to begin a request as Postgres takes to commit it, and a sixth of the daemon's memory.
"""

import asyncio
import base64
import socket
import ssl
from collections.abc import Callable
from functools import lru_cache
from typing import Self, cast
from urllib.parse import SplitResult, quote, unquote, urlsplit

import aiohappyeyeballs
import httptools

from roger_contract import limits

Headers = tuple[tuple[str, str], ...]

_CONNECT_SECONDS = 3
_KEEP_ALIVE_SECONDS = 45  # shorter than the coordinator's, so that it never closes what we are reusing
_UNREAD_BYTES = 256 * limits.KIB


class Exchange(asyncio.Protocol):
    """A connection, and the one answer that it is reading. Leaving the `with` block frees it, or ends it."""

    def __init__(self, free: Callable[["Exchange"], None]) -> None:
        self._free, self._loop = free, asyncio.get_running_loop()
        self._parser = httptools.HttpResponseParser(self)
        self._news: asyncio.Future[None] | None = None
        self._failure: Exception | None = None
        self._body = bytearray()
        self._is_asked = self._is_whole = self._has_length = self._is_reusable = False
        self._silence = self.freed_at = 0.0
        self.status, self.content_type = 0, ""

    async def ask(self, request: bytes, silence: float) -> Self:
        """Returns once the answer has begun. It fails after `silence` seconds in which nothing moves either way."""
        self.transport.write(request)
        self._is_asked, self._is_whole, self._silence, self.status = True, False, silence, 0
        try:
            while not self.status:
                await self._wait()
        except BaseException:
            self.transport.abort()
            raise
        return self

    async def piece(self) -> bytes:
        """The next of the body, which is empty at its end."""
        while not (self._body or self._is_whole):
            await self._wait()
        piece, self._body = bytes(self._body), bytearray()
        if len(piece) > _UNREAD_BYTES and not self.transport.is_closing():
            self.transport.resume_reading()
        return piece

    async def body(self) -> bytes:
        pieces, deadline = [await self.piece()], self._loop.time() + 3 * self._silence
        while self._body or not self._is_whole:
            if self._loop.time() > deadline:
                raise TimeoutError
            pieces.append(await self.piece())
        return b"".join(pieces)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_asked, self.freed_at = False, self._loop.time()
        if self._is_whole and self._is_reusable and not (self._body or self._unsent()):
            self._free(self)
        else:
            self.transport.abort()

    async def _wait(self) -> None:
        if self._failure:
            raise self._failure
        self._news = self._loop.create_future()
        timer = self._loop.call_later(self._silence, self._time_out, self._unsent())
        try:
            await self._news
        finally:
            timer.cancel()

    def _unsent(self) -> int:
        """Under TLS it waits in the transport beneath."""
        return 0 if self._wire.is_closing() else self._wire.get_write_buffer_size()

    def _time_out(self, unsent: int) -> None:
        self._tell(None if self._unsent() < unsent else TimeoutError())

    def _tell(self, failure: Exception | None = None) -> None:
        self._failure = self._failure or failure
        if self._news and not self._news.done():
            self._news.set_result(None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = self._wire = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        self._is_whole |= bool(self.status and not self._has_length and not error)
        self._tell(error or ConnectionError("it closed the connection"))

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._tell(ConnectionError("the answer was not HTTP"))
            self.transport.abort()
            return
        self._tell()
        if len(self._body) > _UNREAD_BYTES:
            self.transport.pause_reading()

    def on_message_begin(self) -> None:
        if self._is_whole or not self._is_asked:  # it would pass for the answer to the next request
            raise ConnectionError
        self._has_length, self.content_type = False, ""

    def on_header(self, name: bytes, value: bytes) -> None:
        if (name := name.lower()) == b"content-type":
            self.content_type = value.partition(b";")[0].strip().lower().decode("latin-1")
        elif name in (b"content-length", b"transfer-encoding"):
            self._has_length = True

    def on_headers_complete(self) -> None:
        status = self._parser.get_status_code()
        self.status, self._is_reusable = status if status >= 200 else 0, self._parser.should_keep_alive()

    def on_body(self, piece: bytes) -> None:
        self._body += piece

    def on_message_complete(self) -> None:
        self._is_whole = bool(self.status)

    def tunnel(self) -> None:
        """A proxy has agreed to CONNECT, and what follows is another conversation."""
        self._parser, self._is_whole = httptools.HttpResponseParser(self), False


class Client:
    def __init__(self, url: str, trust: ssl.SSLContext | None, proxy: str | None) -> None:
        self._server, self._trust, self._proxy = urlsplit(url), trust, urlsplit(proxy) if proxy else None
        self._loop = asyncio.get_running_loop()
        self._idle: list[Exchange] = []

    async def ask(self, method: str, path: str, headers: Headers, body: bytes, silence: float) -> Exchange:
        head = _head(method, self._server, path, headers, self._proxy if self._server.scheme == "http" else None)
        exchange = self._reusable()
        if not exchange:
            async with asyncio.timeout(_CONNECT_SECONDS):
                exchange = await self._connect()
        return await exchange.ask(b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body), silence)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().transport.abort()

    def _reusable(self) -> Exchange | None:
        if not self._idle:
            return None
        last = self._idle[-1]
        if last.transport.is_closing() or self._loop.time() - last.freed_at > _KEEP_ALIVE_SECONDS:
            self.close()  # the others are older still
            return None
        return self._idle.pop()

    async def _connect(self) -> Exchange:
        server, proxy, exchange = self._server, self._proxy, Exchange(self._idle.append)
        first = proxy or server
        found = await self._loop.getaddrinfo(first.hostname, _port(first), type=socket.SOCK_STREAM)
        connected = await aiohappyeyeballs.start_connection(found, happy_eyeballs_delay=0.25)
        await self._loop.create_connection(lambda: exchange, sock=connected)
        try:
            if proxy and proxy.scheme == "https":
                await self._secure(exchange, proxy, ssl.create_default_context())
            if proxy and server.scheme == "https":
                await _tunnel(exchange, server, proxy)
            if server.scheme == "https":
                await self._secure(exchange, server, self._trust or ssl.create_default_context())
        except BaseException:
            exchange.transport.abort()
            raise
        return exchange

    async def _secure(self, exchange: Exchange, peer: SplitResult, trust: ssl.SSLContext) -> None:
        secured = await self._loop.start_tls(exchange.transport, exchange, trust, server_hostname=peer.hostname)
        if secured is None:
            raise ConnectionError("it closed the connection")
        exchange.transport = secured


async def _tunnel(exchange: Exchange, server: SplitResult, proxy: SplitResult) -> None:
    place = f"{_host(server)}:{_port(server)}"
    await exchange.ask(_lines(f"CONNECT {place}", (("Host", place), *_for_proxy(proxy))) + b"\r\n", _CONNECT_SECONDS)
    if exchange.status >= 300:
        raise ConnectionError(f"a proxy refused, with HTTP {exchange.status}")
    exchange.tunnel()


@lru_cache(maxsize=64)
def _head(method: str, server: SplitResult, path: str, headers: Headers, proxy: SplitResult | None) -> bytes:
    place = f"{_host(server)}:{server.port}" if server.port else _host(server)
    target = (f"http://{place}" if proxy else "") + quote(server.path, "/%") + path
    return _lines(f"{method} {target}", (("Host", place), ("User-Agent", "roger"), *headers, *_for_proxy(proxy)))


def _lines(start: str, headers: Headers) -> bytes:
    for name, value in headers:
        if not (value.isascii() and value.isprintable()):
            raise ValueError(f"the {name} header cannot hold what it was given")
    return "".join([f"{start} HTTP/1.1\r\n", *(f"{name}: {value}\r\n" for name, value in headers)]).encode()


def _for_proxy(proxy: SplitResult | None) -> Headers:
    if not (proxy and proxy.username):
        return ()
    secret = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
    return (("Proxy-Authorization", f"Basic {secret}"),)


def _host(url: SplitResult) -> str:
    name = url.hostname or ""
    return f"[{name}]" if ":" in name else name.encode("idna").decode()


def _port(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)
