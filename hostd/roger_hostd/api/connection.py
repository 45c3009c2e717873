"""One client of the Unix socket: a JSON request a line, and a JSON answer a line, in any order."""

import asyncio
import json
import logging
from contextlib import suppress
from functools import partial
from typing import Any

from roger_contract import limits, wait_seconds, wire
from roger_contract.bursts import Burst
from roger_contract.connection_limit import ConnectionLimit
from roger_contract.errors import RogerError
from roger_contract.models.local import Notification
from roger_contract.models.messages import Send
from roger_contract.operations import HEALTH, HELLO, REPLY, SEND, Operation
from roger_contract.versions import Peer
from roger_hostd.api import frames
from roger_hostd.api.caller import SocketCaller
from roger_hostd.api.health import health
from roger_hostd.api.hello import greet
from roger_hostd.api.methods import sending, table
from roger_hostd.host import Host
from roger_hostd.sessions.session import Session

log = logging.getLogger(__name__)

# Beyond these the client is not read, which is its flow control.
_IN_PROGRESS = 2 * limits.BATCH_ITEMS
_QUERIES = 16  # unlike a send, each takes a connection to the coordinator, and may have a long answer

_HINT_BYTES = limits.MIB  # a runtime that is this far behind has hints enough
_CHUNK_BYTES = 64 * limits.KIB  # is also where asyncio's `drain` begins to wait


class Clients(ConnectionLimit["Connection"]):
    def __init__(self, descriptors: int) -> None:
        super().__init__(descriptors)
        self.blocked: set[asyncio.Task[None]] = set()


class Connection:
    def __init__(
        self, host: Host, clients: Clients, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._host, self._clients, self._reader, self._writer = host, clients, reader, writer
        self._caller: SocketCaller | None = None
        self._peer = Peer("client", "daemon")
        self._refusal = wire.invalid("Say hello first, to name the session that you act for.")
        self._requests: set[asyncio.Future[Any]] = set()
        self._queries: set[asyncio.Task[None]] = set()
        self._blocked: set[asyncio.Task[None]] = set()
        self._posted = 0  # of the requests, those that are sends without a task
        self._is_greeting = False
        self._burst = Burst(self._transmit, asyncio.get_running_loop().call_soon)
        self._written = 0
        self._review: asyncio.TimerHandle | None = None

    @property
    def is_busy(self) -> bool:
        is_runtime = self._caller is not None and self._caller.greeted.runtime is self
        return is_runtime or self._is_greeting or bool(self._requests)

    def notify(self, notification: Notification) -> None:
        if self._unread() < _HINT_BYTES:
            self._write(wire.encode(notification))

    def hang_up(self) -> None:
        self._writer.transport.abort()

    def evict(self, error: RogerError) -> None:
        self._fail(None, error)
        self._close()
        asyncio.get_running_loop().call_soon(self.hang_up)

    async def serve(self) -> None:
        try:
            with suppress(ConnectionError):
                await self._read()
            self._step_down()
            # The client may only have closed its own half, so what is under way is finished and answered.
            for blocked in self._blocked:
                blocked.cancel()
            if self._requests:
                await asyncio.wait(self._requests)
        finally:
            self._clients.remove(self)
            self._step_down()
            for request in self._requests:
                request.cancel()
            self._close()
            self._expect_reading(beyond=0)

    def _close(self) -> None:
        self._burst.flush()
        self._writer.close()

    async def _read(self) -> None:
        lines, clock, deadline, taken = frames.Lines(), asyncio.get_running_loop().time, None, 0
        while data := await (self._read_until(deadline) if deadline else self._reader.read(_CHUNK_BYTES)):
            self._clients.mark_active(self)
            for line in lines.feed(data):
                if self._writer.is_closing():
                    return
                await self._take(line) if isinstance(line, bytes) else self._fail(None, line)
                if len(self._requests) >= _IN_PROGRESS or self._queries or self._review:
                    await self._make_room()
                if (taken := taken + 1) % limits.BATCH_ITEMS == 0:  # nothing above need wait, so others get a turn
                    await asyncio.sleep(0)
            if not lines.is_amid_line:
                deadline = None
            elif deadline is None or b"\n" in data:
                deadline = clock() + limits.REQUEST_SECONDS
        for error in lines.end():
            self._fail(None, error)

    async def _read_until(self, deadline: float) -> bytes:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                return await self._reader.read(_CHUNK_BYTES)
        late = f"The request had no end after {limits.REQUEST_SECONDS} s, and was not carried out. Send it again."
        self._fail(None, RogerError("unavailable", late))
        raise ConnectionAbortedError

    async def _make_room(self) -> None:
        await self._writer.drain()
        if len(self._queries) >= _QUERIES:
            await asyncio.wait(self._queries, return_when=asyncio.FIRST_COMPLETED)
        elif len(self._requests) >= _IN_PROGRESS:
            await asyncio.wait(self._requests, return_when=asyncio.FIRST_COMPLETED)

    def _step_down(self) -> None:
        for session in self._host.roster.sessions.values():
            if session.runtime is self:
                session.runtime = None

    async def _take(self, line: bytes) -> None:
        request_id, operation = None, None
        try:
            frame = wire.decode(line)
            request_id = frames.id_of(frame)
            operation = frames.operation_of(frame)
            if operation is HELLO:  # before the rest of it, which another protocol may spell otherwise
                self._peer = frames.peer_of(frame.get("params"))
                self._peer.admit()
            request = wire.parse(operation.request, {} if frame.get("params") is None else frame["params"])
        except RogerError as error:
            if operation is HELLO:  # what follows must not be done for an earlier identity
                self._caller, self._refusal = None, error
            self._fail(request_id, error)
            return
        if operation is HELLO:  # nothing is read meanwhile, so a client need not wait for the answer
            self._is_greeting = True
            await self._answer(request_id, operation, request, None)
            self._is_greeting = False
            return
        if operation is SEND and self._post(request_id, request):
            return
        groups: list[set[Any]] = [self._requests]
        if wait_seconds.of_request(request):
            if refusal := self._no_room_to_block():
                self._fail(request_id, refusal)
                return
            groups += [self._blocked, self._clients.blocked]
        elif operation is not SEND and operation is not REPLY:
            groups.append(self._queries)
        task = asyncio.create_task(self._answer(request_id, operation, request, self._caller))
        for group in groups:
            group.add(task)
            task.add_done_callback(group.discard)

    def _post(self, request_id: object, request: Send) -> bool:
        """A send needs no task, which would cost as much as the rest, unless it must wait or could overtake one."""
        if not self._caller or request.await_recipient or len(self._requests) > self._posted:
            return False
        try:
            verdict = sending.post(self._caller, request)
        except Exception:  # nothing was done, and a task will meet the same and answer it
            return False
        self._requests.add(verdict)
        self._posted += 1
        (session := self._caller.session).requests += 1
        verdict.add_done_callback(partial(self._pass_on, request_id, session))
        return True

    def _no_room_to_block(self) -> RogerError | None:
        """A request that blocks may hold a connection to the coordinator for a day."""
        for where, blocked, share in (("connection", self._blocked, 8), ("host", self._clients.blocked, 2)):
            if len(blocked) >= self._clients.capacity // share:
                return RogerError("unavailable", f"{len(blocked)} requests wait on this {where}. Let some end first.")
        return None

    async def _answer(
        self, request_id: object, operation: Operation[..., Any], request: Any, caller: SocketCaller | None
    ) -> None:
        try:
            result = await (self._hello(request) if operation is HELLO else self._perform(caller, operation, request))
        except RogerError as error:
            self._fail(request_id, error)
        except Exception:
            log.exception("%s failed", operation.name)
            self._fail(request_id, RogerError("internal", "The daemon failed. Its log has the cause."))
        else:
            self._succeed(request_id, result)

    def _pass_on(self, request_id: object, session: Session, verdict: asyncio.Future[Any]) -> None:
        self._requests.discard(verdict)
        self._posted -= 1
        session.requests -= 1
        session.used_at = self._host.clock()
        try:
            if not verdict.cancelled():
                self._succeed(request_id, verdict.result())
        except RogerError as error:
            self._fail(request_id, error)

    async def _hello(self, request: Any) -> object:
        self._step_down()
        self._caller = None
        try:
            self._caller = await greet(self._host, self, request, self._peer)
        except RogerError as error:
            self._refusal = error
            raise
        return self._caller.address()

    async def _perform(self, caller: SocketCaller | None, operation: Operation[..., Any], request: Any) -> object:
        if operation is HEALTH:
            return await health(self._host)
        if caller is None:
            raise self._refusal
        session = caller.session
        session.requests += 1
        try:
            return await table.perform(caller, operation, request)
        finally:
            session.requests -= 1
            session.used_at = self._host.clock()

    def _succeed(self, request_id: object, result: object) -> None:
        echo = b"%d" % request_id if type(request_id) is int else json.dumps(request_id).encode()
        self._write(b'{"id":%b,"result":%b}' % (echo, wire.encode(result)))

    def _fail(self, request_id: object, error: RogerError) -> None:
        answer = {"id": request_id, **self._peer.explain(error).to_wire()}
        self._write(json.dumps(answer, separators=(",", ":")).encode())

    def _write(self, line: bytes) -> None:
        self._burst.write(line + b"\n")
        if self._burst.size > _CHUNK_BYTES:  # from here on it counts as unread
            self._burst.flush()

    def _transmit(self, lines: bytes) -> None:
        if self._writer.is_closing():
            return
        if self._unread() > limits.UNREAD_BYTES:
            self.hang_up()
            return
        self._writer.write(lines)
        self._written += len(lines)
        self._expect_reading(beyond=_CHUNK_BYTES)

    def _unread(self) -> int:
        return self._writer.transport.get_write_buffer_size()

    def _expect_reading(self, *, beyond: int) -> None:
        if self._review is None and (unread := self._unread()) > beyond:
            loop = asyncio.get_running_loop()
            self._review = loop.call_later(limits.UNREAD_SECONDS, self._require_reading, self._written - unread)

    def _require_reading(self, read_before: int) -> None:
        self._review = None
        if self._unread() and self._written - self._unread() == read_before:
            self.hang_up()
        else:
            self._expect_reading(beyond=0)
