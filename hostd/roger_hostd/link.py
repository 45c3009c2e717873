"""HTTP to the coordinator. No other module knows the library."""

import asyncio
import json
import ssl
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache
from typing import TypeVar
from urllib.parse import quote, urlsplit

import httpx
from httpx_sse import EventSource, SSEError
from pydantic import ValidationError

from roger_contract import limits, wire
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


_parsed = cache(httpx.URL)  # parsing is a fair part of what a request costs


class Link:
    def __init__(self, client: httpx.AsyncClient, url: str) -> None:
        self._client, self._url = client, url
        self.online = False  # the stream is open, and has caught up
        self.problem: RogerError | None = None  # why it is not
        self.clone: RogerError | None = None  # another daemon has this one's credential
        self._stalled = asyncio.Event()

    def present(self, ticket: str) -> None:
        """With every request from now on. It tells this daemon from a clone."""
        self._client.headers[DAEMON_HEADER] = ticket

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
            await self._client.get(self._url + "/health", timeout=_CONNECT_SECONDS)
        except Exception:  # see _translated_errors
            return False
        return True

    async def call(
        self, operation: Operation[..., R], request: object, session: str | None = None, workspace: str | None = None
    ) -> R:
        if self._stalled.is_set():
            raise self._unavailable("no answer in time")
        headers = {SESSION_HEADER: session, WORKSPACE_HEADER: workspace and quote(workspace)}
        with self._translated_errors():
            answer = await self._client.post(
                _parsed(self._url + operation.path),
                content=wire.encode(request),
                headers={name: value for name, value in headers.items() if value},
                timeout=httpx.Timeout(_ANSWER_SECONDS + patience(request), connect=_CONNECT_SECONDS),
            )
            self._check(answer)
            return wire.load(operation.response, answer.content)

    async def events(self, *, replay: bool) -> AsyncIterator[Event]:
        """Ends only with an error. Three missed pings count as one, which is how a half-open link is found."""
        events = self._stream(replay=replay)
        try:
            async with asyncio.timeout(FIRST_EVENT_SECONDS):  # the coordinator sends one at once
                first = await anext(events)
        except TimeoutError:
            if not await self._answers():
                self._stalled.set()
                raise self._unavailable("no answer in time") from None
            message = f"{self._url} answers requests, but no event comes through: a proxy buffers the event stream."
            raise RogerError("unavailable", message, {"cause": "buffering"}) from None
        yield first
        async for event in events:
            yield event

    async def probe(self) -> None:
        """Returns once an event has come through. It ends by cancelling: a break would leave httpx half closed."""
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as limit:
                async for _ in self.events(replay=False):
                    if limit.when() is None:
                        limit.reschedule(0)

    async def _stream(self, *, replay: bool) -> AsyncIterator[Event]:
        with self._translated_errors():
            async with self._client.stream(
                "GET",
                self._url + STREAM_PATH,
                params={"replay": replay},
                headers={"Accept": "text/event-stream"},
                timeout=httpx.Timeout(3 * limits.PING_SECONDS, connect=_CONNECT_SECONDS),
            ) as answer:
                if not answer.is_success:  # or a bad credential would pass for a network fault
                    await answer.aread()
                    self._check(answer)
                async for event in EventSource(answer).aiter_sse():
                    if event.data:
                        yield wire.load(Event, event.data)
        raise self._unavailable("it closed the stream")

    async def ca(self) -> bytes:
        with self._translated_errors():
            async with self._client.stream("GET", self._url + CA_PATH, timeout=_ANSWER_SECONDS) as answer:
                body = b""
                async for chunk in answer.aiter_raw():
                    if len(body := body + chunk) > limits.REQUEST_BYTES:
                        break
                if answer.is_server_error:
                    raise self._unavailable(f"it answered HTTP {answer.status_code} when asked for its CA")
                return body

    def _check(self, answer: httpx.Response) -> None:
        if answer.is_success:
            return
        try:
            error = RogerError.from_wire(json.loads(answer.content))
        except (ValueError, KeyError, TypeError):
            error = self._unavailable(f"something else answered in its place, with HTTP {answer.status_code}")
        raise error

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except (ValidationError, SSEError):
            raise self._unavailable("the answer was not a coordinator's") from None
        except httpx.TimeoutException:
            self._stalled.set()
            raise self._unavailable("no answer in time") from None
        except RogerError:
            raise
        except Exception as error:  # not only httpx's own: a reset right after connecting is an AttributeError
            cause = str(error) or type(error).__name__
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                cause = f"its certificate is not trusted. If a private CA signed it, set caFile ({cause})"
            raise self._unavailable(cause) from None

    def _unavailable(self, cause: str) -> RogerError:
        return RogerError("unavailable", f"Cannot reach the coordinator at {self._url}: {cause.rstrip('.')}.")


class _Bearer(httpx.Auth):
    def __init__(self, credential: Credential) -> None:
        self._credential = credential

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        request.headers["Authorization"] = f"Bearer {(used := self._credential.value)}"
        if (yield request).status_code == 401 and (rotated := self._credential.after(used)):
            request.headers["Authorization"] = f"Bearer {rotated}"
            yield request


async def offered_ca(url: str) -> bytes:
    """From whoever answers there. No secret goes with the request, and the caller must check a fingerprint."""
    async with httpx.AsyncClient(
        headers={"Accept-Encoding": "identity"}, verify=False, trust_env=not is_loopback(urlsplit(url).hostname or "")
    ) as client:
        return await Link(client, url).ca()


def _trust(settings: HostSettings) -> ssl.SSLContext | bool:
    if settings.coordinator_url.startswith("http:"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used, and far quicker than loading every root
    try:
        return ssl.create_default_context(cafile=settings.ca_file) if settings.ca_file else True
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise RogerError("bad_config", f"Cannot use caFile {settings.ca_file}: {cause}.") from None


@asynccontextmanager
async def opened(settings: HostSettings, reread: Callable[[], HostSettings] | None = None) -> AsyncIterator[Link]:
    async with httpx.AsyncClient(
        auth=_Bearer(Credential(settings, reread)),
        headers={"Content-Type": "application/json"},
        verify=_trust(settings),
        trust_env=not is_loopback(urlsplit(settings.coordinator_url).hostname or ""),  # or a proxy captures it
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=8, keepalive_expiry=_KEEP_ALIVE_SECONDS),
    ) as client:
        yield Link(client, settings.coordinator_url)
