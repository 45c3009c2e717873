"""How the daemon uses its connections, against real servers that answer slowly, late or badly."""

import asyncio
import gc
import socket
from contextlib import aclosing, suppress

import pytest

from roger_contract import limits
from roger_coordinator import server as coordinator
from roger_hostd.link import http, tls
from tests.hostd.servers import CLOSE, CREDENTIAL, OK, Listener, Server, ask, link_to
from tests.support.failures import refused


def client_of(server):
    return aclosing(http.HttpClient(server.url, tls.system_trust()))


async def post(client, body=b"", seconds=30, wait=0):
    return await client.post("/v1/x", {}, body, seconds=seconds, wait=wait)


@pytest.mark.parametrize(
    ("answer", "connections"),
    [
        ([OK], 1),
        ([bytes([byte]) for byte in OK], 1),
        ([b"HTTP/1.1 100 Continue\r\n\r\n", OK], 1),
        ([b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n", b"1\r\n}\r\n0\r\n\r\n"], 1),
        ([b"HTTP/1.0 200 OK\r\n\r\n{", b"}", CLOSE], 2),
        ([OK.replace(b"\r\n", b"\r\nConnection: close\r\n", 1)], 2),
    ],
)
async def test_an_answer_is_read_whole_and_its_connection_is_reused_only_if_that_is_safe(answer, connections):
    async with Server(answer).listening() as server, client_of(server) as client:
        assert ([await post(client), await post(client)], server.connections) == ([b"{}", b"{}"], connections)


async def test_a_large_request_and_a_large_answer_come_whole():
    body = bytes(range(256)) * 20_000
    answer = [b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body), body]
    async with Server(answer).listening() as server, client_of(server) as client:
        assert ([await post(client, body), await post(client)], server.connections) == ([body, b"{}"], 1)


@pytest.mark.parametrize(
    "answer",
    [
        [CLOSE],
        [OK[:-1], CLOSE],
        [b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n", CLOSE],
        [b"SSH-2.0\r\n\r\n"],
    ],
)
async def test_an_answer_that_is_cut_short_or_no_http_is_an_error(answer):
    async with Server(answer).listening() as server, client_of(server) as client:
        with refused("unavailable", "it closed the connection, or did not answer in HTTP"):
            await post(client)


async def test_a_port_where_nothing_listens_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        async with link_to(f"http://127.0.0.1:{unused.getsockname()[1]}") as link:
            with refused("unavailable", "nothing listens there"):
                await ask(link)


@pytest.mark.parametrize("start", [b"", OK[:-1]])
async def test_a_late_answer_is_never_taken_for_the_next_one(start):
    async with Server([start]).listening() as server, client_of(server) as client:
        with pytest.raises(http.TimedOut):
            await post(client, seconds=0.2)
        while not server.heads:
            await asyncio.sleep(0.01)
        assert (await post(client), server.connections) == (b"{}", 2)


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nEndless: ", b"HTTP/1.0 200 OK\r\n\r\n"])
async def test_an_answer_that_trickles_in_is_given_up(monkeypatch, start):
    class Trickling(Listener):
        async def serve(self, _reader, writer):
            writer.write(start)
            while True:
                await asyncio.sleep(0.02)
                writer.write(b"x")

    monkeypatch.setattr(http, "_CONNECT_SECONDS", 0.2)
    async with Trickling().listening() as server, client_of(server) as client:
        with pytest.raises(http.TimedOut):
            await post(client, seconds=0.2)


@pytest.mark.extended
async def test_an_upload_times_out_only_once_it_has_stopped_moving():
    """The server reads for several times the timeout, and then stops."""

    class Slow(Listener):
        megabytes = 0

        async def serve(self, reader, _writer):
            while self.megabytes < 40:
                await reader.readexactly(limits.MIB)
                self.megabytes += 1
                await asyncio.sleep(0.1)
            await asyncio.Event().wait()

    async with Slow().listening() as server, client_of(server) as client:
        with pytest.raises(http.TimedOut):
            await post(client, b"x" * 100 * limits.MIB, seconds=2)
        assert server.megabytes == 40


@pytest.mark.parametrize("wait", [0, 60])
async def test_a_request_can_be_cancelled_at_any_moment_and_one_that_waits_leaves_no_connection(wait):
    """A cancellation that the library swallowed would keep the daemon from stopping."""
    async with Server().listening() as server, client_of(server) as client:
        for turns in range(200):
            request = asyncio.create_task(post(client, wait=wait))
            for _ in range(turns):
                await asyncio.sleep(0)
            if not request.cancel():
                break
            with suppress(asyncio.CancelledError):
                await request
            assert request.cancelled(), turns
        assert await request == b"{}", "the last was cancelled too late, so every moment has been tried"
        while wait and server.open_connections:
            gc.collect()  # anyio leaves it to close a socket that was cancelled just as it connected
            await asyncio.sleep(0.01)


async def test_a_header_cannot_begin_another_and_its_value_is_not_shown():
    async with Server().listening() as server, link_to(server.url) as link:
        link.ticket = f"{CREDENTIAL}\r\nHost: other"
        with refused("unavailable", "a header cannot hold") as caught:
            await ask(link)
    assert (server.heads, CREDENTIAL in caught.value.message) == ([], False)


def test_an_idle_connection_expires_before_the_coordinator_closes_it():
    assert http._POOL.keepalive_expiry + 10 < coordinator._KEEP_ALIVE_SECONDS
