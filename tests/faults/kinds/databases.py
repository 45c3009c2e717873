"""Postgres fails over, or is restored. What that makes it forget is measured exactly, and recorded for the checker."""

import asyncio

from tests.faults.deck import fault
from tests.faults.postgres import Postgres
from tests.faults.programs import eventually

_ENDINGS = "SELECT id::text, state FROM tasks WHERE state NOT IN ('open', 'accepted')"
_DISCONNECT = """
    SELECT count(pg_terminate_backend(pid, 5000)) FROM pg_stat_activity
    WHERE datname = 'roger' AND pid <> pg_backend_pid()
"""


@fault("fail over to a synchronous standby", "postgres")
async def fail_over(turn):
    """This may forget nothing, so the checker is told nothing."""
    stage, primary = turn.stage, turn.target
    standby = await _standby(stage)
    await primary.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
    await primary.execute("SELECT pg_reload_conf()")
    caught_up = "SELECT bool_or(sync_state = 'sync' AND flush_lsn >= '{}') FROM pg_stat_replication"
    for _ in range(2):  # the second time, for commits that were made while the setting spread
        query = caught_up.format(await primary.value("SELECT pg_current_wal_flush_lsn()::text"))
        assert await eventually(lambda query=query: primary.value(query), 60)
        await asyncio.sleep(turn.rng.uniform(0.2, 0.5))
    primary.discard()
    await _promote(standby)
    stage.primary = standby
    return True


async def _standby(stage):
    assert await eventually(stage.primary.answers, 60)
    await (standby := Postgres(stage)).follow(stage.primary)
    streaming = "SELECT bool_or(state = 'streaming') FROM pg_stat_replication"
    assert await eventually(lambda: stage.primary.value(streaming), 60)
    return standby


async def _promote(standby):
    assert await standby.value("SELECT pg_promote()")
