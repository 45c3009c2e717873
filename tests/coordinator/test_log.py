import asyncio
from concurrent.futures import ThreadPoolExecutor

from roger_contract.models.messages import Send
from roger_coordinator.db.database import Origin
from roger_coordinator.mail import sending
from tests.rig.waiting import until


def bodies(page):
    return [message.body for message in page.messages]


def test_the_log_is_filtered_and_paged(alice, bob):
    alice.send("bob", "1", type="fyi")
    bob.take()
    bob.send("alice", "2"), alice.send("bob", "3")
    assert bodies(alice.log()) == ["1", "2", "3"]
    assert bodies(alice.log(limit=2)) == ["2", "3"]
    assert bodies(alice.log(sender="alice")) == bodies(alice.log(to="bob")) == ["1", "3"]
    assert bodies(alice.log(type="fyi")) == bodies(alice.log(state="delivered")) == ["1"]
    first = alice.log(after=0, limit=2)
    assert bodies(first) + bodies(alice.log(after=first.next)) == ["1", "2", "3"]


def test_a_follower_is_woken_by_a_commit(fleet, alice, bob):
    with ThreadPoolExecutor(1) as pool:
        page = pool.submit(alice.log, after=alice.log().next, wait=120)
        fleet.await_blocked("log")
        bob.send("alice", "news")
        assert bodies(page.result()) == ["news"]


def test_a_follower_skips_nothing_when_writers_commit_out_of_order(fleet, alice, bob):
    written, go_on = [], asyncio.Event()

    async def slow_writer(tx):
        written.append(await sending.send(tx, Send("alice", "first position, last commit")))
        await go_on.wait()

    async def release():
        go_on.set()

    with ThreadPoolExecutor(2) as pool:
        pool.submit(fleet.run, fleet.coordinator.database.transact(slow_writer, Origin("a", alice.id)))
        until(lambda: written, "the slow writer")
        bob.send("bob", "second position, first commit")
        page = pool.submit(alice.log, after=0)
        until(lambda: page.done() or fleet.sql("SELECT true FROM pg_locks WHERE NOT granted"), "the reader")
        fleet.run(release())
        assert len(bodies(page.result())) == 2
