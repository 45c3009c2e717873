"""The daemon's HTTP client, against servers that answer in every way that HTTP allows, and in some that it does not."""

import asyncio
import base64
import re
import ssl
from contextlib import closing, suppress

import pytest
import uvloop

from roger_hostd.link.http import Client
from tests.support.certificates import self_signed

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
CLOSE = None


@pytest.fixture
def run():
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        yield lambda work: runner.run(asyncio.wait_for(work, 60))


class Server:
    """Gives each request the next answer: pieces that are written one by one."""

    def __init__(self, *answers):
        self.answers, self.heads, self.connections = list(answers), [], 0

    async def start(self, secured=None):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=secured)
        self.place = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return f"http{'s' if secured else ''}://{self.place}"

    async def _serve(self, reader, writer):
        self.connections += 1
        with closing(writer), suppress(asyncio.IncompleteReadError, OSError):
            while True:
                self.heads.append(head := (await reader.readuntil(b"\r\n\r\n")).decode())
                if head.startswith("CONNECT"):
                    return await self._tunnel(head.split()[1], reader, writer)
                await reader.readexactly(int(re.search(r"Content-Length: (\d+)", head)[1]))
                for piece in self.answers.pop(0):
                    if piece is CLOSE:
                        return None
                    writer.write(piece)
                    await writer.drain()
                    await asyncio.sleep(0)

    async def _tunnel(self, place, reader, writer):
        async def copy(source, sink):
            with closing(sink):
                while data := await source.read(1 << 16):
                    sink.write(data)

        far_reader, far_writer = await asyncio.open_connection(*place.split(":"))
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))


async def post(client, silence=30, headers=()):
    with await client.ask("POST", "/v1/x", headers, b"{}", silence) as answer:
        return await answer.body()


async def bodies(server, count):
    with closing(Client(await server.start(), None, None)) as client:
        return [await post(client) for _ in range(count)]


@pytest.mark.parametrize(
    ("answer", "connections"),
    [
        ([OK], 1),
        ([bytes([byte]) for byte in OK], 1),
        ([b"HTTP/1.1 100 Continue\r\n\r\n", OK], 1),
        ([b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n", b"1\r\nk\r\n0\r\n\r\n"], 1),
        ([b"HTTP/1.0 200 OK\r\n\r\no", b"k", CLOSE], 2),
        ([OK.replace(b"\r\n", b"\r\nConnection: close\r\n", 1)], 2),
        ([OK + OK.replace(b"ok", b"no")], 2),
    ],
)
def test_an_answer_is_read_whole_and_its_connection_is_reused_only_if_that_is_safe(run, answer, connections):
    server = Server(answer, [OK])
    assert (run(bodies(server, 2)), server.connections) == ([b"ok", b"ok"], connections)


def test_an_answer_larger_than_the_buffer_comes_whole(run):
    body = bytes(range(256)) * 20_000
    server = Server([b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body), body], [OK])
    assert (run(bodies(server, 2)), server.connections) == ([body, b"ok"], 1)


@pytest.mark.parametrize(
    "answer",
    [
        [CLOSE],
        [OK[:-1], CLOSE],
        [b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n", CLOSE],
        [b"SSH-2"],
    ],
)
def test_an_answer_that_is_cut_short_or_no_http_is_an_error(run, answer):
    with pytest.raises(ConnectionError):
        run(bodies(Server(answer), 1))


@pytest.mark.parametrize("start", [b"", OK[:-1]])
def test_a_late_answer_is_never_taken_for_the_next_one(run, start):
    async def twice():
        with closing(Client(await server.start(), None, None)) as client:
            with pytest.raises(TimeoutError):
                await post(client, silence=0.05)
            while not server.heads:
                await asyncio.sleep(0.01)
            return await post(client)

    server = Server([start], [OK])
    assert (run(twice()), server.connections) == (b"ok", 2)


@pytest.mark.parametrize("is_secured", [False, True])
def test_an_upload_is_silent_only_once_it_has_stopped_moving(run, tmp_path, is_secured):
    """The silence is ended by hand: once after the server has read some, and once at a standstill."""

    async def upload():
        readers = asyncio.Queue()
        secured = self_signed(tmp_path) if is_secured else None
        server = await asyncio.start_server(lambda *ends: readers.put_nowait(ends), "127.0.0.1", 0, ssl=secured)
        url = f"http{'s' * is_secured}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        trust = ssl.create_default_context(cafile=tmp_path / "ca.pem") if is_secured else None
        exchange = await Client(url, trust, None)._connect()
        asking = asyncio.create_task(exchange.ask(b"x" * 40_000_000, 60))
        reader, _writer = await readers.get()
        await reader.readexactly(1)
        before = exchange._unsent()
        await reader.readexactly(15_000_000)
        exchange._time_out(before)
        assert not (await asyncio.wait([asking], timeout=0.01))[0]
        exchange._time_out(exchange._unsent())
        with pytest.raises(TimeoutError):
            await asking

    run(upload())


def test_a_header_cannot_begin_another(run):
    async def ask():
        await post(Client(await Server().start(), None, None), headers=(("Roger-Daemon", "x\r\nHost: other"),))

    with pytest.raises(ValueError, match="Roger-Daemon"):
        run(ask())


@pytest.mark.parametrize("is_secured", [False, True])
def test_a_proxy_gets_its_password_and_sees_nothing_of_a_secured_request(run, tmp_path, is_secured):
    async def twice():
        url = await server.start(self_signed(tmp_path) if is_secured else None)
        trust = ssl.create_default_context(cafile=tmp_path / "ca.pem") if is_secured else None
        with closing(Client(f"{url}/under", trust, (await proxy.start()).replace("//", "//me:a%40b@"))) as client:
            return [await post(client) for _ in range(2)]

    server, proxy = Server([OK], [OK]), Server([OK], [OK])
    assert (run(twice()), proxy.connections) == ([b"ok", b"ok"], 1)
    assert f"Proxy-Authorization: Basic {base64.b64encode(b'me:a@b').decode()}\r\n" in proxy.heads[0]
    seen = [[head.partition(" HTTP")[0] for head in one.heads] for one in (proxy, server)]
    if is_secured:
        assert seen == [[f"CONNECT {server.place}"], ["POST /under/v1/x"] * 2] and "Proxy" not in server.heads[0]
    else:
        assert seen == [[f"POST http://{server.place}/under/v1/x"] * 2, []]
