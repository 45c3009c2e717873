"""HTTP to the coordinator, on httpx and httpx-sse. No other module imports them.

Every failure leaves here as a `RogerError`: the coordinator's own if it answered, and otherwise `unavailable`.
"""

import asyncio
import json
import math
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, contextmanager, nullcontext, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from httpx_sse import EventSource, SSEError

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_hostd.link import port_lock, proxies, tls

Headers = dict[str, str]

NOT_A_COORDINATOR = "the answer was not a coordinator's"
_CONNECT_SECONDS = 7  # with the name look-up, which waits 5 s for a dead name server before it asks the next
_LONGEST_RETRY_AFTER = 5 * limits.MINUTE
_EVENT_BYTES = 64 * limits.MIB  # a page of mail is far less, but the list of claims grows with the fleet
_UPLOAD_CHUNK_BYTES = 64 * limits.KIB
_HEADERS = {"User-Agent": "roger", "Accept-Encoding": "identity"}  # a proxy that compresses a stream holds it back
# An idle connection expires here before it does on the coordinator, which so never closes one that is being reused.
_POOL = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=45)


class TimedOut(RogerError):
    """The coordinator did not answer in time. The next request would probably wait as long."""


class HttpClient:
    """Talks to one coordinator, through the proxy that the environment names for it.

    Short requests share a pool. The stream, a file, and each request that waits has a connection to itself: httpx's
    pool slows down with every connection that it holds, and can lose one for good when a request is cancelled.
    """

    def __init__(self, url: str, trust: ssl.SSLContext, lock: str | None = None) -> None:
        self.url, self._trust, self._proxy = url, trust, _proxy_for(url)
        self._pool = self._new_client()
        self._lock = lock if url.startswith("http:") else None

    async def aclose(self) -> None:
        await self._pool.aclose()

    async def get(self, path: str, *, seconds: float) -> bytes:
        """Return the body of a small resource. Give up after `seconds` of silence."""
        with self._translated_errors():
            async with self._response(self._pool, "GET", path, {}, b"", seconds) as response:
                return await _read(response, seconds, limits.REQUEST_BYTES)

    async def post(self, path: str, headers: Headers, body: bytes, *, seconds: float, wait: float = 0) -> bytes:
        """Return the body of the answer. Give up after `seconds` of silence, beyond the `wait` that was asked for."""
        with self._translated_errors():
            async with (
                self._new_client() if wait else nullcontext(self._pool) as client,
                self._response(client, "POST", path, headers, body, seconds + wait) as response,
            ):
                return await _read(response, seconds, math.inf)

    async def put(self, path: str, headers: Headers, body: AsyncIterable[bytes], size: int) -> bytes:
        """Upload a file, and return the body of the answer."""
        async with self._transfer("PUT", path, headers, body, size) as response:
            return await _read(response, limits.TRANSFER_SECONDS, limits.REQUEST_BYTES)

    async def download(
        self, path: str, headers: Headers, save: Callable[[AsyncIterable[bytes]], Awaitable[None]]
    ) -> None:
        """Have `save` take a file as it comes."""

        async def chunks(response: httpx.Response) -> AsyncIterator[bytes]:
            with self._translated_errors():  # here, or `save` would take the network's errors for its disk's
                async for chunk in response.aiter_raw():
                    yield chunk

        async with self._transfer("GET", path, headers, _chunks(b""), 0) as response:
            await save(chunks(response))

    @asynccontextmanager
    async def _transfer(
        self, method: str, path: str, headers: Headers, body: AsyncIterable[bytes], size: int
    ) -> AsyncIterator[httpx.Response]:
        """Move a file on a connection of its own. If it stalls, that is no sign that other requests would."""
        try:
            with self._translated_errors():
                async with (
                    self._new_client() as client,
                    self._streamed(client, method, path, headers, body, size, limits.TRANSFER_SECONDS) as response,
                ):
                    yield response
        except TimedOut:
            raise self.unavailable("the transfer stalled") from None

    async def events(self, path: str, headers: Headers, *, seconds: float) -> AsyncGenerator[str]:
        """Yield the data of each server-sent event. It ends only with an error, as after `seconds` of silence."""
        headers = headers | {"Accept": "text/event-stream"}
        with self._translated_errors():
            async with (
                self._new_client() as client,
                self._response(client, "GET", path, headers, b"", seconds) as response,
            ):
                response.stream = _BoundedEvents(response.stream)
                async with aclosing(EventSource(response).aiter_sse()) as events:
                    async for event in events:
                        if event.data:  # a ping that follows an event with an ID comes as an empty event
                            yield event.data
        raise self.unavailable("it closed the stream")

    def _new_client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(headers=_HEADERS, verify=self._trust, proxy=self._proxy, limits=_POOL, trust_env=False)

    def _response(
        self, client: httpx.AsyncClient, method: str, path: str, headers: Headers, body: bytes, seconds: float
    ) -> AbstractAsyncContextManager[httpx.Response]:
        return self._streamed(client, method, path, headers, _chunks(body), len(body), seconds)

    @asynccontextmanager
    async def _streamed(
        self,
        client: httpx.AsyncClient,
        method: str,
        path: str,
        headers: Headers,
        body: AsyncIterable[bytes],
        size: int,
        seconds: float,
    ) -> AsyncIterator[httpx.Response]:
        """Send a request, and yield its answer unread. Raise unless the status is a success."""
        request = client.build_request(
            method,
            self.url + path,
            headers=headers | {"Content-Length": str(size)},
            content=body,
            timeout=httpx.Timeout(seconds, connect=_CONNECT_SECONDS),
            extensions={"trace": self._check_listener} if self._lock else None,
        )
        # httpx times each read and write, but not a SOCKS handshake, nor headers that trickle in.
        async with asyncio.timeout(_CONNECT_SECONDS + seconds + size / limits.SLOWEST_BYTES_PER_SECOND):
            response = await client.send(request, stream=True)
        try:
            async with aclosing(response):
                if not response.is_success:
                    raise self._refusal(response, await _read(response, seconds, limits.REQUEST_BYTES))
                yield response
        finally:  # httpx's stream refers back to its response, so both would stay until a garbage collection
            response.stream = httpx.ByteStream(b"")

    async def _check_listener(self, event: str, info: dict[str, Any]) -> None:
        """Hang up on a new connection before anything is sent, if it cannot be the coordinator that has accepted it."""
        is_new = event == "connection.connect_tcp.complete"
        if is_new and self._lock and port_lock.is_abandoned(self._lock, httpx.URL(self.url).port or 80):
            await info["return_value"].aclose()
            raise self.unavailable("`roger up` is not running, and whatever has its port gets no credential")

    def _refusal(self, response: httpx.Response, body: bytes) -> RogerError:
        """Make the error for an answer that is no success, with its `Retry-After` as the detail `retryAfter`."""
        try:
            error = RogerError.from_wire(json.loads(body))
        except (ValueError, KeyError, TypeError):
            error = self.unavailable(f"something else answered in its place, with HTTP {response.status_code}")
            if (response.request.method, response.status_code) == ("PUT", 413):  # trying again would never help
                advice = "Send a smaller one, or raise its limit on a request's body."
                error = RogerError("oversized_content", f"A proxy at {self.url} finds the file too big. {advice}")
        if seconds := _retry_after(response.headers.get("Retry-After", "")):
            error.details = {"retryAfter": seconds} | (error.details or {})
        return error

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        """Turn any exception into one of ours, so that no state of the network can stop the daemon."""
        try:
            yield
        except RogerError:
            raise
        except (TimeoutError, httpx.TimeoutException):
            raise self.timed_out() from None
        except Exception as error:
            raise self.unavailable(_describe(error)) from None

    def unavailable(self, cause: str) -> RogerError:
        route = f" through the proxy {self._proxy.url}" if self._proxy else ""  # that URL has no password
        return RogerError("unavailable", f"Cannot reach the coordinator at {self.url}{route}: {cause.rstrip('.')}.")

    def timed_out(self) -> TimedOut:
        return TimedOut("unavailable", self.unavailable("no answer in time").message)


class _BoundedEvents(httpx.AsyncByteStream):
    """A response's body, which fails once an event is too large. httpx-sse would collect one without end."""

    def __init__(self, body: object) -> None:
        assert isinstance(body, httpx.AsyncByteStream)
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._body:
            ends_an_event = b"\n\n" in chunk or b"\n\r\n" in chunk
            size = 0 if ends_an_event else size + len(chunk)
            if size > _EVENT_BYTES:
                raise ConnectionError("an event had no end")
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()


def _proxy_for(url: str) -> httpx.Proxy | None:
    if not (proxy := proxies.for_url(url)):
        return None
    try:
        return httpx.Proxy(proxy, ssl_context=tls.system_trust() if proxy.startswith("https:") else None)
    except (ValueError, httpx.InvalidURL):  # whose message may hold the password
        problem = "The proxy in HTTPS_PROXY or ALL_PROXY is no http://, https:// or socks5:// URL."
        raise RogerError("bad_config", f"{problem} Correct it, or put the coordinator's host in NO_PROXY.") from None


async def _chunks(body: bytes) -> AsyncIterator[bytes]:
    """Yield a body in pieces. Each has its own write timeout, so a slow upload lasts as long as it keeps moving."""
    for start in range(0, len(body), _UPLOAD_CHUNK_BYTES):
        yield body[start : start + _UPLOAD_CHUNK_BYTES]


async def _read(response: httpx.Response, seconds: float, limit: float) -> bytes:
    body = bytearray()
    async with asyncio.timeout(3 * seconds):  # a body that trickles in never meets the read timeout
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) > limit:
                raise ConnectionError(NOT_A_COORDINATOR)
    return bytes(body)


def _retry_after(header: str) -> int:
    """Return the seconds that a `Retry-After` header asks for, as a number or a date. It is 0 for anything else."""
    with suppress(ValueError, OverflowError):
        seconds = int(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - time.time()
        return math.ceil(min(max(seconds, 0), _LONGEST_RETRY_AFTER))
    return 0


def _describe(error: BaseException) -> str:
    """Say in a user's words why a request failed. httpx wraps the telling exception in several others."""
    for cause in _causes(error):
        match cause:
            case ssl.SSLCertVerificationError():
                return f"its certificate is not trusted. If a private CA signed it, set caFile ({cause})"
            case ConnectionRefusedError():
                return "nothing listens there"
            case httpx.ProxyError():
                return f"a proxy refused ({cause})"
            case SSEError():
                return NOT_A_COORDINATOR
            case httpx.RemoteProtocolError() | httpx.ReadError():
                return "it closed the connection, or did not answer in HTTP"
            case httpx.LocalProtocolError() | UnicodeEncodeError():  # whose message may hold the credential
                return "a header cannot hold what it was given"
    return str(error) or type(error).__name__


def _causes(error: BaseException) -> Iterator[BaseException]:
    yield error
    inner = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
    if inner:
        yield from _causes(inner)
