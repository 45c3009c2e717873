"""The pool, and connections whose link to Postgres breaks. None of this needs a coordinator."""

import asyncio
import itertools
from contextlib import AsyncExitStack
from socket import SHUT_WR

import pytest

from roger_contract.errors import RogerError
from roger_contract.settings import Policy
from roger_coordinator.db import database, driver, schema, wakeups
from tests.coordinator.postgres_proxy import PostgresProxy
from tests.support.failures import refused

_SLEEPING = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"


@pytest.fixture
async def pooled(database_url):
    async with database.opened(database_url, "fleet", Policy()) as opened:
        yield opened


def ask(pooled, query):
    return pooled.transact(lambda tx: tx.db.fetchval(query))


@pytest.fixture
async def proxy(database_url):
    async with PostgresProxy(database_url) as running:
        yield running


async def test_a_connection_keeps_its_settings_from_one_transaction_to_the_next(pooled):
    query = "SELECT pg_backend_pid() || ' ' || current_setting('enable_seqscan')"
    first, second = await ask(pooled, query), await ask(pooled, query)
    assert first == second and first.endswith(" off")


async def test_a_statement_that_hangs_is_an_outage_and_its_connection_is_not_used_again(pooled, monkeypatch):
    monkeypatch.setattr(driver, "TIMEOUT_SECONDS", 2)
    before = await ask(pooled, "SELECT pg_backend_pid()")
    with refused("unavailable", "no answer in time"):
        await ask(pooled, "SELECT pg_sleep(600)")
    assert await ask(pooled, "SELECT pg_backend_pid()") != before


async def test_a_pool_with_no_free_connection_is_an_outage(pooled, monkeypatch):
    async with AsyncExitStack() as borrowed:
        for _ in range(pooled.pool.get_max_size()):
            await borrowed.enter_async_context(pooled.connection())
        with monkeypatch.context() as patch, refused("unavailable", "no answer in time"):
            patch.setattr(driver, "TIMEOUT_SECONDS", 0.01)
            await ask(pooled, "SELECT 1")
    assert await ask(pooled, "SELECT 1") == 1


async def test_transactions_that_are_cancelled_leave_no_connection_and_no_lock_behind(pooled):
    async def hang(tx):
        await tx.db.execute("LOCK TABLE hosts")
        locked.set()
        await tx.db.execute("SELECT pg_sleep(600)")

    for _ in range(pooled.pool.get_max_size() + 1):
        locked, task = asyncio.Event(), asyncio.create_task(pooled.transact(hang))
        await locked.wait()
        # Postgres passes over a request to cancel that comes before its statement.
        while not await ask(pooled, _SLEEPING):
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])
    assert await ask(pooled, "SELECT count(*) FROM hosts") == 0


async def start(url):
    """Do what a coordinator does with Postgres as it starts."""
    await schema.migrate(url, "fleet")
    async with database.opened(url, "fleet", Policy()) as pooled:
        await ask(pooled, "SELECT 1")
        listener = wakeups.Wakeups(url, pooled)
        tasks = [asyncio.create_task(listener.run()), asyncio.create_task(listener.listening.wait())]
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        await asyncio.wait(tasks)
        done.pop().result()


async def test_a_connection_that_passes_no_notifications_is_refused_at_start(database_url, monkeypatch):
    async def listen_and_lose_the_session(db, channel, callback, original=driver.Connection.add_listener):
        await original(db, channel, callback)
        await db.execute("UNLISTEN *")  # in effect, what a pooler in transaction mode does

    monkeypatch.setattr(driver.Connection, "add_listener", listen_and_lose_the_session)
    monkeypatch.setattr(wakeups, "_ANSWER_SECONDS", 2)
    with refused("bad_config", "PgBouncer"):
        await start(database_url)


async def test_a_link_that_breaks_as_a_connection_is_closed_is_no_failure(database_url, monkeypatch):
    async def close_with_a_broken_pipe(db, original=driver.Connection.close, **options):
        with db._transport.get_extra_info("socket").dup() as link:
            link.shutdown(SHUT_WR)
        broken.append(db)
        await original(db, **options)

    broken = []
    monkeypatch.setattr(driver.Connection, "close", close_with_a_broken_pipe)
    await start(database_url)
    assert len(broken) == 2  # the migration's, and the one that checks the listener
    async with database.opened(database_url, "fleet", Policy()) as pooled:
        await pooled.transact(lambda _: pooled.pool.expire_connections())  # so it is closed after its commit
    assert len(broken) == 3


async def test_a_link_that_breaks_at_any_step_of_starting_is_an_outage(proxy):
    outcomes = set()
    for step in itertools.count():
        writes = itertools.count()
        proxy.resets_at, proxy.resets = lambda _, writes=writes, step=step: next(writes) == step, 0
        try:
            await start(f"{proxy.address}?sslmode=disable")
        except RogerError as error:
            outcomes.add(error.code)
        if not proxy.resets:
            break
    assert step > 20 and outcomes == {"unavailable"}
