"""From before a send until the recipient hears of it, one message at a time."""

import asyncio
import time
from itertools import islice, product

from benchmarks import bodies
from benchmarks.figures import Figures, in_turn, percentiles, require
from benchmarks.messengers import jetstream, redis_streams
from benchmarks.messengers.messenger import Messenger, Pair
from benchmarks.messengers.roger import AsTask, Roger
from benchmarks.sizes import Size
from benchmarks.stage import staged
from benchmarks.usage import Meter

# The pause after each message. With none, the next one meets the last one's receipt; with one, processes fall asleep.
PAUSES = {"back to back": 0, "5 ms apart": 0.005}
TABLE = "Send to notification"
_CPU = "CPU for a lone message, µs"


async def measure(size: Size, figures: Figures) -> None:
    with staged() as stage:
        async with redis_streams.running() as redis, jetstream.running() as nats:
            roger = Roger(stage)
            messengers: list[Messenger] = [roger, Roger(stage, "Roger-Wilco, a task", AsTask), *redis, nats]
            figures.versions += [f"{peer.name} {peer.version}" for peer in (redis[0], nats)]
            async with stage.database() as db:
                figures.versions.append(f"Postgres {db.get_server_version().major}")
            for pacing, pause in PAUSES.items():
                for messenger in in_turn(size.rounds, messengers):
                    times, cpu = await one_round(messenger, size.calls, pause)
                    figures.add(TABLE, f"{messenger.name}, {pacing}", times)
                    if not pause:
                        figures.add(_CPU, messenger.name, cpu)
    for peer, pacing in product(redis, PAUSES):
        theirs = figures.median(TABLE, f"{peer.name}, {pacing}", "Median, ms")
        median, p99 = (figures.median(TABLE, f"{roger.name}, {pacing}", c) for c in ("Median, ms", "p99, ms"))
        figures.at_most(5, f"Median latency over that of {peer.name}, {pacing}", median / theirs)
        figures.at_most(15, f"p99 latency over the median of {peer.name}, {pacing}", p99 / theirs)


async def one_round(messenger: Messenger, count: int, pause: float) -> tuple[dict[str, float], dict[str, float]]:
    """Its times, and each process's CPU for a message."""
    texts = bodies.endless()
    async with messenger.pair() as pair:
        for body in islice(texts, count // 5):
            await _lone_message(pair, body, pause)
        meter = Meter(messenger.pids)
        times = [await _lone_message(pair, body, pause) for body in islice(texts, count)]
        return percentiles(times), meter.microseconds_each(count)


async def _lone_message(pair: Pair, body: str, pause: float) -> float:
    async def hear() -> tuple[list[str], float]:
        return await pair.hear(), time.perf_counter()

    hearing = asyncio.create_task(hear())
    await asyncio.sleep(pause)  # even with none, the recipient is first to run
    began = time.perf_counter()
    sent = await pair.send(body)
    heard, ended = await hearing
    require(heard == [sent], "the recipient hears of what was sent, once")
    return ended - began
