"""The pool, and connections whose link to Postgres breaks. None of this needs a coordinator."""

import asyncio
import itertools
import struct
from contextlib import AsyncExitStack
from socket import SO_LINGER, SOL_SOCKET
from urllib.parse import parse_qs, urlsplit

import pytest

from roger_contract.errors import RogerError
from roger_contract.settings import Policy
from roger_coordinator.db import database, driver, schema
from roger_coordinator.db.wakeups import Wakeups
from tests.support.failures import refused

TERMINATE = b"X\0\0\0\4"  # a client's last message


@pytest.fixture
async def pooled(database_url):
    async with database.opened(database_url, "fleet", Policy()) as opened:
        yield opened


def ask(pooled, query):
    return pooled.transact(lambda tx: tx.db.fetchval(query))


class Relay:
    """Stands between a client and the real Postgres, and resets the link at the client's chosen write."""

    def __init__(self, database_url):
        self._parts = urlsplit(database_url)
        self._query = {name: values[0] for name, values in parse_qs(self._parts.query).items()}
        self.resets_at = lambda _: False
        self.resets = 0

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        user = self._parts.username or self._query["user"]
        self.url = f"postgresql://{user}@127.0.0.1:{self._server.sockets[0].getsockname()[1]}{self._parts.path}"
        self.url += "?sslmode=disable"
        return self

    async def __aexit__(self, *_):
        self._server.close()

    async def _relay(self, reader, writer):
        path = f"{self._query['host']}/.s.PGSQL.{self._query.get('port', 5432)}"
        far_reader, far_writer = await asyncio.open_unix_connection(path)

        async def copy(source, sink):
            try:
                while data := await source.read(65536):
                    if source is reader and self.resets_at(data):
                        self.resets += 1
                        writer.get_extra_info("socket").setsockopt(SOL_SOCKET, SO_LINGER, struct.pack("ii", 1, 0))
                        return writer.transport.abort()
                    sink.write(data)
            finally:
                sink.close()

        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)


@pytest.fixture
async def relay(database_url):
    async with Relay(database_url) as running:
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
        task.cancel()
        await asyncio.wait([task])
    assert await ask(pooled, "SELECT count(*) FROM hosts") == 0


async def start(url):
    """Do what a coordinator does with Postgres as it starts."""
    await schema.migrate(url, "fleet")
    async with database.opened(url, "fleet", Policy()) as pooled:
        await ask(pooled, "SELECT 1")
        wakeups = Wakeups(url, pooled)
        tasks = [asyncio.create_task(wakeups.run()), asyncio.create_task(wakeups.listening.wait())]
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        await asyncio.wait(tasks)
        done.pop().result()


async def test_a_link_that_breaks_as_a_connection_is_closed_is_no_failure(relay):
    relay.resets_at = TERMINATE.__eq__
    await start(relay.url)
    assert relay.resets >= 2  # the migration's, and the one that proves the listener


async def test_a_link_that_breaks_at_any_step_of_starting_is_an_outage(relay):
    outcomes = set()
    for step in itertools.count():
        writes = itertools.count()
        relay.resets_at, relay.resets = lambda _, writes=writes, step=step: next(writes) == step, 0
        try:
            await start(relay.url)
        except RogerError as error:
            outcomes.add(error.code)
        if not relay.resets:
            break
    assert step > 20 and outcomes == {"unavailable"}
