"""Serves TLS to anybody, and plain HTTP to loopback alone, on one port.

Turning TLS on therefore changes nothing for the daemons, health checks and browsers of the same machine.
"""

import asyncio
import logging
import socket
from collections.abc import Callable
from dataclasses import dataclass

from roger_contract import limits
from roger_contract.connection_limit import ConnectionLimit, Evictable
from roger_contract.errors import RogerError
from roger_contract.loopback import is_loopback
from roger_coordinator.api.connections import refusal
from roger_coordinator.trust.tls import Certificate

log = logging.getLogger(__name__)

_HANDSHAKE = b"\x16"  # how TLS begins, and HTTP never does
_PAUSE_SECONDS = 0.1
_REFUSAL = refusal(RogerError("forbidden", "Plain HTTP is refused off loopback. Use https://."))


@dataclass(frozen=True)
class _Opening:
    """A connection that has yet to say which it speaks, or to finish its handshake."""

    task: asyncio.Task[None]
    is_busy = False

    def evict(self, error: RogerError) -> None:
        self.task.cancel()


async def serve(
    listener: socket.socket,
    certificate: Certificate,
    limit: ConnectionLimit[Evictable],
    protocol: Callable[[], asyncio.Protocol],
) -> None:
    opening: set[asyncio.Task[None]] = set()
    listener.setblocking(False)
    listener.listen(socket.SOMAXCONN)
    try:
        while True:
            await _readable(listener)
            try:
                connection, peer = listener.accept()
            except (BlockingIOError, ConnectionError):
                continue
            except OSError as error:  # out of descriptors, most likely, until some connection ends
                log.warning("cannot accept a connection: %s", error.strerror)
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            opening.add(task := asyncio.create_task(_open(connection, peer[0], certificate, protocol)))
            task.add_done_callback(opening.discard)
            task.add_done_callback(lambda done: limit.remove(_Opening(done)))
            limit.add(_Opening(task))
    finally:
        listener.close()
        for task in opening:
            task.cancel()


async def _open(
    connection: socket.socket, peer: str, certificate: Certificate, protocol: Callable[[], asyncio.Protocol]
) -> None:
    loop = asyncio.get_running_loop()
    try:
        with connection:
            connection.setblocking(False)
            async with asyncio.timeout(limits.REQUEST_SECONDS):
                await _readable(connection)
                is_secure = connection.recv(1, socket.MSG_PEEK) == _HANDSHAKE
                if is_secure or is_loopback(peer):
                    context = certificate.context() if is_secure else None
                    await loop.connect_accepted_socket(protocol, connection.dup(), ssl=context)
                    return
                await loop.sock_sendall(connection, _REFUSAL)
                connection.shutdown(socket.SHUT_WR)
                while await loop.sock_recv(connection, 1 << 16):  # closing with a request unread loses the answer
                    pass
    except OSError as error:
        log.debug("no connection with %s: %s", peer, type(error).__name__)


async def _readable(endpoint: socket.socket) -> None:
    loop, ready, descriptor = asyncio.get_running_loop(), asyncio.Event(), endpoint.fileno()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
