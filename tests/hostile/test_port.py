"""Hostile load on the coordinator's port. The `target` fixture checks that each leaves it unharmed."""

import json
import resource
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPResponse
from unittest.mock import ANY

import pytest

from roger_contract import limits
from tests.hostile import target as targets
from tests.hostile.target import DESCRIPTORS, is_hung_up, write_until_cut_off
from tests.rig.waiting import until

HEALTH = b"GET /health HTTP/1.1\r\nHost: x\r\n\r\n"
CHUNKED = "Transfer-Encoding: chunked"
CHUNK = b"10000\r\n" + b" " * 0x10000 + b"\r\n"


def head(target, *headers, path="POST /v1/send", host="a", session="alice"):
    signed = [f"Authorization: Bearer {target.credential(host)}", f"Roger-Session: {session}"] if host else []
    return "\r\n".join([f"{path} HTTP/1.1", "Host: x", *signed, *headers, "", ""]).encode()


def refusal(heard):
    """Return the status and the code of an error, which must be all that was heard."""
    top, _, body = heard.partition(b"\r\n\r\n")
    return int(top.split()[1]), json.loads(body)["error"]["code"]


def answer(peer):
    with HTTPResponse(peer) as response:
        response.begin()
        return response.status, json.loads(response.read())


def at_once(target, cases, pause=0):
    """Run all cases together, while Alice and Bob talk. Each is a start, a piece to repeat, and the refusal it gets."""
    with ThreadPoolExecutor(len(cases)) as threads:
        writing = {
            name: threads.submit(write_until_cut_off, target.dial(start), piece, pause)
            for name, (start, piece, _) in cases.items()
        }
        target.serves_others()
        heard = {name: refusal(future.result()) for name, future in writing.items()}
    assert heard == {name: expected for name, (_, _, expected) in cases.items()}


def test_what_never_ends_is_refused_and_cut_off(target):
    too_long, too_large = (431, "oversized_content"), (413, "oversized_content")
    at_once(
        target,
        {
            "path": (b"GET /", b"a" * 9999, too_long),
            "header": (b"GET / HTTP/1.1\r\nA: ", b"a" * 9999, too_long),
            "headers": (b"GET / HTTP/1.1\r\n", b"a:\r\n" * 50, too_long),
            "blank lines": (b"", b"\r\n" * 9999, too_long),
            "trailers": (head(target, CHUNKED) + b"0\r\n", b"a: b\r\n" * 9999, too_long),
            "chunk extension": (head(target, CHUNKED) + b"1;", b"a" * 9999, too_long),
            "chunks of a byte": (head(target, CHUNKED), b"1\r\n \r\n" * 9999, too_long),
            "body": (head(target, CHUNKED), CHUNK, too_large),
            "declared body": (head(target, f"Content-Length: {10**12}"), CHUNK, too_large),
            "not HTTP": (b"", b"\x16\x03\x01\xff" * 9999, (400, "validation_failed")),
        },
    )


@pytest.mark.extended
def test_a_stranger_who_was_refused_cannot_go_on_writing(target):
    peer = target.dial(head(target, CHUNKED, host=None))
    assert answer(peer)[0] == 401
    assert write_until_cut_off(peer, CHUNK) == b""


def test_the_limits_themselves_get_through(target):
    http = target.http(target.credential("a"), "alice")
    assert http.post("/v1/whoami", content=b"{}".ljust(limits.REQUEST_BYTES)).status_code == 200
    assert http.post("/v1/whoami", content=b"{}".ljust(limits.REQUEST_BYTES + 1)).status_code == 413
    assert http.post("/v1/whoami", content=iter([b"{}", *[b" " * 512] * 8000])).status_code == 200
    assert http.post("/v1/whoami", headers={"Cookie": "c" * (limits.HEAD_BYTES - 1000)}).status_code == 200
    assert http.post("/v1/whoami", headers={"Cookie": "c" * limits.HEAD_BYTES}).status_code == 431


@pytest.mark.parametrize(
    ("operation", "content", "words"),
    [
        ("send", b"[" * limits.REQUEST_BYTES, "nested too deeply"),
        ("send", b'{"to":"bob","body":"x","data":' + b'{"a":' * 500_000, "nested too deeply"),
        ("send", json.dumps({f"{n:x}": 0 for n in range(300_000)}).encode(), "300000 keys"),
        ("send", ('{"body":"x","to":"a' + "\u0301" * 900_000 + "\u0316" * 900_000 + '"}').encode(), "names nobody"),
        ("heartbeat", b'{"live":[' + b"0," * 500_000 + b"0]}", "live.0"),
        ("report", b'{"receipts":[' + b"{}," * 300_000 + b"{}]}", "receipts.0"),
    ],
    ids=["arrays", "objects", "keys", "combining marks", "bad beats", "bad receipts"],
)
def test_json_that_is_deep_or_costly_to_refuse(target, operation, content, words):
    error = target.http(target.credential("a"), "alice").post(f"/v1/{operation}", content=content).json()["error"]
    assert (error["code"], words in error["message"]) == ("validation_failed", True), error


@pytest.mark.extended
def test_slow_writers_are_told_to_try_again(target):
    late, silent = (408, "unavailable"), target.dial()
    sign_in = head(target, "Roger-Board-Key: k", "Content-Length: 999", path="POST /board/api/sign-in", host=None)
    cases = {
        "head": (b"GET / HTTP/1.1\r\nA: ", b"a", late),
        "body": (head(target, "Content-Length: 999999"), b" ", late),
        "a stranger's body": (sign_in, b" ", late),
    }
    at_once(target, cases, pause=0.1)
    assert answer(silent)[0] == 408


@pytest.mark.extended
def test_a_slow_link_that_keeps_moving_is_given_its_time(target):
    piece = b" " * 4 * limits.SLOWEST_BYTES_PER_SECOND
    peer = target.dial(head(target, f"Content-Length: {9 * len(piece) + 2}", path="POST /v1/whoami") + b"{}")
    peer.sendall(piece)
    for _ in range(8):  # twice as long as a request is allowed
        time.sleep(0.5)
        peer.sendall(piece)
    assert answer(peer)[1]["alias"] == "alice"


def test_pipelined_requests_are_not_queued(target):
    peer = target.dial(HEALTH * 100)
    assert answer(peer)[0] == 200
    assert write_until_cut_off(peer, HEALTH * 1000) == b""


def test_readers_that_never_read_are_cut_off(target):
    target.add_host("deaf")  # it has no daemon: we play its part
    http = target.http(target.credential("deaf"))
    http.post("/v1/register", json={"session": "deaf", "workspace": "app", "alias": "deaf"}).raise_for_status()
    stream = target.dial(head(target, path="GET /v1/stream", host="deaf"))
    ids = [target.alice.send("deaf", f"{n} " + "x" * 65000, priority="quiet").id for n in range(160)]
    page = target.dial(head(target, "Content-Length: 13", path="POST /v1/log") + b'{"limit":200}')
    target.serves_others()

    # What the kernel has taken stands before the end, so it is the server's side that shows it.
    ports = {peer.getsockname()[1] for peer in (stream, page)}
    held = target.process("coordinator").net_connections
    until(lambda: not ports & {c.raddr.port for c in held() if c.raddr}, "both connections to be dropped")
    assert {target.alice.status(name).state for name in (ids[0], ids[-1])} == {"accepted"}
    with http.stream("GET", "/v1/stream") as again:  # and nothing is lost
        events = (json.loads(line[6:]) for line in again.iter_lines() if line.startswith("data: "))
        assert next(event for event in events if "deliveries" in event)["deliveries"][0]["id"] == ids[0]


def test_idle_connections_make_room_for_those_that_work(target, many_descriptors):
    assert target.process("coordinator").rlimit(resource.RLIMIT_NOFILE) == (DESCRIPTORS, DESCRIPTORS)  # up from 256
    request = b'{"who":"late","wait":120}'
    waiting = target.dial(head(target, f"Content-Length: {len(request)}", path="POST /v1/find") + request)
    idle = []
    for _ in range(DESCRIPTORS + 100):  # kept alive, so that time alone would not end them
        idle.append(target.dial(HEALTH))
        assert answer(idle[-1])[0] == 200
    assert answer(idle[0]) == (503, {"error": {"code": "unavailable", "message": ANY}})
    assert not is_hung_up(idle[-1])
    for _ in range(DESCRIPTORS):
        target.dial()
    target.serves_others()
    target.agent("late", "b")
    assert answer(waiting)[1]["alias"] == "late"


def test_idle_connections_and_half_handshakes_do_not_shut_tls_out(tmp_path, postgres, many_descriptors):
    long_timeout = {"REQUEST_SECONDS": 600}
    with targets.running(tmp_path, postgres, (), long_timeout, tls="private") as target, target.unharmed():
        client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        client.check_hostname, client.verify_mode = False, ssl.CERT_NONE
        for number in range(DESCRIPTORS + 100):
            with suppress(ConnectionError):
                target.dial([b"", b"\x16\x03\x01", b"GET"][number % 3])
        with client.wrap_socket(target.dial()) as secure:
            secure.sendall(HEALTH)
            assert answer(secure)[0] == 200
            secure.sendall(b"GET /" + b"a" * 2 * limits.HEAD_BYTES)
            assert answer(secure)[0] == 431
