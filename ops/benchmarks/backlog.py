"""A host comes back to a day's mail, or to ten times as much. Half is for one session, and the rest is spread."""

import asyncio
import time
from contextlib import AsyncExitStack

from benchmarks import usage
from benchmarks.figures import Figures, in_turn, require
from benchmarks.messengers.messenger import TIMEOUT
from benchmarks.sizes import Size
from benchmarks.stage import Stage, staged
from roger_ops.local_fleet import COORDINATOR

_TABLE = "Catching up"
_TIMES = ("To `received`, s", "Then to `delivered`, s")
_PEAKS = ("Daemon's peak, MB", "Coordinator's peak, MB")
_OTHERS = 20

# "Linear" and "flat" as numbers, with a quarter to spare for noise.
_LINEAR, _FLAT = 12.5, 1.25


async def measure(size: Size, figures: Figures) -> None:
    day, ten = size.backlog, 10 * size.backlog
    with staged() as stage:
        for number, count in enumerate(in_turn(size.slow_rounds, [day, ten])):
            mail = {f"r{number}-{n}": count // 2 // _OTHERS for n in range(_OTHERS)}
            mail[f"r{number}"] = count - sum(mail.values())
            figures.add(_TABLE, f"{count:,} messages", await _round(stage, mail))

    def growth(column: str) -> float:
        return figures.median(_TABLE, f"{ten:,} messages", column) / figures.median(_TABLE, f"{day:,} messages", column)

    figures.at_most(_LINEAR, "Ten times the backlog: time to `received`", growth(_TIMES[0]))
    figures.at_most(_LINEAR, "Ten times the backlog: time to `delivered`", growth(_TIMES[1]))
    figures.at_most(_FLAT, "Ten times the backlog: the daemon's peak memory", growth(_PEAKS[0]))
    figures.at_most(_FLAT, "Ten times the backlog: the coordinator's peak memory", growth(_PEAKS[1]))


async def _round(stage: Stage, mail: dict[str, int]) -> dict[str, float]:
    fleet = stage.fleet
    for name in mail:
        await (await stage.sessions.start("b", name)).close()
    fleet.stop("b")
    await stage.post(mail)
    await stage.restart(COORDINATOR)  # or its memory for taking the mail in would hide that for handing it out
    starting = asyncio.create_task(asyncio.to_thread(fleet.start, "b"))
    to_received = await _received(stage)
    await starting
    async with AsyncExitStack() as stack:
        clients = {name: await stack.enter_async_context(await stage.sessions.start("b", name)) for name in mail}
        began = time.perf_counter()
        for name, count in mail.items():
            await stage.work_through(clients[name], name, count)
        to_delivered = time.perf_counter() - began
    require(await stage.proven(list(mail)) == sum(mail.values()), "the whole backlog is delivered")
    peaks = [usage.megabytes(fleet.processes[name].pid, "VmHWM") for name in ("b", COORDINATOR)]
    return dict(zip(_TIMES + _PEAKS, (to_received, to_delivered, *peaks), strict=True))


async def _received(stage: Stage) -> float:
    """Time the backlog's receipt, from when the daemon connects: its start-up is the same for any backlog."""
    async with stage.database() as db, asyncio.timeout(TIMEOUT):
        seen, began = "SELECT max(seen_at) FROM daemons WHERE host = 'b'", await db.fetchval("SELECT now()")
        while (connected := await db.fetchval(seen)) < began:
            await asyncio.sleep(0.01)
        while await db.fetchval("SELECT true FROM inboxes WHERE host = 'b' AND cursor < last_seq"):
            await asyncio.sleep(0.01)
        return float((await db.fetchval("SELECT now()") - connected).total_seconds())
