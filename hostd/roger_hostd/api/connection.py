"""Serves one client of the Unix socket: a JSON request a line, and a JSON answer a line, in any order."""

import asyncio
import json
import logging
from contextlib import suppress
from typing import Any

from roger_contract import limits, wait_seconds, wire
from roger_contract.connection_limit import ConnectionLimit
from roger_contract.errors import RogerError
from roger_contract.models.local import Hello, Notification
from roger_contract.operations import ADDRESS, FOR_ONLOOKERS, HEALTH, HELLO, REPLY, SEND, TOOL, Operation
from roger_contract.versions import Peer
from roger_hostd.api import frames
from roger_hostd.api.caller import SocketCaller
from roger_hostd.api.health import health
from roger_hostd.api.hello import handle_hello
from roger_hostd.api.line_writer import LineWriter
from roger_hostd.api.methods import table, tools
from roger_hostd.host import Host
from roger_hostd.machine import lineage

log = logging.getLogger(__name__)

# With this many in progress, the client is not read, which is its flow control.
_REQUESTS = 2 * limits.BATCH_ITEMS
_QUERIES = 16  # unlike a send, each takes a connection to the coordinator, and may have a long answer

_NOTIFICATION_BYTES = limits.MIB  # a runtime that is this far behind has notifications enough
_READ_BYTES = 64 * limits.KIB


class Clients(ConnectionLimit["Connection"]):
    """All connections of the socket, and their requests that block."""

    def __init__(self, descriptors: int) -> None:
        super().__init__(descriptors)
        self.blocked: set[asyncio.Task[None]] = set()


class Connection:
    def __init__(
        self, host: Host, clients: Clients, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._host, self._clients, self._reader, self._output = host, clients, reader, LineWriter(writer)
        self._peer = Peer("client", "daemon")
        self._pid = lineage.peer_of(writer.get_extra_info("socket"))
        self._caller: SocketCaller | None = None
        self._why_no_caller = wire.invalid("Say hello first, to name the session that you act for.")
        self._is_in_hello = False
        self._requests: set[asyncio.Task[None]] = set()  # all that are in progress
        self._blocked: set[asyncio.Task[None]] = set()  # those that have asked to wait
        self._queries: set[asyncio.Task[None]] = set()  # the others, but for sends and replies

    @property
    def is_busy(self) -> bool:
        is_runtime = self._caller is not None and self._caller.last_session.runtime is self
        return is_runtime or self._is_in_hello or bool(self._requests)

    def notify(self, notification: Notification) -> None:
        if self._output.unread < _NOTIFICATION_BYTES:
            self._output.write(wire.encode(notification))

    def hang_up(self) -> None:
        self._output.abort()

    def evict(self, error: RogerError) -> None:
        self._fail(None, error)
        self._output.close()
        asyncio.get_running_loop().call_soon(self.hang_up)

    async def serve(self) -> None:
        """Answer requests until the client has no more."""
        try:
            with suppress(ConnectionError):
                await self._read_requests()
            self._stop_listening()
            # The client may only have closed its own half, so what is under way is finished and answered.
            for blocked in self._blocked:
                blocked.cancel()
            if self._requests:
                await asyncio.wait(self._requests)
        finally:
            self._clients.remove(self)
            self._stop_listening()
            for request in self._requests:
                request.cancel()
            self._output.close()
            self._caller = None  # which refers back to this, so both would stay until a garbage collection

    async def _read_requests(self) -> None:
        lines, deadline, count = frames.Lines(), None, 0
        while data := await self._read(deadline):
            self._clients.mark_active(self)
            for line in lines.feed(data):
                if self._output.is_closing:
                    return
                if isinstance(line, RogerError):
                    self._fail(None, line)
                else:
                    await self._take(line)
                await self._wait_for_room()
                if (count := count + 1) % limits.BATCH_ITEMS == 0:  # nothing above need wait, so others get a turn
                    await asyncio.sleep(0)
            if not lines.is_amid_line:
                deadline = None
            elif deadline is None or b"\n" in data:
                deadline = asyncio.get_running_loop().time() + limits.REQUEST_SECONDS
        for error in lines.end():
            self._fail(None, error)

    async def _read(self, deadline: float | None) -> bytes:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                return await self._reader.read(_READ_BYTES)
        late = f"The request had no end after {limits.REQUEST_SECONDS} s, and was not carried out. Send it again."
        self._fail(None, RogerError("unavailable", late))
        raise ConnectionAbortedError

    async def _wait_for_room(self) -> None:
        await self._output.drain()
        if len(self._queries) >= _QUERIES:
            await asyncio.wait(self._queries, return_when=asyncio.FIRST_COMPLETED)
        elif len(self._requests) >= _REQUESTS:
            await asyncio.wait(self._requests, return_when=asyncio.FIRST_COMPLETED)

    async def _take(self, line: bytes) -> None:
        """Parse a request and start it. A hello is finished first, so that a client need not wait for its answer."""
        request_id, operation = None, None
        try:
            frame = wire.decode(line)
            request_id = frames.id_of(frame)
            operation = frames.operation_of(frame)
            if operation is HELLO:  # its protocol comes first, because another may spell the rest otherwise
                self._peer = frames.peer_of(frame.get("params"))
                self._peer.admit()
            request = wire.parse(operation.request, {} if frame.get("params") is None else frame["params"])
            if operation is HELLO:
                await self._answer(request_id, operation, request, None)
            else:
                self._start(request_id, operation, request)
        except RogerError as error:
            if operation is HELLO:  # what follows must not be done for an earlier identity
                self._caller, self._why_no_caller = None, error
            self._fail(request_id, error)

    def _start(self, request_id: object, operation: Operation[..., Any], request: object) -> None:
        """Give a request its own task. Tasks start in order, so sends and replies keep theirs."""
        groups = [self._requests]
        if wait_seconds.of_request(request):
            self._require_room_to_block()
            groups += [self._blocked, self._clients.blocked]
        elif operation not in (SEND, REPLY):
            groups.append(self._queries)
        task = asyncio.create_task(self._answer(request_id, operation, request, self._caller))
        for group in groups:
            group.add(task)
            task.add_done_callback(group.discard)

    def _require_room_to_block(self) -> None:
        """Refuse a request that blocks beyond its share, since it may hold a connection upstream for a day."""
        for where, blocked, share in (("connection", self._blocked, 8), ("host", self._clients.blocked, 2)):
            if len(blocked) >= self._clients.capacity // share:
                raise RogerError("unavailable", f"{len(blocked)} requests wait on this {where}. Let some end first.")

    async def _answer(
        self, request_id: object, operation: Operation[..., Any], request: Any, caller: SocketCaller | None
    ) -> None:
        try:
            result = await self._perform(operation, request, caller)
        except RogerError as error:
            self._fail(request_id, error)
        except Exception:
            log.exception("%s failed", operation.name)
            self._fail(request_id, RogerError("internal", "The daemon failed. Its log has the cause."))
        else:
            self._output.write(b'{"id":%b,"result":%b}' % (json.dumps(request_id).encode(), wire.encode(result)))

    async def _perform(self, operation: Operation[..., Any], request: Any, caller: SocketCaller | None) -> object:
        if operation is HELLO:
            return await self._hello(request)
        if operation is HEALTH:
            return await health(self._host)
        if caller is None:
            raise self._why_no_caller
        if caller.is_onlooker:
            if operation not in FOR_ONLOOKERS and operation is not ADDRESS:
                raise RogerError("forbidden", f"An onlooker cannot {operation.name}. Say hello without `onlooker`.")
            return await table.perform(caller, operation, request)
        session = caller.session
        session.requests += 1
        self._host.roster.activate(session)
        try:
            if operation is TOOL:  # which performs other operations in turn
                return await tools.ToolRun(caller, request).result()
            return await table.perform(caller, operation, request)
        finally:
            session.requests -= 1
            session.used_at = self._host.clock()

    async def _hello(self, hello: Hello) -> object:
        self._stop_listening()
        self._caller, self._is_in_hello = None, True
        try:
            self._caller = await handle_hello(self._host, self, hello, self._peer, self._pid)
        except RogerError as error:
            self._why_no_caller = error
            raise
        finally:
            self._is_in_hello = False
        return self._caller.address()

    def _stop_listening(self) -> None:
        for session in self._host.roster.active.values():
            if session.runtime is self:
                session.runtime = None

    def _fail(self, request_id: object, error: RogerError) -> None:
        answer = {"id": request_id, **self._peer.explain(error).to_wire()}
        self._output.write(json.dumps(answer, separators=(",", ":")).encode())
