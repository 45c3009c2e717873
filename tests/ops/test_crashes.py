"""Real processes, killed with mail in flight."""

import asyncio
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from roger_ops.postgres import cluster
from roger_wilco import AsyncClient, Client
from tests.rig.processes import is_alive
from tests.rig.waiting import until
from tests.support.traffic import hello, read_and_save, traffic


def kill(fleet, victim):
    if victim == "postgres":
        with cluster.attached(str(fleet.folder)) as postgres:
            os.kill(postgres.pid, signal.SIGKILL)
    else:
        fleet.stop(victim, signal.SIGKILL)
        fleet.start(victim)


@pytest.mark.extended  # tests/faults kills each of them too
@pytest.mark.parametrize("victim", ["a", "coordinator", "postgres", "b"])
def test_sigkill_with_mail_in_flight_loses_nothing_and_keeps_order(processes, victim):
    with traffic(processes) as flows:
        kill(processes, victim)
        flows()
        kill(processes, victim)


def test_a_queued_send_survives_sigkill_of_its_daemon(processes):
    with (
        Client(hello(processes, "alice"), config=processes.config("a")) as alice,
        Client(hello(processes, "bob"), config=processes.config("b")) as bob,
    ):
        bob.whoami()
        processes.stop("coordinator", signal.SIGKILL)
        sent = [alice.send("bob", str(n)) for n in range(3)]
        assert {s.state for s in sent} == {"queued"}
        kill(processes, "a")
        processes.start("coordinator")
        until(lambda: bob.verify().count == 3, "the queued mail")
        assert read_and_save(processes, bob, "bob") == [s.id for s in sent]


def test_sigterm_stops_everything_cleanly_with_streams_and_waits_open(processes):
    children = psutil.Process(processes.processes["coordinator"].pid).children(recursive=True)
    with Client(hello(processes, "alice"), config=processes.config("a")) as alice, ThreadPoolExecutor(1) as pool:
        task = alice.send("alice", "a secret body", task=True).id
        waiting = pool.submit(alice.wait, [task], timeout=120)
        assert [processes.stop(name) for name in ("coordinator", "b", "a")] == [0, 0, 0]
        assert children
        assert not any(map(is_alive, children))
        assert not waiting.done(), "a wait outlasts a restart"
        processes.start("coordinator")
        processes.start("a")
        with Client(hello(processes, "alice"), config=processes.config("a")) as again:
            again.reply(task, "done", move="result")
        assert waiting.result().succeeded
    credential = json.loads(processes.config("a").read_text())["credential"]
    for name in ("coordinator", "a", "b"):
        assert not any(word in processes.log(name) for word in ("Traceback", "a secret body", credential))


@pytest.mark.extended
async def test_thirty_sessions_send_a_hundred_messages_each_to_one_another(processes):
    names = [f"s{n}" for n in range(30)]
    clients = [
        AsyncClient(hello(processes, name), config=processes.config("ab"[n % 2])) for n, name in enumerate(names)
    ]
    await asyncio.gather(*(client.whoami() for client in clients))  # a hello waits only briefly for the registration
    await asyncio.gather(*(client.listen() for client in clients))
    sends = (client.send(names[(n + 1 + k % 29) % 30], str(k)) for k in range(100) for n, client in enumerate(clients))
    sent = await asyncio.gather(*sends)
    assert {s.state for s in sent} == {"accepted"}

    arrived = []
    for client in clients:
        while (await client.verify()).count < 100:
            await client.notification()
        mail = [json.loads(offer.line) for offer in (await client.receive()).offers]
        for sender in {m["from"] for m in mail}:
            numbers = [int(m["body"]) for m in mail if m["from"] == sender]
            assert numbers == sorted(numbers)
        arrived += [m["id"] for m in mail]
        await client.close()
    assert sorted(arrived) == sorted(s.id for s in sent)
