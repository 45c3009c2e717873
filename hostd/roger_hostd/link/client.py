"""Requests to the coordinator, and its stream. Whatever goes wrong on the way becomes one of our errors."""

import asyncio
import json
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import ExitStack, aclosing, asynccontextmanager, closing
from typing import TypeVar
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass

from pydantic import ValidationError

from roger_contract import limits, versions, wait_seconds, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import DAEMON_HEADER, SESSION_HEADER, STREAM_PATH, WORKSPACE_HEADER, Event
from roger_contract.operations import Operation
from roger_contract.settings import HostSettings, is_loopback
from roger_contract.trust import CA_PATH
from roger_hostd.link.credential import Credential
from roger_hostd.link.http import Client, Exchange, Headers

R = TypeVar("R")

_HEALTH_SECONDS = 3
_ANSWER_SECONDS = 10
FIRST_EVENT_SECONDS = 8
_EVENT_BYTES = 64 * limits.MIB  # a page of mail is far less, but the list of claims grows with the fleet


class Link:
    def __init__(self, client: Client, url: str, credential: Credential | None = None) -> None:
        self._client, self._url, self._credential = client, url, credential
        self._headers = {"Content-Type": "application/json"} | versions.HEADERS
        self.online = False  # the stream is open, and has caught up
        self.problem: RogerError | None = None  # why it is not
        self.clone: RogerError | None = None  # another daemon has this one's credential
        self.first_attempt = asyncio.Event()  # the first stream has caught up, or failed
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
            with await self._client.ask("GET", "/health", (), b"", _HEALTH_SECONDS):
                return True
        except Exception:  # see _translated
            return False

    async def call(
        self, operation: Operation[..., R], request: object, session: str | None = None, workspace: str | None = None
    ) -> R:
        named = {SESSION_HEADER: session, WORKSPACE_HEADER: workspace and quote(workspace)}
        headers = tuple((name, value) for name, value in named.items() if value)
        answer, _ = await self.post(operation, wire.encode(request), headers, wait_seconds.of_request(request))
        return answer

    async def post(
        self, operation: Operation[..., R], body: bytes, headers: Headers = (), wait: float = 0
    ) -> tuple[R, bytes]:
        """The answer, and its bytes."""
        if self._stalled.is_set():
            raise self._unavailable("no answer in time")
        try:
            with await self._request("POST", operation.path, headers, _ANSWER_SECONDS + wait, body) as answer:
                return wire.load(operation.response, raw := await answer.body()), raw
        except Exception as error:
            raise self._translated(error) from None

    async def events(self, *, replay: bool) -> AsyncGenerator[Event]:
        """Ends only with an error. Three missed pings count as one, which is how a half-open link is found."""
        path, headers = f"{STREAM_PATH}?replay={json.dumps(replay)}", (("Accept", "text/event-stream"),)
        first, unread = asyncio.timeout(FIRST_EVENT_SECONDS), bytearray()
        try:
            with ExitStack() as stack:
                async with first:  # the coordinator sends one at once
                    answer = stack.enter_context(await self._request("GET", path, headers, 3 * limits.PING_SECONDS))
                    if answer.content_type != "text/event-stream":
                        raise self._unavailable("the answer was not a coordinator's")
                    event = await _next_event(answer, unread)
                while True:
                    yield event
                    event = await _next_event(answer, unread)
        except Exception as error:
            raise await self._silence() if first.expired() else self._translated(error) from None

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

    async def ca(self) -> bytes:
        try:
            with await self._client.ask("GET", CA_PATH, (), b"", _ANSWER_SECONDS) as answer:
                if answer.status >= 500:
                    raise self._unavailable(f"it answered HTTP {answer.status} when asked for its CA")
                body = b""
                while len(body) <= limits.REQUEST_BYTES and (piece := await answer.piece()):
                    body += piece
                return body
        except Exception as error:
            raise self._translated(error) from None

    async def _request(self, method: str, path: str, headers: Headers, seconds: float, body: bytes = b"") -> Exchange:
        """With the credential. Raises unless it succeeded, or a bad credential would pass for a network fault."""
        assert self._credential is not None
        credential = self._credential.value
        while True:
            all_headers = (*self._headers.items(), *headers, ("Authorization", f"Bearer {credential}"))
            answer = await self._client.ask(method, path, all_headers, body, seconds)
            if answer.status < 300:
                return answer
            with answer:
                status, error = answer.status, self._error_in(await answer.body(), answer.status)
            if status != 401 or not (rotated := self._credential.after(credential)):
                raise error
            credential = rotated

    def _error_in(self, body: bytes, status: int) -> RogerError:
        try:
            return RogerError.from_wire(json.loads(body))
        except (ValueError, KeyError, TypeError):
            return self._unavailable(f"something else answered in its place, with HTTP {status}")

    def _translated(self, error: Exception) -> RogerError:
        """Any error at all: no state of the network may stop the daemon."""
        match error:
            case RogerError():
                return error
            case ValidationError():
                cause = "the answer was not a coordinator's"
            case TimeoutError():
                self._stalled.set()
                cause = "no answer in time"
            case ssl.SSLCertVerificationError():
                cause = f"its certificate is not trusted. If a private CA signed it, set caFile ({error})"
            case ConnectionRefusedError():
                cause = "nothing listens there"
            case _:
                cause = str(error) or type(error).__name__
        return self._unavailable(cause)

    def _unavailable(self, cause: str) -> RogerError:
        return RogerError("unavailable", f"Cannot reach the coordinator at {self._url}: {cause.rstrip('.')}.")


async def _next_event(answer: Exchange, unread: bytearray) -> Event:
    searched = 0
    while True:
        if (end := unread.find(b"\n", searched)) >= 0:
            line, searched = unread[:end], 0
            del unread[: end + 1]
            if line.startswith(b"data:"):  # an event is one such line, and the rest are pings
                return wire.load(Event, bytes(line[len(b"data:") :]))
        elif (searched := len(unread)) > _EVENT_BYTES:
            raise ConnectionError("an event had no end")
        elif piece := await answer.piece():
            unread += piece
        else:
            raise ConnectionError("it closed the stream")


async def offered_ca(url: str) -> bytes:
    """From whoever answers there. No secret goes with the request, and the caller must check a fingerprint."""
    anybody = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anybody.check_hostname, anybody.verify_mode = False, ssl.CERT_NONE
    with closing(Client(url, anybody, _proxy(url))) as client:
        return await Link(client, url).ca()


@asynccontextmanager
async def open_link(settings: HostSettings, reread: Callable[[], HostSettings] | None = None) -> AsyncIterator[Link]:
    url = settings.coordinator_url
    with closing(Client(url, _trust(settings), _proxy(url))) as client:
        yield Link(client, url, Credential(settings, reread))


def _proxy(url: str) -> str | None:
    """The one that the environment names. None may capture loopback."""
    target, proxies = urlsplit(url), getproxies()
    if is_loopback(target.hostname or "") or proxy_bypass(target.netloc):
        return None
    proxy = proxies.get(target.scheme) or proxies.get("all")
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


def _trust(settings: HostSettings) -> ssl.SSLContext | None:
    if not (settings.ca_file or urlsplit(settings.coordinator_url).scheme == "https"):
        return None
    try:
        return ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise RogerError("bad_config", f"Cannot use caFile {settings.ca_file}: {cause}.") from None
