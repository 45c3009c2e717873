import asyncio
import subprocess
import sys
import textwrap
from contextlib import suppress

import pytest

from roger_wilco import AsyncClient, RogerError
from tests.rig.waiting import until
from tests.support.failures import refused


def client(fleet, name):
    return AsyncClient(name, alias=name, workspace="app", config=fleet.host("a").config)


@pytest.fixture(autouse=True)
def _host(fleet):
    fleet.host("a")


async def test_overlapping_sends_keep_their_order(fleet):
    async with client(fleet, "ann") as ann, client(fleet, "ben") as ben:
        await ben.listen()
        sent = await asyncio.gather(*(ann.send("ben", str(n)) for n in range(50)))
        heard = []
        while len(heard) < 50:
            heard += (await ben.notification()).ids
        assert heard == [s.id for s in sent]
        for body, code in (
            ("x" * 10**7, "oversized_content"),
            ("\ud800", "validation_failed"),
            (b"x", "validation_failed"),
        ):
            with refused(code):
                await ann.send("ben", body)


async def test_a_cancelled_wait_for_a_claim_is_really_cancelled(fleet, alice):
    alice.claim(["k"])
    async with client(fleet, "ann") as ann:
        waiting = asyncio.create_task(ann.claim(["k"], wait=600))
        await asyncio.to_thread(fleet.await_blocked, "claims")
        waiting.cancel()
        await asyncio.to_thread(until, lambda: not fleet.coordinator.wakeups.watches("claims"), "the wait to end")
        alice.release(["k"])
        assert (await ann.board()).claims == []


async def test_a_client_outlives_a_daemon_restart(fleet):
    async with client(fleet, "ann") as ann:
        await ann.listen()
        fleet.host("a").stop()
        with refused("unavailable"):
            await ann.notification()
        with refused("unavailable", "No daemon"):
            await ann.board()
        fleet.host("a").start()
        assert (await ann.whoami()).alias == "ann"


async def test_a_listener_hears_of_a_restart_also_if_a_call_has_reconnected_since(fleet, bob):
    async with client(fleet, "ann") as ann:
        await ann.listen()
        bob.listen()
        for host in (fleet.host("a"), bob.host):
            host.stop()
            host.start()
        with suppress(RogerError):  # it may be the first to find the connection closed
            await ann.whoami()
        await ann.whoami()
        bob.whoami()
        with refused("unavailable", "closed the connection"):
            await asyncio.wait_for(ann.notification(), 30)
        with refused("unavailable", "closed the connection"):
            bob.notification(30)

        await ann.listen()
        bob.listen()
        to_ann, to_bob = bob.send("ann", "again"), await ann.send("bob", "again")
        assert ((await ann.notification()).ids, bob.notification(30).ids) == ([to_ann.id], [to_bob.id])


def test_the_clients_are_typed(tmp_path):
    (tmp_path / "use.py").write_text(
        textwrap.dedent("""
        from roger_wilco import AsyncClient, Client

        async def use() -> None:
            fence: int = Client().claim(["k"], ttl=5).claims[0].fence
            state: str = (await AsyncClient().send("bob", "hi", task=True)).state
            Client().send("bob", "hi", priority="loud")
        """)
    )
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "use.py"]
    errors = [
        line for line in subprocess.run(command, capture_output=True, text=True).stdout.splitlines() if "error:" in line
    ]
    assert [line.split(":")[1] for line in errors] == ["7"]
