"""A wait outlasts whatever does not need the waiter."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_hostd.api import long_polls
from roger_wilco import AsyncClient, channel
from roger_wilco.resuming import Resumable
from tests.rig.waiting import until
from tests.support.failures import refused
from tests.support.proxy import Proxy

SECONDS = 600  # far longer than a test may take, so that a wait which only ends at its timeout fails


@pytest.fixture
def pool():
    pool = ThreadPoolExecutor(2)
    yield pool
    pool.shutdown(wait=False)


def blocked(fleet, count=1):
    until(lambda: len(fleet.sql("SELECT DISTINCT call FROM waits")) == count, f"{count} blocked waits")


def restart_daemon(fleet, alice):
    alice.host.stop()
    alice.host.start()


def restart_coordinator(fleet, alice):
    fleet.stop_coordinator()
    fleet.start_coordinator()


def clear(fleet, alice):
    return fleet.agent(host="a", succeeds=alice.id)


@pytest.mark.parametrize("disruption", [restart_daemon, restart_coordinator, clear])
def test_waits_for_a_task_and_for_a_claim_go_on(fleet, alice, bob, pool, disruption):
    bob.claim(["deploy"])
    task = alice.send("bob", "Migrate it", task=True).id
    waiting = pool.submit(alice.wait, [task], timeout=SECONDS)
    claiming = pool.submit(alice.host.client(alice.id).claim, ["deploy"], wait=SECONDS)
    blocked(fleet)
    fleet.await_blocked("claims")
    heir = disruption(fleet, alice) or alice
    fleet.await_blocked(f"session:{heir.id}")
    bob.reply(task, "Done", move="result")
    bob.release(["deploy"])
    assert waiting.result(30).succeeded
    assert claiming.result(30).claims[0].owner == heir.at


def test_the_asyncio_client_and_the_tools_outlast_a_restart_of_the_daemon(fleet, alice, bob, pool):
    async def wait():
        async with AsyncClient(alice.id, config=alice.host.config) as client:
            return await client.wait([task])

    task, second = alice.send("bob", "Migrate it", task=True).id, ids.mint()
    waiting = pool.submit(asyncio.run, wait())
    sending = pool.submit(
        alice.tool, "roger_send", {"to": "bob", "body": "Test it", "task": True, "wait": 60}, id=second
    )
    blocked(fleet, 2)
    restart_daemon(fleet, alice)
    bob.reply(task, "Done", move="result"), bob.reply(second, "Done", move="result")
    assert waiting.result(30).succeeded
    assert json.loads(sending.result(30).text.split("\n")[0])["succeeded"]
    assert len(bob.mailbox()) == 2


def test_a_client_allows_for_the_default_timeout(fleet, alice, bob, monkeypatch):
    monkeypatch.setattr("roger_wilco.resuming.DEFAULT_WAIT", 0.01)
    assert alice.wait([alice.send("bob", "x").id]).outcome == "timeout"


def test_a_wait_with_no_daemon_fails_at_once(alice):
    alice.host.stop()
    with pytest.raises(channel.Disconnected, match="No daemon"):
        alice.host.client(alice.id).wait([ids.mint()], timeout=SECONDS)


@pytest.mark.parametrize("cause", ["result", "question"])
def test_a_wait_whose_connection_goes_silent_ends_by_what_the_stream_brings(fleet, bob, pool, monkeypatch, cause):
    monkeypatch.setattr(long_polls, "_ANSWER_SECONDS", 1)
    monkeypatch.setattr(long_polls, "_GRACE_SECONDS", 0.01)
    proxy = Proxy(fleet)
    carol = fleet.host("c", coordinatorUrl=proxy.url).agent("carol")
    task = carol.send("bob", "Migrate it", task=True).id
    waiting = pool.submit(carol.wait, [task], timeout=SECONDS)
    blocked(fleet)
    proxy.go_silent("/v1/wait")
    bob.reply(task, "Which table?", move="result" if cause == "result" else None)
    waited = waiting.result(30)
    assert (waited.question or waited.messages[0].answer).body == "Which table?"


@pytest.mark.parametrize("move", ["result", "fail"])
def test_an_answer_that_is_on_the_host_needs_no_coordinator(fleet, alice, bob, move):
    task, other = (alice.send("bob", body, task=True).id for body in ("Migrate it", "Test it"))
    bob.reply(task, "So", move=move)
    bob.send("alice", "A look-alike", data={"re": other, "move": "result"})
    alice.expect(2)
    fleet.stop_coordinator()
    waited = alice.wait([ids.short(task)], timeout=SECONDS)
    assert (waited.succeeded, waited.offline, waited.messages[0].answer.body) == (move == "result", True, "So")
    with pytest.raises(RogerError, match="Cannot reach"):
        alice.wait([task, other], timeout=0.01)


@pytest.mark.parametrize("outcome", ["question", "interrupted"])
def test_mail_on_the_host_ends_one_wait_with_no_coordinator(fleet, alice, bob, outcome):
    task = alice.send("bob", "Migrate it", task=True).id
    bob.reply(task, move="ack"), bob.send("alice", "By the way")
    mail = bob.reply(task, "Which table?") if outcome == "question" else bob.send("alice", "STOP", priority="now")
    alice.expect(2)
    until(lambda: mail.id in alice.receive().text, "the mail to reach the host")
    fleet.stop_coordinator()
    waited = alice.wait([task], timeout=SECONDS)
    assert (waited.outcome, waited.offline, (waited.question or waited.interruption).id) == (outcome, True, mail.id)
    with pytest.raises(RogerError, match="Cannot reach"):
        alice.wait([task], timeout=0.01)


def test_urgent_mail_on_the_host_ends_a_wait_for_a_claim_with_no_coordinator(fleet, alice, bob):
    stop = bob.send("alice", "STOP", priority="now").id
    alice.expect()
    fleet.stop_coordinator()
    with pytest.raises(RogerError, match="needs you first") as ending:
        alice.claim(["deploy"], wait=SECONDS)
    assert ending.value.details["interruption"]["id"] == stop


def test_of_agents_that_wait_for_each_others_claims_the_last_is_told_at_once(fleet, alice, bob, pool):
    carol = fleet.agent("carol")
    alice.claim(["a"]), bob.claim(["b"]), carol.claim(["c"])
    waits = []
    for count, (agent, key) in enumerate([(alice, "b"), (bob, "c")], 1):
        waits.append(pool.submit(agent.host.client(agent.id).claim, [key], wait=SECONDS))
        until(lambda count=count: len(fleet.sql("SELECT FROM claim_waits")) == count, "it to block")
    with pytest.raises(RogerError, match="waits in turn") as ending:
        carol.claim(["a"], wait=SECONDS)
    assert ending.value.details["outcome"] == "deadlock"
    carol.release(["c"])
    waits[1].result(30)
    bob.release(["b"])
    waits[0].result(30)
    assert not fleet.sql("SELECT FROM claim_waits")


def test_the_start_of_an_id_never_names_the_wrong_message(fleet, alice, bob):
    first, second = (f"01900000-0000-7000-8000-00000000000{n}" for n in "ab")
    alice.send("bob", "A", id=first)
    bob.expect()
    fleet.stop_coordinator()
    alice.send("bob", "B", id=second)
    for attempt in (alice.cancel, alice.status, lambda start: alice.wait([start], timeout=0.01)):
        with refused("ambiguous_id"):
            attempt(first[:8])
    with pytest.raises(RogerError, match="Cannot reach"):
        bob.read(second[:8])
    assert alice.status(second).state == "queued"
    assert alice.cancel(ids.short(second)).id == second


def test_a_tool_says_what_queued_means(fleet, alice, bob):
    question = bob.send("alice", "Which table?").id
    fleet.stop_coordinator()
    send = {"to": "bob", "body": "Migrate it", "task": True}
    calls = [
        ("roger_send", send),
        ("roger_send", send | {"wait": 0.01}),
        ("roger_reply", {"id": question, "body": "x"}),
    ]
    for name, arguments in calls:
        assert "nobody has it yet" in alice.tool(name, arguments).text


@pytest.mark.parametrize("tool", ["roger_send", "roger_claim"])
def test_a_tool_shows_the_mail_that_ended_its_wait(alice, bob, tool):
    bob.claim(["deploy"])
    stop = bob.send("alice", "STOP", priority="now").id
    alice.expect()
    arguments = {"to": "bob", "body": "x", "task": True} if tool == "roger_send" else {"keys": ["deploy"]}
    text = alice.tool(tool, arguments | {"wait": SECONDS}).text
    assert "needs you first" in text
    assert alice.verify().count == 1
    alice.save(text, role="tool")
    bob.sees(stop, "delivered")


@pytest.mark.parametrize("method", ["receive", "fetch", "roger_inbox"])
def test_a_wait_for_mail_outlasts_a_restart_of_the_daemon(fleet, alice, pool, monkeypatch, method):
    def noting(resumable):
        has_failed.set()
        return pause(resumable)

    has_failed, pause = threading.Event(), Resumable.pause
    monkeypatch.setattr(Resumable, "pause", noting)
    (worker := (host := fleet.host("b")).client("worker", alias="worker", workspace="app")).whoami()
    host.stop()
    if method == "roger_inbox":
        waiting = pool.submit(worker.tool, method, {"wait": 50})
    else:
        waiting = pool.submit(getattr(worker, method), wait=SECONDS)
    until(has_failed.is_set, "it to find the daemon gone")
    host.start()
    alice.send("worker", "Move the parser")
    assert "Move the parser" in str(waiting.result(30))
