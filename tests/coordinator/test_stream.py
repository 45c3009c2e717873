import json
import socket
from contextlib import contextmanager

import pytest
from sse_starlette.sse import AppStatus

from roger_contract import limits
from roger_coordinator.mail.stream import Stream
from tests.rig.waiting import until


@pytest.fixture
def remote(fleet):
    """A host with no daemon, and the session `far` on it."""
    host = fleet.host("remote")
    host.stop()
    host.http().post("register", json={"session": "far", "workspace": "app", "alias": "far"}).raise_for_status()
    return host


@contextmanager
def events(host, **params):
    with host.http().stream("GET", "stream", params=params) as answer:
        yield (json.loads(line[5:]) for line in answer.iter_lines() if line.startswith("data:"))


def backlog(host, **params):
    found = []
    with events(host, **params) as stream:
        for event in stream:
            found += event.get("deliveries", [])
            if event.get("caughtUp"):
                break
    return found


def receipt(delivery, **changes):
    return {"receipts": [{key: delivery[key] for key in ("session", "epoch", "seq", "id")} | changes]}


def test_a_stream_resumes_from_the_stored_cursor(remote, alice):
    sent = [alice.send("far", str(n)).id for n in range(3)]
    first = backlog(remote)
    assert [(d["id"], d["seq"]) for d in first] == list(zip(sent, (1, 2, 3), strict=True))
    remote.http().post("report", json=receipt(first[1]))
    assert [alice.status(message_id).state for message_id in sent] == ["received", "received", "accepted"]
    assert backlog(remote) == first[2:]
    assert backlog(remote, replay=True) == first


def test_a_receipt_that_does_not_fit_moves_no_cursor(fleet, remote, alice):
    sent = alice.send("far", "x")
    [delivery] = backlog(remote)
    for changes in ({"epoch": delivery["epoch"] - 1}, {"seq": 2}, {"id": sent.id[:-8] + "0" * 8}):
        remote.http().post("report", json=receipt(delivery, **changes)).raise_for_status()
    fleet.host("a").http().post("report", json=receipt(delivery)).raise_for_status()
    assert alice.status(sent.id).state == "accepted"


def test_an_idle_stream_is_pinged(remote, monkeypatch):
    monkeypatch.setattr(limits, "PING_SECONDS", 0.05)
    with remote.http().stream("GET", "stream") as answer:
        assert any(line.startswith(": ping") for line in answer.iter_lines())


def test_a_stream_ends_with_its_coordinator_and_not_with_sse_starlette_s_global_flag(fleet, remote, alice, monkeypatch):
    monkeypatch.setattr(AppStatus, "should_exit", True)
    with events(remote) as stream:
        sent = alice.send("far", "x")
        assert next(event for event in stream if "deliveries" in event)["deliveries"][0]["id"] == sent.id
        fleet.stop_coordinator()
        list(stream)  # which raises if the connection is cut instead


@pytest.mark.policy(sends_per_minute=1000)
def test_a_host_that_does_not_read_costs_bounded_memory_and_delays_nobody(fleet, remote, alice, bob, monkeypatch):
    read, original = [], Stream.events

    async def counting(stream):
        async for event in original(stream):
            read.extend(delivery.id for delivery in event.deliveries or [] if delivery.session == "far")
            yield event

    monkeypatch.setattr(Stream, "events", counting)
    with socket.socket() as stuck:
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stuck.connect(("127.0.0.1", fleet.coordinator.port))
        stuck.sendall(
            f"GET /v1/stream HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {remote.credential}\r\n\r\n".encode()
        )
        fleet.await_blocked("mail:remote")
        sent = [alice.send("far", "x" * 60_000, data="y" * 60_000).id for _ in range(200)]
        alice.sees(alice.send("bob", "not held up").id, "received")
        assert 0 < len(read) < 100  # what the kernel's buffers hold, and one page
        pool = fleet.coordinator.database.pool
        until(lambda: pool.get_idle_size() == pool.get_size(), "the stuck stream to hold no connection to Postgres")
    assert [d["id"] for d in backlog(remote)] == sent


def test_mail_flows_again_after_every_connection_to_postgres_is_cut(fleet, postgres, alice, bob):
    name = fleet.sql("SELECT current_database()")[0][0]
    postgres.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
    sent = alice.send("bob", "x")
    assert [m["id"] for m in bob.take()] == [sent.id]
    alice.sees(sent.id, "delivered")
