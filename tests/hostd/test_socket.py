import json
import os
import socket
import sqlite3
import stat

import pytest

from roger_contract import limits
from roger_wilco import channel
from tests.rig.waiting import until
from tests.support.failures import refused


class Raw:
    def __init__(self, host):
        self.socket = host.fleet.closing(channel.connect(channel.socket_path(str(host.config))))
        self.lines = host.fleet.closing(self.socket.makefile("rb"))

    def ask(self, request):
        self.socket.sendall((request if isinstance(request, bytes) else json.dumps(request).encode()) + b"\n")
        return json.loads(self.lines.readline())


@pytest.fixture
def raw(alice):
    raw = Raw(alice.host)
    raw.ask({"method": "hello", "params": {"session": alice.id}})
    return raw


def test_bad_lines_get_errors_and_the_connection_goes_on(raw):
    for line, code, words in [
        (b"{", "validation_failed", "not JSON"),
        (b"\xff\xfe", "validation_failed", "UTF-8"),
        (b"[1]", "validation_failed", "object like"),
        (b'{"id":{},"method":"board"}', "validation_failed", "object like"),
        (b"[" * 100_000, "validation_failed", "nested too deeply"),
        (b"x" * (3 * limits.LINE_BYTES), "oversized_content", "over"),
        (b'{"method":"register"}', "unknown_operation", "send"),
        (b'{"method":["\\ud800"]}', "unknown_operation", "no method"),
        (b'{"method":"board","params":[]}', "validation_failed", "object"),
        (b'{"id":"\\ud800","method":"send","params":{"to":"a","body":"\\u0000"}}', "validation_failed", "NUL"),
    ]:
        error = raw.ask(line)["error"]
        assert (error["code"], words in error["message"]) == (code, True), error
        assert raw.ask({"id": "next", "method": "address", "params": None})["id"] == "next"


def test_nothing_is_done_before_a_hello_or_after_one_that_failed(alice, raw):
    assert "hello" in Raw(alice.host).ask({"method": "board"})["error"]["message"]
    for hello in ({"session": "a b"}, {"session": "roger"}, {"session": "s", "person": True}):
        raw.ask({"method": "hello", "params": {"session": alice.id}})
        failure = raw.ask({"method": "hello", "params": hello})["error"]
        assert raw.ask({"method": "send", "params": {"to": "alice", "body": "x"}})["error"] == failure


def test_a_half_closed_client_is_answered_and_a_cut_request_is_not_carried_out(alice, raw):
    request = json.dumps({"id": 1, "method": "send", "params": {"to": "alice", "body": "x"}}).encode()
    raw.socket.sendall(request + b"\n" + request)
    raw.socket.shutdown(socket.SHUT_WR)
    answers = {answer["id"]: answer for answer in map(json.loads, raw.lines)}
    assert "newline" in answers[None]["error"]["message"]
    assert [m.id for m in alice.mailbox()] == [answers[1]["result"]["id"]]


@pytest.mark.policy(sends_per_minute=1000)
def test_pipelined_sends_keep_their_order_and_share_transactions(fleet, alice, raw):
    requests = [{"id": n, "method": "send", "params": {"to": "alice", "body": str(n)}} for n in range(150)]
    raw.socket.sendall(b"".join(json.dumps(request).encode() + b"\n" for request in requests))
    assert {json.loads(raw.lines.readline())["result"]["state"] for _ in requests} == {"accepted"}
    assert [m.body for m in alice.mailbox()] == [str(n) for n in range(150)]
    assert fleet.sql("SELECT count(DISTINCT xmin::text) FROM messages")[0][0] < 15


def test_a_send_overtakes_no_reply(alice, raw):
    first = alice.send("alice", "0").id
    requests = [
        {"method": "reply", "params": {"re": first, "body": str(n)}}
        if n % 2
        else {"method": "send", "params": {"to": "alice", "body": str(n)}}
        for n in range(1, 7)
    ]
    raw.socket.sendall(b"".join(json.dumps(request).encode() + b"\n" for request in requests))
    assert {json.loads(raw.lines.readline())["result"]["state"] for _ in requests} == {"accepted"}
    assert [m.body for m in alice.mailbox()] == list("0123456")


def test_state_is_private_and_durable(fleet):
    host = fleet.host("a")
    until(lambda: host.parts.journal.position(), "the journal to begin")
    modes = {(file.is_dir(), stat.S_IMODE(file.stat().st_mode)) for file in [*host.state_dir.rglob("*"), host.config]}
    assert modes == {(False, 0o600), (True, 0o700)}
    assert stat.S_IMODE(host.state_dir.stat().st_mode) == 0o700
    assert fleet.run(host.parts.store.read(lambda db: db.execute("PRAGMA synchronous").fetchone()[0])) == 2  # FULL


@pytest.mark.parametrize("is_unlinked", [False, True])
def test_a_deep_state_folder_works_and_leaves_nothing_behind(fleet, tmp_path, is_unlinked):
    host = fleet.host("deep", stateDir=str(tmp_path / ("é " + "d" * 150)))
    assert host.agent("x").whoami().alias == "x"
    stand_in = os.path.dirname(os.path.realpath(channel.socket_path(str(host.config))))
    assert stat.S_IMODE(os.stat(stand_in).st_mode) == 0o700
    if is_unlinked:
        os.unlink(f"{stand_in}/hostd.sock")
    host.stop()
    assert not os.path.exists(stand_in)


def test_a_second_daemon_refuses_and_names_the_first(alice):
    second = alice.host.roger("hostd")
    assert (second.returncode, f"PID {os.getpid()}" in second.stderr) == (1, True)
    alice.close()
    assert alice.whoami().alias == "alice"


def test_a_newer_database_is_refused_and_left_alone(fleet):
    host = fleet.host("a")
    host.stop()
    file = host.state_dir / "host.sqlite"
    db = sqlite3.connect(file)
    db.execute("PRAGMA user_version = 99")
    db.close()
    with refused("bad_config", "newer"):
        host.start()
    assert not (host.state_dir / "damaged.sqlite").exists()
