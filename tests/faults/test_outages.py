"""Single situations that overlapping faults bring about only now and then."""

import asyncio
from contextlib import closing
from http.client import HTTPConnection

import pytest

from roger_contract.limits import DAY
from tests.rig.waiting import until
from tests.support.failures import refused


@pytest.mark.extended
def test_a_replica_that_freezes_in_a_transaction_does_not_hold_up_mail_for_long(fleet, alice, bob):
    locked, thawed = asyncio.Event(), asyncio.Event()

    async def freeze(tx):
        await tx.db.execute("SELECT FROM inboxes FOR UPDATE")
        locked.set()
        await thawed.wait()

    async def start():
        frozen = asyncio.create_task(fleet.coordinator.database.transact(freeze))
        await locked.wait()
        return frozen

    async def thaw():
        thawed.set()
        await frozen

    frozen = fleet.run(start())
    alice.send("bob", "through")
    assert [letter["body"] for letter in bob.expect()] == ["through"]
    with refused("unavailable"):
        fleet.run(thaw())


def test_a_release_whose_caller_has_given_up_ends_no_claim(fleet, alice):
    alice.claim(["deploy"])
    waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"

    def give_up():
        with closing(HTTPConnection("127.0.0.1", fleet.coordinator.port)) as caller:
            headers = {"Authorization": f"Bearer {alice.host.credential}", "Roger-Session": alice.id}
            caller.request("POST", "/v1/release", '{"keys": ["deploy"]}', headers)
            until(lambda: fleet.sql(waiting), "the release to be held up")

    async def hold_up(tx):
        await tx.db.execute("SELECT FROM claim_scopes FOR UPDATE")
        await asyncio.to_thread(give_up)

    fleet.transact(hold_up)
    assert alice.claim(["deploy"]).renewed == ["deploy"]


def test_once_the_listener_is_lost_no_connection_of_its_time_is_used_again(fleet):
    backends = "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
    earlier = fleet.sql(backends)
    listener = f"{backends} AND query IN ('LISTEN \"roger\"', 'SELECT 1')"
    assert fleet.sql(f"SELECT pg_terminate_backend(pid) FROM ({listener}) listener")
    until(lambda: fleet.sql("SELECT pg_backend_pid() AS pid")[0] not in earlier, "a new connection")


def test_a_restore_reuses_no_fence_though_the_clock_was_once_set_back(fleet, alice):
    def fence():
        [claim] = alice.claim(["deploy"]).claims
        alice.release(["deploy"])
        return claim.fence

    for jump in (DAY, -DAY):
        fleet.advance(jump, coordinator_was_up=False)
        fence()
    [backup] = fleet.sql("SELECT scope, fence, ahead FROM claim_scopes")
    forgotten = [fence() for _ in range(3)]
    fleet.sql("UPDATE claim_scopes SET (scope, fence, ahead) = ($1, $2, $3)", *backup)
    assert fence() > max(forgotten)
