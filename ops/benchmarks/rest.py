"""Daemons with nothing to do. Each has live sessions and a history of delivered mail, and they rest side by side."""

import asyncio
from contextlib import AsyncExitStack

from benchmarks import history, usage
from benchmarks.figures import Figures, require
from benchmarks.sizes import Size
from benchmarks.stage import Stage, staged
from roger_hostd.storage import store

_TABLE, _POSTGRES = "A daemon at rest", "Postgres meanwhile"
_CPU, _MEMORY, _READ = "% of a core", "Memory, MB", "Read, as % of its SQLite file"
_CONDITIONS = {"b": "Long after mail", "c": "Just after mail, transcripts watched", "d": "With mail pending"}
_FINISHED = {"e": "With no finished sessions", "f": "After thousands have finished"}
_DAEMONS = _CONDITIONS | _FINISHED
_AT_ONCE = 8

# Whether by a table or by an index. A scan would read every row.
_ROWS_READ = """
    SELECT sum(seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes i WHERE i.relid = t.relid))
    FROM pg_stat_user_tables t WHERE relname IN ('messages', 'deliveries', 'sends')
"""


async def measure(size: Size, figures: Figures) -> None:
    async with AsyncExitStack() as stack:
        stage = stack.enter_context(staged())
        await _prepare(stage, size, stack)
        async with stage.database() as db:
            await history.wait_for_index(db)
        await asyncio.sleep(size.rest_seconds)  # a daemon's round, and Postgres's report of what it has read
        for _ in range(size.slow_rounds):
            await _round(stage, size.rest_seconds, figures)
        async with stage.database() as db:
            live = await db.fetchval("SELECT count(*) FROM session_states WHERE live AND host <> 'a'")
            require(live == len(_DAEMONS) * size.sessions_a_host, "every session is live")

    def worst(column: str) -> float:
        return max(figures.median(_TABLE, condition, column) for condition in _CONDITIONS.values())

    figures.at_most(0.5, "A daemon at rest: share of a core", worst(_CPU), "%")
    figures.at_most(80, "A daemon at rest: memory", worst(_MEMORY), " MB")

    def added(column: str) -> float:
        fresh, used = (figures.median(_TABLE, condition, column) for condition in _FINISHED.values())
        return used - fresh

    finished = f"What {size.finished_sessions:,} finished sessions add to a daemon at rest"
    figures.at_most(0.01, f"{finished}: share of a core", added(_CPU), "%")
    figures.at_most(5, f"{finished}: memory", added(_MEMORY), " MB")
    figures.at_most(5, "No scans: all that it reads in a round, over its SQLite file", worst(_READ), "%")
    rows, retained = (figures.median(_POSTGRES, "Rows of mail", column) for column in ("Read in a round", "Retained"))
    figures.at_most(1, "No scans: rows of mail that Postgres reads in a round", 100 * rows / retained, "%")


async def _prepare(stage: Stage, size: Size, stack: AsyncExitStack) -> None:
    for host in "cdef":
        stage.fleet.add_host(host)
    stage.fleet.start(*"cdef")
    for host in _FINISHED:
        for n in range(size.sessions_a_host):
            await stack.enter_async_context(await stage.sessions.start(host, f"{host}{n}"))
    await _come_and_go(stage, "f", size.finished_sessions)
    each = 5 * size.backlog // size.sessions_a_host
    for host in _CONDITIONS:
        names = [f"{host}{n}" for n in range(size.sessions_a_host)]
        clients = {name: await stack.enter_async_context(await stage.sessions.start(host, name)) for name in names}
        await stage.post(dict.fromkeys(names, each))
        await asyncio.gather(*(stage.work_through(client, name, each) for name, client in clients.items()))
        if host == "b":  # which ends the watch on transcripts, as five minutes would
            await stage.restart(host)
            for client in clients.values():
                await client.listen()
        elif host == "d":
            await stage.post(dict.fromkeys(names, each // 2))


async def _come_and_go(stage: Stage, host: str, count: int) -> None:
    """Have so many sessions say hello and leave."""
    numbers = iter(range(count))

    async def in_a_row() -> None:
        for n in numbers:
            async with await stage.sessions.start(host, f"finished{n}", listens=False) as client:
                await client.leave()

    await asyncio.gather(*(in_a_row() for _ in range(_AT_ONCE)))


async def _round(stage: Stage, seconds: float, figures: Figures) -> None:
    pids = {host: stage.fleet.processes[host].pid for host in _DAEMONS}
    async with stage.database() as db:
        rows = await db.fetchval(_ROWS_READ)
        meter, read = usage.Meter(pids), {host: usage.bytes_read(pid) for host, pid in pids.items()}
        await asyncio.sleep(seconds)
        used, rows = meter.seconds(), await db.fetchval(_ROWS_READ) - rows
        retained = await db.fetchval("SELECT sum(last_seq) FROM inboxes")  # counting them would be a scan
    figures.add(_POSTGRES, "Rows of mail", {"Retained": float(retained), "Read in a round": float(rows)})
    for host, pid in pids.items():
        stored = sum(file.stat().st_size for file in stage.state_folder(host).glob(f"{store.FILE_NAME}*"))
        share = (usage.bytes_read(pid) - read[host]) / stored
        values = {_CPU: 100 * used[host] / seconds, _MEMORY: usage.megabytes(pid), _READ: 100 * share}
        figures.add(_TABLE, _DAEMONS[host], values | {"SQLite file, MB": stored / 1e6})
