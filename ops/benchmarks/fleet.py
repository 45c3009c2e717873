"""A large fleet with a long history, beside an empty one. Both run at once, and take turns."""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial

from benchmarks import history, rounds, simulated_hosts, usage
from benchmarks.figures import Figures, in_turn, require
from benchmarks.messengers.roger import Roger
from benchmarks.sizes import Size
from benchmarks.stage import Stage, staged
from roger_contract import limits
from roger_wilco import AsyncClient

_LATENCY, _READS, _COSTS = "Send to notification, by fleet", "A read's median, ms", "What the large fleet costs"
_CLAIMS, _TAKEN = "A path claim and its release", "Median, ms"
_FIRST_PAGE = "`board`, first page"


async def measure(size: Size, figures: Figures) -> None:
    simulated = size.hosts * size.sessions_a_host
    async with AsyncExitStack() as stack:
        empty, large = (stack.enter_context(staged()) for _ in range(2))
        for host in "ab":
            for n in range(size.sessions_a_host):
                await stack.enter_async_context(await large.sessions.start(host, f"{host}{n}"))
        simulation = simulated_hosts.running(large, size.hosts, size.sessions_a_host, [large.fleet.port])
        hosts = await stack.enter_async_context(simulation)
        await history.retain(large, size.retained, simulated)
        name = f"{simulated:,} sessions, {size.hosts} hosts, {size.retained:,} messages"
        for title, stage in in_turn(size.rounds, [("Empty", empty), (name, large)]):
            if stage is empty:
                hosts.suspend()  # their heartbeats must not slow the fleet that they are compared with
            times, _ = await rounds.latency(Roger(title, stage.pids, stage.sessions), size.calls, pause=0)
            figures.add(_LATENCY, title, times)
            figures.add(_READS, title, await reads(stage, 0 if stage is empty else simulated))
            hosts.resume()
        pids = {name: large.pids[name] for name in ("Coordinator", "Postgres")}
        for process, costs in (await at_rest(large, pids, size.hosts, size.rest_seconds)).items():
            figures.add(_COSTS, process, costs)
        await _claiming(large, size, figures)
        await require_live(large, simulated)
        async with large.database() as db:
            require(await db.fetchval("SELECT count(*) FROM messages") >= size.retained, "the history is retained")
    slowed = figures.median(_LATENCY, name, "Median, ms") / figures.median(_LATENCY, "Empty", "Median, ms")
    figures.at_most(1.5, "Median latency in the large fleet over an empty one's", slowed)
    figures.at_most(50, "The first page of the large fleet's board", figures.median(_READS, name, _FIRST_PAGE), " ms")


async def reads(stage: Stage, simulated: int) -> dict[str, float]:
    """Time each read, in a fleet with so many simulated sessions."""
    async with await stage.sessions.start("a", "asker") as asker, await stage.sessions.start("b", "asked") as asked:
        task = await asker.send("asked", f"Prepare the [[{history.ENTITY}]]", task=True)
        calls: dict[str, Callable[[], Awaitable[object]]] = {
            "`check`": asked.check,
            "`status`": lambda: asker.status(task.id[-8:]),
            "`entity`": lambda: asker.entity(history.ENTITY),
            "`peers`": asker.peers,
            _FIRST_PAGE: lambda: asker.board(limit=limits.PAGE_ITEMS),
        }
        times = {name: await _median(call, 20) for name, call in calls.items()}
        await asker.cancel(task.id)
        began, board = time.perf_counter(), await asker.board()
        times["`board`, whole"] = 1000 * (time.perf_counter() - began)
    require(sum(session.host.startswith("h") for session in board.sessions) == simulated, "the board is whole")
    return times


async def _median(call: Callable[[], Awaitable[object]], count: int) -> float:
    times = []
    for _ in range(count):
        began = time.perf_counter()
        await call()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


async def at_rest(stage: Stage, pids: dict[str, int], hosts: int, seconds: float) -> dict[str, dict[str, float]]:
    """Measure each of these processes while the fleet has only heartbeats, pings and clean-up to do."""
    meter = usage.Meter(pids)
    await asyncio.sleep(seconds)
    used, beats = meter.seconds(), hosts * seconds / limits.HEARTBEAT_SECONDS
    costs = {
        name: {"At rest, % of a core": 100 * used[name] / seconds, "A heartbeat, ms": 1000 * used[name] / beats}
        for name in pids
    }
    for name in pids.keys() - {"Postgres"}:
        costs[name]["Memory, MB"] = usage.megabytes(pids[name])
    async with stage.database() as db:
        costs["Postgres"]["Disk, MB"] = await db.fetchval("SELECT pg_database_size(current_database())") / 1e6
    return costs


async def require_live(stage: Stage, simulated: int) -> None:
    async with stage.database() as db:
        live = await db.fetchval("SELECT count(*) FROM session_states WHERE live AND host LIKE 'h%'")
    require(live == simulated, "every simulated session is live")


async def _claiming(stage: Stage, size: Size, figures: Figures) -> None:
    """Time one more path claim and its release in a workspace with two real hosts, beside few claims and many."""
    few, many = size.claims // 50, size.claims
    names = {held: f"Beside {held:,} others" for held in (few, many)}
    async with AsyncExitStack() as stack:
        claimants = {}
        for held in names:
            claimant, neighbour = [await stage.sessions.start(host, f"{host}-{held}") for host in "ab"]
            for client in (claimant, neighbour):
                await (await stack.enter_async_context(client)).identity(workspace=f"with-{held}")
            for start in range(0, held, limits.CLAIM_KEYS):
                await claimant.claim([f"path:held/{n}/**" for n in range(held)[start : start + limits.CLAIM_KEYS]])
            claimants[held] = claimant
        for held in in_turn(size.rounds, list(names)):
            meter, count = usage.Meter(stage.pids), max(size.calls // 10, 1)
            taken = await _median(partial(_claim_and_release, claimants[held]), count)
            used = {f"{name}, ms": 1000 * seconds / count for name, seconds in meter.seconds().items()}
            figures.add(_CLAIMS, names[held], {_TAKEN: taken} | used)
        for claimant in claimants.values():
            await claimant.release(all=True)
    slowed = figures.median(_CLAIMS, names[many], _TAKEN) / figures.median(_CLAIMS, names[few], _TAKEN)
    figures.at_most(1.25, f"A path claim beside {many:,} others, over one beside {few:,}", slowed)


async def _claim_and_release(claimant: AsyncClient) -> None:
    await claimant.claim(["path:new/**"])
    await claimant.release(["path:new/**"])
