"""A large fleet with a long history, beside an empty one. Both run at once, and take turns."""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from benchmarks import history, rounds, simulated_hosts, usage
from benchmarks.figures import Figures, in_turn, require
from benchmarks.messengers.roger import Roger
from benchmarks.sizes import Size
from benchmarks.stage import Stage, staged
from roger_contract import limits

_LATENCY, _READS, _COSTS = "Send to notification, by fleet", "A read's median, ms", "What the large fleet costs"
_CLAIMS = 100


async def measure(size: Size, figures: Figures) -> None:
    simulated = size.hosts * size.sessions_a_host
    async with AsyncExitStack() as stack:
        empty, large = (stack.enter_context(staged()) for _ in range(2))
        for host in "ab":
            for n in range(size.sessions_a_host):
                await stack.enter_async_context(await large.sessions.start(host, f"{host}{n}"))
        hosts = await stack.enter_async_context(simulated_hosts.running(large, size.hosts, size.sessions_a_host))
        await history.retain(large, size.retained, simulated)
        name = f"{simulated:,} sessions, {size.hosts} hosts, {size.retained:,} messages"
        for title, stage in in_turn(size.rounds, [("Empty", empty), (name, large)]):
            if stage is empty:
                hosts.suspend()  # their heartbeats must not slow the fleet that they are compared with
            times, _ = await rounds.latency(Roger(title, stage.pids, stage.sessions), size.calls, pause=0)
            figures.add(_LATENCY, title, times)
            figures.add(_READS, title, await _reads(stage))
            hosts.resume()
        await _costs(large, size, figures)
        async with large.database() as db:
            live = await db.fetchval("SELECT count(*) FROM session_states WHERE live AND host LIKE 'h%'")
            require(live == simulated, "every simulated session is live")
            require(await db.fetchval("SELECT count(*) FROM messages") >= size.retained, "the history is retained")
    slowed = figures.median(_LATENCY, name, "Median, ms") / figures.median(_LATENCY, "Empty", "Median, ms")
    figures.at_most(1.5, "Median latency in the large fleet over an empty one's", slowed)


async def _reads(stage: Stage) -> dict[str, float]:
    async with await stage.sessions.start("a", "asker") as asker, await stage.sessions.start("b", "asked") as asked:
        task = await asker.send("asked", f"Prepare the [[{history.ENTITY}]]", task=True)
        calls: dict[str, Callable[[], Awaitable[object]]] = {
            "`check`": asked.check,
            "`status`": lambda: asker.status(task.id[-8:]),
            "`entity`": lambda: asker.entity(history.ENTITY),
            "`peers`": asker.peers,
        }
        times = {name: await _median(call, 20) for name, call in calls.items()}
        await asker.cancel(task.id)
        return times | {"`board`": await _median(asker.board, 1)}


async def _median(call: Callable[[], Awaitable[object]], count: int) -> float:
    times = []
    for _ in range(count):
        began = time.perf_counter()
        await call()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


async def _costs(stage: Stage, size: Size, figures: Figures) -> None:
    """Measure the fleet at rest, when it has only heartbeats, pings and clean-up to do."""
    meter = usage.Meter(stage.pids)
    await asyncio.sleep(size.rest_seconds)
    used, beats = meter.seconds(), size.hosts * size.rest_seconds / limits.HEARTBEAT_SECONDS
    for name in ("Coordinator", "Postgres"):
        costs = {
            "At rest, % of a core": 100 * used[name] / size.rest_seconds,
            "A heartbeat, ms": 1000 * used[name] / beats,
        }
        figures.add(_COSTS, name, costs)
    claiming = await _claiming(stage, pause := size.rest_seconds / 60)
    for name in ("Coordinator", "Postgres"):
        extra = claiming[name] - pause * used[name] / size.rest_seconds
        figures.add(_COSTS, name, {f"A path claim beside {_CLAIMS} others, ms": 1000 * extra})
    figures.add(_COSTS, "Coordinator", {"Memory, MB": usage.megabytes(stage.pids["Coordinator"])})
    async with stage.database() as db:
        stored = await db.fetchval("SELECT pg_database_size(current_database())")
    figures.add(_COSTS, "Postgres", {"Disk, MB": stored / 1e6})


async def _claiming(stage: Stage, pause: float) -> dict[str, float]:
    """Measure each process's CPU for one more path claim, with a pause after it in which every host is told."""
    async with await stage.sessions.start("a", "claimant") as claimant:
        await claimant.claim([f"path:held/{n}/**" for n in range(_CLAIMS)])
        await asyncio.sleep(pause)
        meter = usage.Meter(stage.pids)
        for n in range(count := 10):
            await claimant.claim([f"path:new/{n}/**"])
            await asyncio.sleep(pause)
        return {name: seconds / count for name, seconds in meter.seconds().items()}
