"""A TCP port on loopback in front of the tests' Postgres, which listens only on a Unix socket."""

import asyncio
import struct
from socket import SO_LINGER, SOL_SOCKET
from urllib.parse import parse_qsl, urlsplit


class PostgresProxy:
    """It can end TLS for Postgres, and reset a link at a client's chosen write."""

    def __init__(self, database_url, tls=None):
        self._parts, self._tls = urlsplit(database_url), tls
        self._query = dict(parse_qsl(self._parts.query))
        self.resets_at = lambda data: False
        self.resets = 0

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        user, port = self._parts.username or self._query["user"], self._server.sockets[0].getsockname()[1]
        self.address = f"postgresql://{user}@127.0.0.1:{port}{self._parts.path}"
        return self

    async def __aexit__(self, *_):
        self._server.close()

    async def _relay(self, reader, writer):
        if self._tls:
            await reader.readexactly(8)  # the client's request for TLS
            writer.write(b"S")
            try:
                await writer.start_tls(self._tls)
            except OSError:  # the client does not trust it
                return
        path = f"{self._query['host']}/.s.PGSQL.{self._query.get('port', 5432)}"
        far_reader, far_writer = await asyncio.open_unix_connection(path)

        async def copy(source, sink):
            try:
                while data := await source.read(65536):
                    if source is reader and self.resets_at(data):
                        self.resets += 1
                        writer.get_extra_info("socket").setsockopt(SOL_SOCKET, SO_LINGER, struct.pack("ii", 1, 0))
                        return writer.transport.abort()
                    sink.write(data)
            finally:
                sink.close()

        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)
