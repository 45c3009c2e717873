"""From a send until it is `delivered`, for a session with a long transcript and for one with a short one."""

import json
import os
import statistics
import time
from itertools import islice
from pathlib import Path

from benchmarks import bodies, usage
from benchmarks.figures import Figures, in_turn, require
from benchmarks.messengers.messenger import TIMEOUT
from benchmarks.sizes import Size
from benchmarks.stage import Stage, staged
from roger_wilco import AsyncClient

_TABLE = "Send to `delivered`"
_TIME, _CPU = "Median, ms", "The daemon's CPU, ms"


async def measure(size: Size, figures: Figures) -> None:
    short, long = "Short transcript", f"{size.transcript_megabytes} MB transcript"
    count = size.calls // 5
    with staged() as stage:
        _fill(stage.sessions.transcript("short"), "short", 10_000)
        _fill(stage.sessions.transcript("long"), "long", size.transcript_megabytes * 10**6)
        async with (
            await stage.sessions.start("a", "sender") as sender,
            await stage.sessions.start("b", "short") as to_short,
            await stage.sessions.start("b", "long") as to_long,
        ):
            rivals, daemon = [(short, "short", to_short), (long, "long", to_long)], stage.fleet.processes["b"].pid
            for title, name, recipient in rivals:
                first = await _deliver(stage, sender, recipient, name, next(bodies.endless()))
                figures.add(_TABLE, title, {"The first message, ms": 1000 * first})
            for title, name, recipient in in_turn(size.rounds, rivals):
                cpu = usage.cpu_seconds(daemon)
                times = [await _deliver(stage, sender, recipient, name, b) for b in islice(bodies.endless(), count)]
                cpu = usage.cpu_seconds(daemon) - cpu
                figures.add(_TABLE, title, {_TIME: 1000 * statistics.median(times), _CPU: 1000 * cpu / count})
        require(await stage.proven(["short", "long"]) == 2 * (1 + size.rounds * count), "every message is delivered")
    slowed = figures.median(_TABLE, long, _TIME) / figures.median(_TABLE, short, _TIME)
    figures.at_most(1.25, "A message in the long transcript over one in the short", slowed)


def _fill(path: Path, session: str, size: int) -> None:
    """Fill a transcript with records of 1 to 8 KiB, all of a kind that the model receives."""
    with path.open("w") as file:
        for number, text in enumerate(bodies.endless()):
            size -= file.write(json.dumps({"session": session, "role": "tool", "text": text * (1 + number % 8)}) + "\n")
            if size <= 0:
                break
        file.flush()
        os.fsync(file.fileno())  # a real one was written over hours


async def _deliver(stage: Stage, sender: AsyncClient, recipient: AsyncClient, name: str, body: str) -> float:
    began = time.perf_counter()
    sent = await sender.send(name, body)
    stage.sessions.show(name, (await recipient.receive(wait=TIMEOUT)).text)
    await recipient.verify()
    waited = await sender.wait([sent.id], timeout=TIMEOUT)
    require(waited.messages[0].state == "delivered", "the message is delivered")
    return time.perf_counter() - began
