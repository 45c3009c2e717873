"""A request whose head is not parsed again is answered as any other would be."""

import json
import socket
from http.client import HTTPResponse

import pytest

from roger_coordinator import connections
from roger_coordinator.trust import hosts

EMPTY = b'{"items":[]}'


class Line:
    def __init__(self, fleet):
        self.socket = fleet.closing(socket.create_connection(("127.0.0.1", fleet.coordinator.port), timeout=30))
        self.credential = fleet.host("a").credential

    def request(self, body=EMPTY, length=None, credential=None):
        head = f"POST /v1/sends HTTP/1.1\r\nAuthorization: Bearer {credential or self.credential}\r\n"
        return f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body

    def ask(self, data):
        self.socket.sendall(data)
        (answer := HTTPResponse(self.socket)).begin()
        return answer.status, json.loads(answer.read()).get("error", {}).get("code")


@pytest.fixture
def followed(monkeypatch):
    bodies, honest = [], connections.Connection._follow
    monkeypatch.setattr(connections.Connection, "_follow", lambda *given: (bodies.append(given[-1]), honest(*given)))
    return bodies


@pytest.fixture
def line(fleet, followed):
    line = Line(fleet)
    assert [line.ask(line.request()) for _ in range(2)] == [(200, None)] * 2
    assert EMPTY in followed
    return line


def test_a_daemon_has_the_habit(alice, bob, followed):
    sent = [alice.send("bob", "x").id for _ in range(10)]
    assert any(name.encode() in body for name in sent for body in followed)


def test_the_body_and_the_credential_are_checked_each_time(fleet, line, followed):
    assert line.ask(line.request(b"[")) == (422, "validation_failed") and b"[" in followed
    assert line.ask(line.request(credential="other")) == (401, "unauthorized")
    assert line.ask(line.request()) == (200, None)
    fleet.transact(lambda tx: hosts.lapse(tx, "a", 0))
    assert line.ask(line.request()) == (401, "unauthorized")


@pytest.mark.parametrize(("length", "status"), [("12\r\nTransfer-Encoding: chunked", 400), ("-12", 400), (10**9, 413)])
def test_any_other_length_is_the_parsers_to_judge(line, length, status):
    assert line.ask(line.request(length=length))[0] == status


def test_a_body_that_holds_a_request_is_not_taken_for_one(line, followed):
    inner = line.request(b'{"items": []}')
    line.socket.sendall(line.request(b"", length=len(inner)))
    assert line.ask(inner) == (422, "validation_failed")
    assert b'{"items": []}' not in followed
