"""A TCP proxy on the fleet's loop, in front of its coordinator, that can misbehave."""

import asyncio
import re


class Proxy:
    def __init__(self, fleet, ssl=None):
        self.buffers = False  # hold back the answer to a stream, as a proxy that buffers does
        self.answer = None  # bytes that a POST gets in place of the coordinator's answer
        self.loses = 0  # how many answers to `sends` are replaced by a hang-up
        self.hangs = False  # requests go nowhere
        self.is_cut = False  # see `cut`
        self.stalls_files = False  # an upload or a download stops part of the way, and is cut off once this is unset
        self.stalled = 0  # how many have
        self.paths = []  # of the requests so far
        self._fleet, self._links = fleet, []

        async def start():
            return await asyncio.start_server(self._relay, "127.0.0.1", 0, ssl=ssl)

        self._server = fleet.run(start())
        self.url = f"{'https' if ssl else 'http'}://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        fleet.closing(self)

    def go_silent(self, path=None):
        """The open connections, or those for one path, pass nothing more and never close, as after a laptop's sleep."""
        for link in self._links:
            if path in (None, link.get("path")):
                link["silent"] = True

    def cut(self):
        """Hang up on every connection, and on each new one until `is_cut` is unset."""

        async def hang_up():
            self.is_cut = True
            for link in self._links:
                link["writer"].close()

        self._fleet.run(hang_up())

    def close(self):
        async def stop():
            self._server.close()

        self._fleet.run(stop())

    async def _relay(self, reader, writer):
        if self.is_cut or not self._fleet.coordinator:
            writer.close()
            return
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._fleet.coordinator.port)
        self._links.append(link := {"writer": writer})

        async def copy(source, sink, is_request):
            passed = 0
            try:
                while data := await source.read(65536):
                    if is_request and (found := re.match(rb"(GET|POST|PUT|CONNECT) ([^ ?]*)", data)):
                        link["posts"], link["path"] = found[1] == b"POST", found[2].decode()
                        self.paths.append(link["path"])
                    if is_request and self.answer is not None and link["posts"]:
                        writer.write(self.answer)
                        writer.close()
                        return
                    if not is_request and self.loses and link["path"] == "/v1/sends":
                        self.loses -= 1
                        return
                    if (passed := passed + len(data)) > 100_000 and self.stalls_files and "attachments" in link["path"]:
                        self.stalled += 1
                        while self.stalls_files:
                            await asyncio.sleep(0.02)
                        return
                    held = self.hangs if is_request else self.buffers and link["path"] == "/v1/stream"
                    if not (link.get("silent") or held):
                        sink.write(data)
            finally:
                sink.close()

        await asyncio.gather(copy(reader, far_writer, True), copy(far_reader, writer, False), return_exceptions=True)
