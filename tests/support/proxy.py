"""A TCP proxy on the fleet's loop, in front of its coordinator, that can misbehave."""

import asyncio


class Proxy:
    def __init__(self, fleet, ssl=None):
        self.buffers = False  # hold back the answer to a stream, as a proxy that buffers does
        self._fleet, self._links = fleet, []

        async def start():
            return await asyncio.start_server(self._relay, "127.0.0.1", 0, ssl=ssl)

        self._server = fleet.run(start())
        self.url = f"{'https' if ssl else 'http'}://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        fleet.closing(self)

    def go_silent(self):
        """The open connections pass nothing more, and never close: a laptop's, after it has slept."""
        for link in self._links:
            link["silent"] = True

    def close(self):
        async def stop():
            self._server.close()

        self._fleet.run(stop())

    async def _relay(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._fleet.coordinator.port)
        self._links.append(link := {})

        async def copy(source, sink, is_request):
            try:
                while data := await source.read(65536):
                    link["stream"] = link.get("stream") or (is_request and b"/v1/stream" in data)
                    if not (link.get("silent") or (self.buffers and link["stream"] and not is_request)):
                        sink.write(data)
            finally:
                sink.close()

        await asyncio.gather(copy(reader, far_writer, True), copy(far_reader, writer, False), return_exceptions=True)
