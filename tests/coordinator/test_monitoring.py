import socket

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from roger_ops.local_fleet import free_port
from tests.rig.waiting import until
from tests.support.failures import refused


def scrape(answer):
    answer.raise_for_status()
    families = text_string_to_metric_families(answer.text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


@pytest.mark.policy(pair_events=1)
def test_the_coordinators_metrics(fleet, alice, bob):
    alice.send("bob", "1", task=True)
    bob.take()
    bob.sees(bob.send("alice", "2").id, "received")
    alice.send("bob", "held")
    notices = "SELECT FROM delivery_states WHERE recipient LIKE 'user.%' AND state = 'received'"
    until(lambda: fleet.sql(notices), "the person's host to have the notice of the hold")
    fleet.advance(30)
    assert httpx.get(f"{fleet.url}/metrics").status_code == 401
    metrics = scrape(fleet.host("a").http().get(f"{fleet.url}/metrics"))
    expected = {
        ("roger_deliveries", "held"): 1,
        ("roger_deliveries", "received"): 2,
        ("roger_deliveries", "dead"): 0,
        ("roger_settled_total", "delivered"): 1,
        ("roger_delivery_seconds_count",): 1,
        ("roger_streams",): 2,
        ("roger_sessions", "live"): 2,
        ("roger_tasks", "open"): 1,
        ("roger_guards_holding", "pair"): 1,
    }
    assert {name: metrics[name] for name in expected} == expected
    assert metrics["roger_oldest_undelivered_seconds", "normal"] >= 30
    assert 3 <= metrics["roger_request_seconds_count", "sends"] <= 7  # a daemon that connects sends an empty batch


def test_the_daemons_metrics(fleet, alice):
    listen = f"127.0.0.1:{(port := free_port())}"
    with socket.create_server(("127.0.0.1", port)), refused("bad_config", listen):
        fleet.host("clash", metricsListen=listen)
    with refused("bad_config", "loopback"):
        fleet.host("open", metricsListen="192.0.2.1:7074")
    watched = fleet.host("watched", metricsListen=listen).agent("watched")
    alice.send("watched", "x")
    watched.expect()
    fleet.stop_coordinator()
    watched.send("alice", "y")
    fleet.offset += 30
    metrics = {
        name[0].removeprefix("roger_host_"): n for name, n in scrape(httpx.get(f"http://{listen}/metrics")).items()
    }
    expected = {"stream_up": 0, "stream_connects_total": 1, "queued": 1, "received": 1, "arrival_seconds_count": 1}
    assert {name: metrics[name] for name in expected} == expected
    assert min(metrics["oldest_queued_seconds"], metrics["oldest_undelivered_seconds"]) >= 30


def test_status_says_why_a_message_is_stuck(fleet, alice, bob):
    sent, quiet = alice.send("bob", "x"), alice.send("bob", "y", priority="quiet")
    assert "next turn" in alice.sees(quiet.id, "received").why
    assert "transcript" in alice.status(sent.id).why
    for change, words in (
        (lambda: bob.activity("working"), "after this turn"),
        (lambda: bob.activity("waiting"), "permission prompt"),
        (bob.leave, "not running"),
        (bob.host.stop, "host b has been silent"),
    ):
        change()
        fleet.advance(100)
        assert words in alice.status(sent.id).why
    assert "silent" in alice.host.roger("status", sent.id).stdout
    assert "has not read" in alice.sees(alice.send("@me", "x").id, "received").why
    assert alice.cancel(sent.id).why is None
    fleet.stop_coordinator()
    queued = alice.send("bob", "z")
    until(lambda: fleet.url in alice.status(queued.id).why, "the reason to name the coordinator")
