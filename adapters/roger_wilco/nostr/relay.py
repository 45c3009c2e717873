"""One connection to a relay, as one key. All that the relay says is checked, and what makes no sense is dropped."""

import asyncio
import json
import logging
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from itertools import count
from typing import Any, NamedTuple

import truststore
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.frames import CloseCode

from roger_contract import limits
from roger_wilco.nostr.events import AUTH, Event, Signer

log = logging.getLogger(__name__)

Filter = dict[str, Any]

_ANSWER_SECONDS = 20
_LARGEST_FRAME = 16 * limits.MIB  # a larger one ends the connection
_LARGEST_EVENT = 512 * limits.KIB  # a larger one is dropped unread. The longest body, escaped, is smaller
_UNREAD_EVENTS = 1000  # of one subscription. Later ones are dropped, and found by the next query
_LIVE = "live-"  # starts the name of a subscription that wants no stored events
_PREFIXES = ("auth-required", "rate-limited", "error", "invalid", "restricted", "blocked", "pow", "mute", "duplicate")


class RelayTrouble(Exception):
    """The relay cannot be used now. The message is in our own words, since agents can read it."""


class Answer(NamedTuple):
    """A relay's answer to an event or a query."""

    ok: bool
    text: str = ""

    @property
    def prefix(self) -> str:
        """The standard prefix of a refusal. Unlike the rest of its text, it is safe to show an agent."""
        inner = self.text.removeprefix("blocked: ")  # nostr-sdk's relay puts that before the words of its policy
        found = (known for text in (inner, self.text) for known in _PREFIXES if text.startswith(f"{known}:"))
        return next(found, "no reason that we know")

    @property
    def is_taken(self) -> bool:
        return self.ok or self.prefix == "duplicate"

    @property
    def is_temporary(self) -> bool:
        return not self.ok and self.prefix in ("auth-required", "rate-limited", "error")

    @property
    def needs_admission(self) -> bool:
        """Whether it is how relays refuse a key that is not in the group."""
        return not self.ok and self.prefix in ("restricted", "blocked")


class Refused(RelayTrouble):
    """The relay will not answer a query."""


@asynccontextmanager
async def connected(url: str, signer: Signer) -> AsyncIterator["Relay"]:
    options: dict[str, Any] = (
        {"ssl": truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)} if url.startswith("wss:") else {"proxy": None}
    )
    try:
        socket = await connect(url, max_size=_LARGEST_FRAME, close_timeout=1, **options)
    except (OSError, ValueError, ImportError, WebSocketException) as error:  # the third is for a SOCKS proxy
        raise RelayTrouble(f"the relay cannot be reached ({type(error).__name__})") from None
    relay = Relay(socket, url, signer)
    listening = asyncio.create_task(relay.listen())
    try:
        yield relay
    finally:
        listening.cancel()
        await socket.close()


class Relay:
    def __init__(self, socket: ClientConnection, url: str, signer: Signer) -> None:
        self._socket, self._url, self.signer = socket, url, signer
        self._numbers = count()
        self._answers: dict[str, Answer | None] = {}  # that are awaited, by event or subscription
        self._events: dict[str, list[Event]] = {}  # by subscription
        self._challenge = self._answered_challenge = ""
        self._is_closed = False
        self._changed = asyncio.Event()

    async def publish(self, event: Event) -> Answer:
        try:
            return await self._ask(event.id, ["EVENT", asdict(event)])
        except RelayTrouble:
            if self._socket.close_code == CloseCode.MESSAGE_TOO_BIG:  # or it would hold up all later ones for good
                return Answer(False, "invalid: too large")
            raise

    async def query(self, wanted: Filter) -> list[Event]:
        """Return one page of the stored events that the relay says match."""
        name = await self._subscribe(wanted)
        return await self.unsubscribe(name)

    async def own_events(self, wanted: Filter) -> list[Event]:
        """Find events of the connection's own key, as far as the relay lets it read."""
        try:
            found = await self.query(wanted | {"authors": [self.signer.key]})
        except Refused:
            return []
        return [event for event in found if event.pubkey == self.signer.key and event.kind in wanted["kinds"]]

    async def labelled_event(self, group: str, kind: int, label: str) -> Event | None:
        """Find the event of the connection's own key whose `d` tag is this label."""
        found = await self.own_events({"kinds": [kind], "#h": [group], "#d": [label]})
        return next((event for event in found if [label] in event.tagged("d")), None)

    async def watch(self, wanted: Filter) -> str:
        """Subscribe to the events that come from now on. Some relays send stored ones whatever the limit."""
        return await self._subscribe(wanted | {"limit": 0}, _LIVE)

    async def _subscribe(self, wanted: Filter, prefix: str = "stored-") -> str:
        """Open a subscription, and return its name once its stored events have come."""
        self._events[name := f"{prefix}{next(self._numbers)}"] = []
        if not (answer := await self._ask(name, ["REQ", name, wanted])).ok:
            self._events.pop(name, None)
            log.warning("%s refused a query of %s: %a", self._url, self.signer.key, answer.text[:200])
            raise Refused(f"the relay does not let the bridge read ({answer.prefix})")
        return name

    async def unsubscribe(self, name: str) -> list[Event]:
        await self._send(["CLOSE", name])
        return self._events.pop(name, [])

    async def next_events(self, name: str) -> list[Event]:
        """Wait for a subscription's events, and take all that have come."""
        await self._until(lambda: self._events.get(name) != [])
        if name not in self._events:
            raise RelayTrouble("the relay ended the subscription")
        taken, self._events[name] = self._events[name], []
        return taken

    async def _ask(self, about: str, frame: list[Any]) -> Answer:
        """Send a frame, and wait for its answer. Some relays challenge at once, and others only when they refuse."""
        await self._authenticate()
        answer = await self._exchange(about, frame)
        if answer.prefix == "auth-required":
            await _in_time(self._until(lambda: bool(self._challenge)))
        if not answer.is_taken and self._challenge != self._answered_challenge:
            await self._authenticate()
            answer = await self._exchange(about, frame)
        return answer

    async def _authenticate(self) -> None:
        """Answer the relay's latest challenge (NIP-42), if that has yet to be done."""
        if (challenge := self._challenge) != self._answered_challenge:
            proof = self.signer.sign(AUTH, "", [["relay", self._url], ["challenge", challenge]], time.time())
            if not (answer := await self._exchange(proof.id, ["AUTH", asdict(proof)])).ok:
                log.warning("%s did not admit %s: %a", self._url, self.signer.key, answer.text[:200])
            self._answered_challenge = challenge

    async def _exchange(self, about: str, frame: list[Any]) -> Answer:
        self._answers[about] = None
        try:
            await self._send(frame)
            await _in_time(self._until(lambda: self._answers[about] is not None))
            return self._answers[about] or Answer(False)
        finally:
            del self._answers[about]

    async def _send(self, frame: list[Any]) -> None:
        try:
            await _in_time(self._socket.send(json.dumps(frame, ensure_ascii=False)))
        except ConnectionClosed:
            raise RelayTrouble("the relay closed the connection") from None

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if self._is_closed:
                raise RelayTrouble("the relay closed the connection")
            self._changed.clear()
            await self._changed.wait()

    async def listen(self) -> None:
        """Take in what the relay says, until the connection ends."""
        try:
            with suppress(ConnectionClosed):
                async for text in self._socket:
                    with suppress(ValueError, RecursionError):
                        self._take(json.loads(text) if len(text) <= _LARGEST_EVENT else None)
                    self._changed.set()
                    await asyncio.sleep(0)  # or a flood would keep every other link waiting
        finally:
            self._is_closed = True
            self._changed.set()

    def _take(self, frame: Any) -> None:
        match frame:
            case ["EVENT", str(name), fields] if name in self._events and len(self._events[name]) < _UNREAD_EVENTS:
                self._events[name] += filter(None, [Event.verified(fields)])
            case ["OK", str(about), bool(ok), *rest] if about in self._answers:
                self._answers[about] = Answer(ok, str(rest[0]) if rest else "")
            case ["EOSE", str(name), *_] if name in self._answers:
                self._answers[name] = Answer(True)
                if name.startswith(_LIVE):
                    self._events[name] = []
            case ["CLOSED", str(name), *rest] if name in self._answers and not self._answers[name]:
                self._answers[name] = Answer(False, str(rest[0]) if rest else "")
            case ["CLOSED", str(name), *_] if name in self._events and not self._events[name]:
                del self._events[name]
            case ["AUTH", str(challenge), *_] if challenge.isprintable():
                self._challenge = challenge


async def _in_time(step: Awaitable[None]) -> None:
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            await step
    except TimeoutError:
        raise RelayTrouble("the relay does not answer") from None
