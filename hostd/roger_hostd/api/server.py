"""Accepts clients on the Unix socket, and serves each in a task of its own."""

import asyncio
import resource
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from roger_hostd.api.connection import Clients, Connection
from roger_hostd.host import Host


@asynccontextmanager
async def serving(host: Host, listener: socket.socket) -> AsyncIterator[None]:
    clients = Clients(resource.getrlimit(resource.RLIMIT_NOFILE)[0])
    tasks: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        clients.add(connection := Connection(host, clients, reader, writer))
        tasks.add(task := asyncio.create_task(connection.serve()))
        task.add_done_callback(tasks.discard)

    server = await asyncio.start_unix_server(accept, sock=listener, backlog=1024)
    try:
        yield
    finally:
        server.close()
        for task in tasks:
            task.cancel()
