"""The links between programs. Each passes through a relay, which can misbehave, also at a chosen message."""

import asyncio
import re
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from tests.faults.programs import AMBUSH_SECONDS

_REQUEST = re.compile(rb"(?:GET|POST) /v1/(\w+)")


def http(link, data, is_request):
    """Names the moment at which the coordinator's success comes back, such as `sends answered`."""
    if is_request and (found := _REQUEST.match(data)):
        link.subject = found[1].decode()
    return f"{link.subject} answered" if not is_request and data.startswith(b"HTTP/1.1 200") else None


def postgres(link, data, is_request):
    """Names the moments around a commit, such as `mail committing` and `other committed`."""
    is_mail = is_request and b'"sentAt"' in data
    link.has_begun |= is_request and b"BEGIN" in data
    link.subject = "listen" if is_request and b"LISTEN " in data else "mail" if is_mail else link.subject
    if b"COMMIT" in data or (link.subject == "mail" and not link.has_begun):  # a statement that commits by itself
        moment = f"{link.subject} {'committing' if is_request else 'committed'}"
    elif b"ROLLBACK" in data:
        moment = None
    else:
        return None
    if not is_request:
        link.subject, link.has_begun = "other", False
    return moment


@dataclass(eq=False)
class Link:
    ends: list[asyncio.StreamWriter]
    subject: str = "other"
    has_begun: bool = False  # a transaction
    silent: bool = False  # it passes nothing more, not even a close
    swallowed: int = 0

    def cut(self):
        for end in self.ends:
            end.transport.abort()


class Relay:
    def __init__(self, name, dial, protocol):
        self.name, self._dial, self._protocol = name, dial, protocol
        self.links = set()
        self.delay = 0
        self.hindered = 0  # how often something was delayed or held back
        self._partitions, self._passable = 0, asyncio.Event()
        self._passable.set()
        self._traps = {}

    @contextmanager
    def partitioned(self):
        """What is sent meanwhile arrives afterwards, as TCP would see to."""
        self._partitions += 1
        self._passable.clear()
        try:
            yield
        finally:
            self._partitions -= 1
            if not self._partitions:
                self._passable.set()

    def cut(self):
        """Whether there was anything to cut."""
        links = [link for link in self.links if not link.silent]
        for link in links:
            link.cut()
        return bool(links)

    async def at(self, moment, act):
        """Holds the message of that moment back during `act(link)`. Returns its result, or None if none came."""
        caught, done = asyncio.Future(), asyncio.Event()
        self._traps[moment] = caught, done
        try:
            await asyncio.wait([caught], timeout=AMBUSH_SECONDS)
            return await act(caught.result()) if caught.done() else None
        finally:
            self._traps.pop(moment, None)
            done.set()

    async def serve(self, reader, writer):
        link = Link([writer])
        try:
            await self._pass()
            far_reader, far_writer = await self._dial()
            link.ends.append(far_writer)
            self.links.add(link)
            await asyncio.gather(
                self._copy(link, reader, far_writer, True), self._copy(link, far_reader, writer, False)
            )
        except (OSError, asyncio.CancelledError):
            pass
        finally:
            self.links.discard(link)
            link.cut()

    async def _copy(self, link, source, sink, is_request):
        with suppress(OSError):
            while data := await source.read(1 << 18):
                await self._pass()
                if link.silent:
                    link.swallowed += 1
                    continue
                if trap := self._traps.pop(self._protocol(link, data, is_request), None):
                    trap[0].set_result(link)
                    await trap[1].wait()
                if sink.is_closing():
                    break
                sink.write(data)
                await sink.drain()
        await self._pass()
        if not link.silent:
            sink.close()

    async def _pass(self):
        if self.delay or self._partitions:
            self.hindered += 1
            await asyncio.sleep(self.delay)
            await self._passable.wait()
