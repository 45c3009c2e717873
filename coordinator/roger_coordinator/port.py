"""One port that speaks TLS to anybody, and plain HTTP to loopback alone.

Turning TLS on therefore changes nothing for the daemons, health checks and browsers of the same machine.
"""

import asyncio
import json
import logging
import socket
from collections.abc import Callable

from roger_contract.errors import RogerError
from roger_contract.settings import is_loopback
from roger_coordinator.tls import Certificate

log = logging.getLogger(__name__)

_HANDSHAKE = b"\x16"  # how TLS begins, and HTTP never does
_OPENING_SECONDS = 10
_PAUSE_SECONDS = 0.1
_BODY = json.dumps(RogerError("forbidden", "Plain HTTP is refused off loopback. Use https://.").to_wire())
_REFUSAL = (
    "HTTP/1.1 403 Forbidden\r\nContent-Type: application/json\r\nConnection: close\r\n"
    f"Content-Length: {len(_BODY)}\r\n\r\n{_BODY}"
).encode()


async def serve(listener: socket.socket, certificate: Certificate, protocol: Callable[[], asyncio.Protocol]) -> None:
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
            async with asyncio.timeout(_OPENING_SECONDS):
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
