"""One client of the Unix socket: a JSON request a line, and a JSON answer a line, in any order."""

import asyncio
import json
import logging
from contextlib import suppress
from typing import Any

from roger_contract import limits, wire
from roger_contract.errors import RogerError, Unfamiliar
from roger_contract.models.local import Notification
from roger_contract.operations import HEALTH, HELLO, OPERATIONS, Operation, patience
from roger_contract.versions import Peer
from roger_hostd.greeting import Caller, greet
from roger_hostd.health import health
from roger_hostd.host import Host
from roger_hostd.methods import table

log = logging.getLogger(__name__)

_IN_PROGRESS = 2 * limits.BATCH_ITEMS  # beyond this the client is not read, which is its flow control
_UNREAD_BYTES = limits.MIB  # a runtime that is this far behind has hints enough


class Connection:
    def __init__(self, host: Host, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._host, self._reader, self._writer = host, reader, writer
        self._caller: Caller | None = None
        self._peer = Peer("client", "daemon")
        self._refusal = wire.invalid("Say hello first, to name the session that you act for.")
        self._requests: dict[asyncio.Task[None], bool] = {}  # and whether each is one that blocks

    def notify(self, notification: Notification) -> None:
        if self._writer.transport.get_write_buffer_size() < _UNREAD_BYTES:
            self._write(wire.encode(notification))

    def hang_up(self) -> None:
        self._writer.transport.abort()

    async def serve(self) -> None:
        try:
            with suppress(ConnectionError):
                while (line := await self._next_line()) is not None:
                    await self._take(line)
                    await self._writer.drain()
                    if len(self._requests) >= _IN_PROGRESS:
                        await asyncio.wait(self._requests, return_when=asyncio.FIRST_COMPLETED)
            self._step_down()
            # The client may only have closed its own half, so what is under way is finished and answered.
            for request, blocks in self._requests.items():
                if blocks:
                    request.cancel()
            if self._requests:
                await asyncio.wait(self._requests)
        finally:
            self._step_down()
            for request in self._requests:
                request.cancel()
            self._writer.close()

    def _step_down(self) -> None:
        for session in self._host.roster.sessions.values():
            if session.runtime is self:
                session.runtime = None

    async def _next_line(self) -> bytes | None:
        """An overlong line is answered and skipped. One that the end of input cut short is never acted on."""
        overlong = False
        while True:
            try:
                line = await self._reader.readuntil(b"\n")
            except asyncio.IncompleteReadError as cut:
                if cut.partial.strip() and not overlong:
                    self._fail(None, wire.invalid("The request did not end with a newline, and was not carried out."))
                return None
            except asyncio.LimitOverrunError as overrun:
                await self._reader.readexactly(overrun.consumed)
                if not overlong:
                    advice = f"A body holds {limits.BODY_BYTES}: send a path, a commit or a URL instead."
                    self._fail(
                        None,
                        RogerError("oversized_content", f"The request is over {limits.LINE_BYTES} bytes. {advice}"),
                    )
                overlong = True
                continue
            if not overlong and not line.isspace():
                return line
            overlong = False

    async def _take(self, line: bytes) -> None:
        request_id, operation = None, None
        try:
            frame = wire.decode(line)
            request_id = _id_of(frame)
            operation = _operation_of(frame)
            if operation is HELLO:  # before the rest of it, which another protocol may spell otherwise
                self._peer = _peer_of(frame.get("params"))
                self._peer.admit()
            request = wire.parse(operation.request, {} if frame.get("params") is None else frame["params"])
        except RogerError as error:
            if operation is HELLO:  # what follows must not be done for an earlier identity
                self._caller, self._refusal = None, error
            self._fail(request_id, error)
            return
        if operation is HELLO:  # nothing is read meanwhile, so a client need not wait for the answer
            await self._answer(request_id, operation, request, None)
            return
        task = asyncio.create_task(self._answer(request_id, operation, request, self._caller))
        self._requests[task] = patience(request) > 0
        task.add_done_callback(self._requests.pop)

    async def _answer(
        self, request_id: object, operation: Operation[..., Any], request: Any, caller: Caller | None
    ) -> None:
        try:
            result = await (self._hello(request) if operation is HELLO else self._perform(caller, operation, request))
        except RogerError as error:
            self._fail(request_id, error)
        except Exception:
            log.exception("%s failed", operation.name)
            self._fail(request_id, RogerError("internal", "The daemon failed. Its log has the cause."))
        else:
            self._write(b'{"id":%b,"result":%b}' % (json.dumps(request_id).encode(), wire.encode(result)))

    async def _hello(self, request: Any) -> object:
        self._step_down()
        self._caller = None
        try:
            self._caller = await greet(self._host, self, request, self._peer)
        except RogerError as error:
            self._refusal = error
            raise
        return self._caller.address()

    async def _perform(self, caller: Caller | None, operation: Operation[..., Any], request: Any) -> object:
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

    def _fail(self, request_id: object, error: RogerError) -> None:
        answer = {"id": request_id, **self._peer.explain(error).to_wire()}
        self._write(json.dumps(answer, separators=(",", ":")).encode())

    def _write(self, line: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(line + b"\n")


def _id_of(frame: Any) -> int | str | None:
    request_id = frame.get("id") if isinstance(frame, dict) else ...
    if request_id is None or isinstance(request_id, int | str):
        return request_id
    raise wire.invalid('A request is an object like {"id": 1, "method": "board", "params": {}}.')


def _peer_of(hello: Any) -> Peer:
    """What is no version counts as none here, and is refused when the whole hello is checked."""
    said = [hello.get(key) if isinstance(hello, dict) else None for key in ("protocol", "oldestProtocol")]
    return Peer(
        "client", "daemon", *(number if type(number) is int and 0 < number < 10**9 else None for number in said)
    )


def _operation_of(frame: dict[str, Any]) -> Operation[..., Any]:
    name = frame.get("method")
    if isinstance(name, str) and name in OPERATIONS and OPERATIONS[name].scope != "link":
        return OPERATIONS[name]
    known = ", ".join(name for name, operation in OPERATIONS.items() if operation.scope != "link")
    raise Unfamiliar("unknown_operation", f"There is no method {str(name)[:40]!a}. The methods are: {known}.")
