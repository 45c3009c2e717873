"""HTTP to the coordinator. No other module knows the library."""

import asyncio
import json
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from pydantic import ValidationError
from yarl import URL

from roger_contract import limits, versions, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import DAEMON_HEADER, SESSION_HEADER, STREAM_PATH, WORKSPACE_HEADER, Event
from roger_contract.operations import Operation, patience
from roger_contract.settings import HostSettings, is_loopback
from roger_contract.trust import CA_PATH
from roger_hostd.credential import Credential

R = TypeVar("R")

_CONNECT_SECONDS = 3
_ANSWER_SECONDS = 10
FIRST_EVENT_SECONDS = 8
_KEEP_ALIVE_SECONDS = 45  # shorter than the coordinator's, so that it never closes what we are reusing
_EVENT_BYTES = 64 * limits.MIB  # a page of mail is far less, but the list of claims grows with the fleet

_parsed = cache(URL)


class Link:
    def __init__(self, client: aiohttp.ClientSession, url: str, credential: Credential | None = None) -> None:
        self._client, self._url, self._credential = client, url, credential
        self._headers = {"Content-Type": "application/json"} | versions.HEADERS
        self.online = False  # the stream is open, and has caught up
        self.problem: RogerError | None = None  # why it is not
        self.clone: RogerError | None = None  # another daemon has this one's credential
        self._stalled = asyncio.Event()

    def present(self, ticket: str) -> None:
        """With every request from now on. It tells this daemon from a clone."""
        self._headers[DAEMON_HEADER] = ticket

    async def mend(self, *prompts: Callable[[], None]) -> None:
        """After a timeout, calls fail at once, and only this waits for the coordinator to answer again."""
        while True:
            await self._stalled.wait()
            while not await self._answers():
                await asyncio.sleep(1)
            self._stalled.clear()
            for prompt in prompts:
                prompt()

    async def _answers(self) -> bool:
        try:
            async with await self._open("GET", "/health", {}, _CONNECT_SECONDS):
                return True
        except Exception:  # see _translated_errors
            return False

    async def call(
        self, operation: Operation[..., R], request: object, session: str | None = None, workspace: str | None = None
    ) -> R:
        named = {SESSION_HEADER: session, WORKSPACE_HEADER: workspace and quote(workspace)}
        headers = {name: value for name, value in named.items() if value}
        answer, _ = await self.post(operation, wire.encode(request), headers, patience(request))
        return answer

    async def post(
        self, operation: Operation[..., R], body: bytes, headers: dict[str, str], wait: float = 0
    ) -> tuple[R, bytes]:
        """The answer, and its bytes."""
        if self._stalled.is_set():
            raise self._unavailable("no answer in time")
        with self._translated_errors():
            async with await self._request("POST", operation.path, headers, _ANSWER_SECONDS + wait, body) as answer:
                return wire.load(operation.response, raw := await answer.read()), raw

    async def events(self, *, replay: bool) -> AsyncGenerator[Event]:
        """Ends only with an error. Three missed pings count as one, which is how a half-open link is found."""
        async with aclosing(self._stream(replay=replay)) as events:
            try:
                async with asyncio.timeout(FIRST_EVENT_SECONDS):  # the coordinator sends one at once
                    first = await anext(events)
            except TimeoutError:
                raise await self._silence() from None
            yield first
            async for event in events:
                yield event

    async def _silence(self) -> RogerError:
        if not await self._answers():
            self._stalled.set()
            return self._unavailable("no answer in time")
        message = f"{self._url} answers requests, but no event comes through: a proxy buffers the event stream."
        return RogerError("unavailable", message, {"cause": "buffering"})

    async def probe(self) -> None:
        """Returns once an event has come through."""
        async with aclosing(self.events(replay=False)) as events:
            await anext(events)

    async def _stream(self, *, replay: bool) -> AsyncGenerator[Event]:
        path, headers = f"{STREAM_PATH}?replay={json.dumps(replay)}", {"Accept": "text/event-stream"}
        with self._translated_errors():
            async with await self._request("GET", path, headers, 3 * limits.PING_SECONDS) as answer:
                if answer.content_type != "text/event-stream":
                    raise self._unavailable("the answer was not a coordinator's")
                while (line := await answer.content.readline(max_line_length=_EVENT_BYTES)).endswith(b"\n"):
                    if line.startswith(b"data:"):  # an event is one such line, and the rest are pings
                        yield wire.load(Event, line[len(b"data:") :])
        raise self._unavailable("it closed the stream")

    async def ca(self) -> bytes:
        with self._translated_errors():
            async with await self._open("GET", CA_PATH, {"Accept-Encoding": "identity"}, _ANSWER_SECONDS) as answer:
                if answer.status >= 500:
                    raise self._unavailable(f"it answered HTTP {answer.status} when asked for its CA")
                body = b""
                while len(body) <= limits.REQUEST_BYTES and (chunk := await answer.content.readany()):
                    body += chunk
                return body

    async def _request(
        self, method: str, path: str, headers: dict[str, str], seconds: float, body: bytes | None = None
    ) -> aiohttp.ClientResponse:
        """With the credential. Raises unless it succeeded, or a bad credential would pass for a network fault."""
        assert self._credential is not None
        credential = self._credential.value
        while True:
            answer = await self._open(method, path, headers | {"Authorization": f"Bearer {credential}"}, seconds, body)
            if answer.status < 300:
                return answer
            async with answer:
                error = self._error_in(await answer.read(), answer.status)
            if answer.status != 401 or not (rotated := self._credential.after(credential)):
                raise error
            credential = rotated

    async def _open(
        self, method: str, path: str, headers: dict[str, str], seconds: float, body: bytes | None = None
    ) -> aiohttp.ClientResponse:
        # A write that stalls trips no read timeout, so a request with a body has a deadline as a whole too.
        timeout = aiohttp.ClientTimeout(3 * seconds if body else None, connect=_CONNECT_SECONDS, sock_read=seconds)
        options: dict[str, Any] = {"data": body, "timeout": timeout, "allow_redirects": False}
        return await self._client.request(method, _parsed(self._url + path), headers=self._headers | headers, **options)

    def _error_in(self, body: bytes, status: int) -> RogerError:
        try:
            return RogerError.from_wire(json.loads(body))
        except (ValueError, KeyError, TypeError):
            return self._unavailable(f"something else answered in its place, with HTTP {status}")

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except ValidationError:
            raise self._unavailable("the answer was not a coordinator's") from None
        except TimeoutError:
            self._stalled.set()
            raise self._unavailable("no answer in time") from None
        except RogerError:
            raise
        except aiohttp.ClientConnectorCertificateError as error:
            cause = f"its certificate is not trusted. If a private CA signed it, set caFile ({error.certificate_error})"
            raise self._unavailable(cause) from None
        except aiohttp.ClientConnectorError as error:
            refused = isinstance(error.os_error, ConnectionRefusedError)
            raise self._unavailable("nothing listens there" if refused else str(error.os_error)) from None
        except aiohttp.ClientResponseError as error:  # its text would show a proxy's password
            raise self._unavailable(f"a proxy refused, or the answer was not HTTP ({error.status})") from None
        except Exception as error:  # not only the library's own: no state of the network may stop the daemon
            raise self._unavailable(str(error) or type(error).__name__) from None

    def _unavailable(self, cause: str) -> RogerError:
        return RogerError("unavailable", f"Cannot reach the coordinator at {self._url}: {cause.rstrip('.')}.")


async def offered_ca(url: str) -> bytes:
    """From whoever answers there. No secret goes with the request, and the caller must check a fingerprint."""
    async with _client(url, trust=False) as client:
        return await Link(client, url).ca()


@asynccontextmanager
async def opened(settings: HostSettings, reread: Callable[[], HostSettings] | None = None) -> AsyncIterator[Link]:
    async with _client(settings.coordinator_url, trust=_trust(settings)) as client:
        yield Link(client, settings.coordinator_url, Credential(settings, reread))


def _client(url: str, *, trust: ssl.SSLContext | bool) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=trust, limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS),
        proxy=_proxy(url),
        cookie_jar=aiohttp.DummyCookieJar(),
    )


def _proxy(url: str) -> str | None:
    """Looked up once, where the library would do so for each request. None may capture loopback."""
    target, proxies = urlsplit(url), getproxies()
    if is_loopback(target.hostname or "") or proxy_bypass(target.netloc):
        return None
    proxy = proxies.get(target.scheme) or proxies.get("all")
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


def _trust(settings: HostSettings) -> ssl.SSLContext | bool:
    try:
        return ssl.create_default_context(cafile=settings.ca_file) if settings.ca_file else True
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise RogerError("bad_config", f"Cannot use caFile {settings.ca_file}: {cause}.") from None
