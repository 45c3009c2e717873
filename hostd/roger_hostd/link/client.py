"""The coordinator's client: operations and the event stream, with the host's credential.

While the coordinator hangs, or has asked to be left alone, calls fail at once, so that sends are queued without delay.
"""

import asyncio
import json
import math
import time
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from typing import TypeVar
from urllib.parse import quote, urlencode

from pydantic import ValidationError

from roger_contract import limits, versions, wait_seconds, wire
from roger_contract.errors import RogerError
from roger_contract.models.attachments import FILES_PATH, MEDIA_TYPE, Uploaded
from roger_contract.models.link import (
    DAEMON_HEADER,
    ONLOOKER_HEADER,
    SESSION_HEADER,
    STREAM_PATH,
    WORKSPACE_HEADER,
    Event,
)
from roger_contract.operations import Operation
from roger_contract.settings import HostSettings
from roger_contract.trust import CA_PATH
from roger_hostd.link import tls
from roger_hostd.link.credential import Credential
from roger_hostd.link.http import NOT_A_COORDINATOR, Headers, HttpClient, TimedOut
from roger_hostd.timing import Wakeup

T = TypeVar("T")

_HEALTH_SECONDS = 3
_ANSWER_SECONDS = 10
FIRST_EVENT_SECONDS = 8


class Link:
    def __init__(self, http: HttpClient, credential: Credential) -> None:
        self._http, self._credential = http, credential
        self.ticket: str | None = None  # goes with every request, and tells this daemon from a clone
        self.online = False  # the stream is open, and has caught up
        self.problem: RogerError | None = None  # why it is not
        self.clone: RogerError | None = None  # another daemon has this one's credential
        self.first_attempt = asyncio.Event()  # the first stream has caught up, or failed
        self._hung = asyncio.Event()
        self._retry_at, self._retry_cause = 0.0, ""

    async def call(
        self,
        operation: Operation[..., T],
        request: object,
        session: str | None = None,
        workspace: str | None = None,
        *,
        onlooker: str | None = None,
    ) -> T:
        """Carry out an operation on the coordinator, for this session if one is named."""
        if self._hung.is_set():
            raise self._http.timed_out()
        named = {SESSION_HEADER: session, WORKSPACE_HEADER: workspace and quote(workspace), ONLOOKER_HEADER: onlooker}
        own = {"Content-Type": "application/json"} | {name: value for name, value in named.items() if value}
        body, wait = wire.encode(request), wait_seconds.of_request(request)
        answer = await self._attempt(
            lambda headers: self._http.post(operation.path, headers | own, body, seconds=_ANSWER_SECONDS, wait=wait)
        )
        return self._load(operation.response, answer)

    async def upload(self, read: Callable[[], AsyncIterable[bytes]], size: int, path: str = FILES_PATH) -> Uploaded:
        """Upload a file. `read` gives its bytes, anew for each attempt."""
        own = {"Content-Type": MEDIA_TYPE}
        answer = await self._attempt(lambda headers: self._http.put(path, headers | own, read(), size))
        return self._load(Uploaded, answer)

    async def download(
        self, message_id: str, name: str, save: Callable[[AsyncIterable[bytes]], Awaitable[None]]
    ) -> None:
        """Have `save` take a message's attachment as it comes."""
        if self._hung.is_set():
            raise self._http.timed_out()
        path = f"{FILES_PATH}?{urlencode({'id': message_id, 'name': name})}"
        await self._attempt(lambda headers: self._http.download(path, headers, save))

    async def events(self, *, replay: bool) -> AsyncGenerator[Event]:
        """Yield the events of this host's stream. It ends only with an error.

        Three missed pings are an error too, which is how a half-open connection is found.
        """
        path = f"{STREAM_PATH}?replay={json.dumps(replay)}"

        async def connect(headers: Headers) -> tuple[str, AsyncGenerator[str]]:
            stream = self._http.events(path, headers, seconds=3 * limits.PING_SECONDS)
            return await anext(stream), stream

        try:
            async with asyncio.timeout(FIRST_EVENT_SECONDS):  # the coordinator sends one at once
                first, stream = await self._attempt(connect)
        except TimeoutError:
            raise await self._explain_silence() from None
        async with aclosing(stream):
            yield self._load(Event, first)
            try:
                async for data in stream:
                    yield self._load(Event, data)
            except TimedOut:
                self._hung.set()
                raise

    async def probe(self) -> None:
        """Open the stream, and return once an event has come through."""
        async with aclosing(self.events(replay=False)) as events:
            await anext(events)

    async def recover_from_hangs(self, *waiting: Wakeup) -> None:
        """After each timeout, ask the coordinator until it no longer hangs, and then wake these loops."""
        while True:
            await self._hung.wait()
            while isinstance(await self._health_problem(), TimedOut):
                await asyncio.sleep(1)
            self._hung.clear()
            for wakeup in waiting:
                wakeup.set()

    async def _attempt(self, request: Callable[[Headers], Awaitable[T]]) -> T:
        """Make a request with this host's headers, and once more if its credential has just been rotated."""
        while True:
            if (seconds := self._retry_at - time.monotonic()) > 0:
                raise RogerError("unavailable", self._retry_cause, {"retryAfter": math.ceil(seconds)})
            credential = self._credential.value
            headers = versions.HEADERS | {"Authorization": f"Bearer {credential}"}
            try:
                return await request(headers | {DAEMON_HEADER: self.ticket} if self.ticket else headers)
            except TimedOut:
                self._hung.set()
                raise
            except RogerError as error:
                if error.code == "unauthorized" and self._credential.replace(credential):
                    continue
                if error.transient and error.retry_after:  # `rate_limited` is not transient: it is for one recipient
                    self._retry_at, self._retry_cause = time.monotonic() + error.retry_after, error.message
                raise

    async def _health_problem(self) -> RogerError | None:
        try:
            await self._http.get("/health", seconds=_HEALTH_SECONDS)
        except RogerError as error:
            return error
        return None

    async def _explain_silence(self) -> RogerError:
        """Make the error for a stream whose first event never came."""
        if problem := await self._health_problem():
            if isinstance(problem, TimedOut):
                self._hung.set()
            return problem
        message = f"{self._http.url} answers requests, but no event comes through: a proxy buffers the event stream."
        return RogerError("unavailable", message, {"cause": "buffering"})

    def _load(self, model: type[T], answer: bytes | str) -> T:
        try:
            return wire.load(model, answer)
        except ValidationError:
            raise self._http.unavailable(NOT_A_COORDINATOR) from None


@asynccontextmanager
async def open_link(settings: HostSettings, reread: Callable[[], HostSettings] | None = None) -> AsyncIterator[Link]:
    """Yield a link with these settings. `reread` gives the current ones, in case the credential is rotated."""
    async with aclosing(HttpClient(settings.coordinator_url, tls.trust(settings.ca_file), settings.port_lock)) as http:
        yield Link(http, Credential(settings, reread))


async def offered_ca(url: str) -> bytes:
    """Fetch the CA of whoever answers at this URL, without any secret. The caller must check its fingerprint."""
    async with aclosing(HttpClient(url, tls.unverified())) as http:
        return await http.get(CA_PATH, seconds=_ANSWER_SECONDS)
