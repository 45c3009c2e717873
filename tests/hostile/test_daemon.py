"""Hostile load on a daemon: through its socket, and through a transcript."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from roger_contract import limits
from roger_wilco import channel
from tests.hostile.target import DESCRIPTORS, ask, is_hung_up, write_until_cut_off
from tests.rig.waiting import TIMEOUT, until

GIB = 1024 * limits.MIB


def codes(heard):
    return [json.loads(line)["error"]["code"] for line in heard.splitlines()]


@pytest.mark.extended
def test_a_line_that_never_ends_is_refused_whether_it_is_fast_or_slow(target):
    with ThreadPoolExecutor() as threads:
        fast = threads.submit(write_until_cut_off, target.dial_daemon(), b"x" * limits.MIB)
        slow = threads.submit(write_until_cut_off, target.dial_daemon("slow"), b" ", 0.1)
        target.serves_others()
        assert (codes(fast.result()), codes(slow.result())) == (["oversized_content", "unavailable"], ["unavailable"])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b"[" * limits.LINE_BYTES, "nested too deeply"),
        (b'{"method":"send","params":{"to":"bob","body":"","data":%b}}' % (b"[" * 900 + b"]" * 900), "too deeply"),
        (b'{"method":%b}' % (b"[" * 900 + b"]" * 900), "names no method"),
        (b'{"method":"hello","params":{"follow":[%b0]}}' % (b"0," * 500_000), "follow.0"),
        (
            ('{"method":"identity","params":{"alias":"%s"}}' % ("\u0301" * 250_000 + "\u0316" * 250_000)).encode(),
            "alias",
        ),
    ],
    ids=["arrays", "data", "method", "bad items", "combining marks"],
)
def test_json_that_is_deep_or_costly_to_refuse(target, line, words):
    peer = target.dial_daemon("deep")
    peer.sendall(line + b"\n")
    assert words in json.loads(peer.recv(9999))["error"]["message"]
    assert "result" in ask(peer, "health", {})


def test_readers_that_never_read_are_cut_off(target):
    target.agent("hoarder", "a")
    for number in range(16):
        target.bob.send("hoarder", f"{number} " + "x" * 65000, priority="quiet")
    floods = {
        "errors": b"x\n" * 100_000,
        "a few long answers": channel.frame(1, "inbox", {}) * 3,
        "a gigabyte from the coordinator": channel.frame(1, "inbox", {}) * 1000,
        "gigabytes from the inbox": channel.frame(1, "receive", {"wait": 1}) * 1000,
    }
    for name, flood in floods.items():
        floods[name] = peer = target.dial_daemon("hoarder")
        with suppress(ConnectionError):
            peer.sendall(flood)
    target.serves_others()
    for name, peer in floods.items():
        until(lambda peer=peer: is_hung_up(peer), f"the daemon to hang up on {name}")


def test_floods_of_requests_that_block_are_refused_beyond_their_share(target):
    def flood(taken):
        (peer := target.dial_daemon("impatient")).sendall(
            channel.frame(1, "find", {"who": "nobody", "wait": 600}) * 300
        )
        with peer.makefile("rb") as lines:
            errors = [json.loads(lines.readline())["error"] for _ in range(300 - taken)]
        return {(error["code"], error["message"].partition(".")[0]) for error in errors}

    assert flood(32) == {("unavailable", "32 requests wait on this connection")}
    target.serves_others()
    flood(32), flood(32), flood(32)
    assert flood(0) == {("unavailable", "128 requests wait on this host")}
    assert target.alice.send("fleet:impatient", "This needs no waiting").state == "accepted"
    target.peers.close()
    until(lambda: "result" in ask(target.dial_daemon("alice"), "find", {"who": "bob", "wait": 1}), "room to wait again")


def test_idle_connections_make_room_for_those_that_work(target, many_descriptors):
    runtime, waiting = target.dial_daemon("listener"), target.dial_daemon("listener")
    ask(runtime, "listen", {})
    waiting.sendall(channel.frame(1, "receive", {"wait": 120}))
    idle = [target.dial_daemon("idler" if number % 2 else None) for number in range(DESCRIPTORS + 100)]
    target.serves_others()
    assert (codes(idle[0].recv(999)), is_hung_up(idle[-1])) == (["unavailable"], False)
    sent = target.bob.send("fleet:listener", "still there?")
    assert json.loads(runtime.recv(999))["ids"] == [sent.id]
    assert json.loads(waiting.recv(9999))["result"]["offers"][0]["id"] == sent.id


def bytes_read(target):
    return target.process("a").io_counters().read_chars


@pytest.mark.timeout(600)
@pytest.mark.parametrize("kind", ["plain", "pi"])  # the second must read its first record, to know whose file it is
@pytest.mark.extended
def test_a_gigabyte_in_one_line_is_read_once(target, kind):
    path, peer = target.folder / f"{kind}.jsonl", target.dial_daemon()
    peer.settimeout(None)  # one answer waits for the whole gigabyte
    path.touch()
    os.truncate(path, GIB)
    ask(peer, "hello", {"session": kind, "workspace": "app", "transcript": {"format": kind, "path": str(path)}})
    before, sent = bytes_read(target), target.bob.send(f"fleet:{kind}", "hello")
    mail = ask(peer, "receive", {"wait": TIMEOUT})["result"]
    for _ in range(10):
        os.truncate(path, path.stat().st_size + 1000)
        assert ask(peer, "verify", {})["result"]["count"] == 1
    assert bytes_read(target) - before < 1.25 * GIB

    record = json.dumps({"session": kind, "role": "user", "text": mail["text"]}) + "\n"
    for text, pending in ((record, 1), (record, int(kind == "pi"))):  # the first is only the end of the long line
        with path.open("a") as file:
            file.write(text)
        assert ask(peer, "verify", {})["result"]["count"] == pending
    until(lambda: (target.bob.status(sent.id).state == "delivered") == (kind == "plain"), "the host's report")
    path.unlink()


def test_huge_transcripts_hold_up_no_other(target):
    """There are more of them than the daemon has threads, and none will ever be read to its end."""
    giants = [target.agent(f"giant-{number}", "a") for number in range(os.cpu_count() + 5)[:33]]
    for giant in giants:
        giant.transcript.write_text("")
        target.bob.send(giant.id, "hello")
        giant.receive(wait=TIMEOUT)
    before = bytes_read(target)
    try:
        for giant in giants:
            os.truncate(giant.transcript, 4096 * GIB)
        until(lambda: bytes_read(target) - before > GIB // 4, "the daemon to start on them")
        target.serves_others()
    finally:
        for giant in giants:
            giant.transcript.unlink()
