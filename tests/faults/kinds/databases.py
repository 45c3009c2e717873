"""Postgres fails over, or is restored. What that makes it forget is measured exactly, and recorded for the checker."""

import asyncio
import json
from contextlib import ExitStack, asynccontextmanager

from tests.faults.deck import fault
from tests.faults.postgres import Postgres
from tests.faults.programs import eventually

_CANCELLATIONS = "SELECT message_id::text, recipient FROM deliveries WHERE state IN ('cancelled', 'expired')"
_ENDINGS = "SELECT id::text, state FROM tasks WHERE state NOT IN ('waiting', 'open', 'accepted')"
_HANDOVERS = """
    SELECT id::text, worker FROM tasks, unnest(former_owners || CASE WHEN state <> 'waiting' THEN owner END) AS worker
    WHERE queue IS NOT NULL AND worker IS NOT NULL
"""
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


@fault("fail over to a standby that lags", "postgres")
async def fail_over_with_loss(turn):
    stage, primary = turn.stage, turn.target
    standby = await _standby(stage)
    await standby.execute("ALTER SYSTEM SET primary_conninfo = ''")
    await standby.execute("SELECT pg_reload_conf()")
    await _let_mail_gather(turn)
    async with _rewinding(stage) as forgotten:
        primary.discard()
        await _promote(standby)
        stage.primary = standby
    return bool(forgotten["messages"])


@fault("restore an older backup", "postgres")
async def restore(turn):
    """As the manual says: `roger backup`, and later `roger restore` into a new database, with the replicas stopped."""
    stage, primary, config = turn.stage, turn.target, turn.stage.replicas[0].config
    assert await eventually(primary.answers, 60)
    backup, direct = stage.folder / "backup.zip", stage.folder / "direct.json"
    direct.write_text(json.dumps(json.loads(config.read_text()) | {"databaseUrl": primary.url()}))
    await stage.command("backup", backup, "--config", direct)
    await primary.execute("CREATE DATABASE restored")
    advice = await stage.command("restore", backup, "--config", direct, "--database-url", primary.url("restored"))
    backup.unlink()
    await _let_mail_gather(turn)
    with ExitStack() as stack:
        for replica in stage.replicas:
            stack.enter_context(replica.down())
        async with _rewinding(stage) as forgotten:
            await primary.execute("DROP DATABASE roger WITH (FORCE)", "postgres")
            await primary.execute("ALTER DATABASE restored RENAME TO roger", "postgres")
        if "roger host confirm --all" in advice:  # as it may be, just after a jump of the clock
            await stage.command("host", "confirm", "--all", "--config", direct)
    return bool(forgotten["messages"])


async def _let_mail_gather(turn):
    latest = "SELECT max(position) FROM messages"
    before = await turn.target.value(latest)

    async def has_grown():
        return await turn.target.value(latest) != before

    await eventually(has_grown)
    await asyncio.sleep(turn.seconds())


@asynccontextmanager
async def _rewinding(stage):
    """Keeps the replicas out, and compares the database from before the block with the one after it."""
    forgotten = {}
    with ExitStack() as stack:
        for replica in stage.replicas:
            stack.enter_context(replica.relay.partitioned())
        await stage.primary.execute(_DISCONNECT, "postgres")
        before = await _contents(stage.primary)
        yield forgotten
        after = await _contents(stage.primary)
        forgotten |= {what: sorted(before[what] - after[what]) for what in before}
        releases, earlier_handovers = sorted(after["fences"] - before["fences"]), sorted(before["handovers"])
        stage.history.record("rewind", **forgotten, releases=releases, earlier_handovers=earlier_handovers)
        for replica in stage.replicas:
            replica.relay.cut()


async def _contents(postgres):
    async with postgres.connected() as db:
        return {
            "messages": set(await db.fetchval("SELECT ARRAY(SELECT id::text FROM messages)")),
            "cancellations": set(map(tuple, await db.fetch(_CANCELLATIONS))),
            "endings": set(map(tuple, await db.fetch(_ENDINGS))),
            "handovers": set(map(tuple, await db.fetch(_HANDOVERS))),
            "fences": set(await db.fetchval("SELECT ARRAY(SELECT fence FROM claims)")),
        }
