"""Small real servers on loopback: one that plays the coordinator, and an HTTP and a SOCKS proxy in front of it."""

import asyncio
import re
from contextlib import asynccontextmanager, closing, suppress

from roger_contract.models.fields import Nothing
from roger_contract.operations import LEAVE
from roger_contract.settings import HostSettings
from roger_hostd.link.client import open_link

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"
CLOSE = None
CREDENTIAL = "the-hosts-secret"


def link_to(url, **settings):
    return open_link(HostSettings(coordinator_url=url, host_id="a", credential=CREDENTIAL, state_dir="", **settings))


async def ask(link):
    """Make a request whose answer is `{}`."""
    return await link.call(LEAVE, Nothing())


class Listener:
    connections = open_connections = 0

    @asynccontextmanager
    async def listening(self, tls=None):
        tasks = []

        async def serve(reader, writer):
            tasks.append(asyncio.current_task())
            self.connections += 1
            self.open_connections += 1
            with closing(writer), suppress(asyncio.IncompleteReadError, OSError, asyncio.CancelledError):
                await self.serve(reader, writer)
            self.open_connections -= 1

        with closing(await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls)) as server:
            self.port = server.sockets[0].getsockname()[1]
            self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
            try:
                yield self
            finally:
                for task in tasks:
                    task.cancel()


class Server(Listener):
    """Gives each request the next of these answers, and then `OK`. An answer is pieces, written one by one."""

    def __init__(self, *answers):
        self.answers, self.heads = list(answers), []

    async def serve(self, reader, writer):
        while True:
            self.heads.append(head := (await reader.readuntil(b"\r\n\r\n")).decode())
            await reader.readexactly(int(re.search(r"Content-Length: (\d+)", head)[1]))
            for piece in self.answers.pop(0) if self.answers else [OK]:
                if piece is CLOSE:
                    return
                writer.write(piece)
                await writer.drain()
                await asyncio.sleep(0)


class Tunnel(Listener):
    """A proxy that leads to one server, whatever it is asked for."""

    def __init__(self, server):
        self._server, self.targets, self.logins, self.relayed = server, [], [], b""

    async def serve(self, reader, writer):
        async def copy(source, sink):
            with closing(sink):
                while data := await source.read(1 << 16):
                    self.relayed += data
                    sink.write(data)

        await self.negotiate(reader, writer)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._server.port)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))


class HttpProxy(Tunnel):
    async def negotiate(self, reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        self.targets += re.findall(r"^CONNECT (\S+)", head)
        self.logins += re.findall(r"Proxy-Authorization: Basic (\S+)", head)
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")


class SocksProxy(Tunnel):
    """SOCKS 5 for targets that are given by name (RFC 1928), with a user and a password if offered (RFC 1929)."""

    async def negotiate(self, reader, writer):
        async def counted(after=0):
            return await reader.readexactly((await reader.readexactly(after + 1))[-1])

        method = (await counted(after=1))[0]
        writer.write(bytes([5, method]))
        if method == 2:
            self.logins.append((await counted(after=1), await counted()))
            writer.write(bytes([1, 0]))
        name, port = await counted(after=4), int.from_bytes(await reader.readexactly(2))
        self.targets.append(f"{name.decode()}:{port}")
        writer.write(bytes([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]))
