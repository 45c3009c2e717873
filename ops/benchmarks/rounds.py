"""One timed round on any messenger. Each warms up first, and also returns every process's CPU for a message."""

import asyncio
import time
from contextlib import AsyncExitStack
from itertools import chain, islice, takewhile

from benchmarks import bodies
from benchmarks.figures import percentiles, require
from benchmarks.messengers.messenger import TIMEOUT, Messenger, Pair
from benchmarks.usage import Meter

_PAIRS, _IN_FLIGHT = 4, 250


async def latency(messenger: Messenger, count: int, pause: float) -> tuple[dict[str, float], dict[str, float]]:
    """Time `count` messages, one at a time, from before the send until the recipient hears of it."""
    texts = bodies.endless()
    async with messenger.pair() as pair:
        for body in islice(texts, count // 5):
            await lone_message(pair, body, pause)
        meter = Meter(messenger.pids)
        times = [await lone_message(pair, body, pause) for body in islice(texts, count)]
        return percentiles(times), meter.microseconds_each(count)


async def throughput(messenger: Messenger, seconds: float) -> tuple[float, dict[str, float]]:
    """Count messages a second, from the first send until the last message has arrived."""
    await _flood_all(messenger, seconds / 5)
    return await _flood_all(messenger, seconds)


async def lone_message(pair: Pair, body: str, pause: float) -> float:
    """Time one message, after a pause, from before the send until the recipient hears of it."""

    async def hear() -> tuple[list[str], float]:
        return await pair.hear(), time.perf_counter()

    hearing = asyncio.create_task(hear())
    await asyncio.sleep(pause)  # even with none, the recipient is first to run
    began = time.perf_counter()
    sent = await pair.send(body)
    heard, ended = await hearing
    require(heard == [sent], "the recipient hears of what was sent, once")
    return ended - began


async def _flood_all(messenger: Messenger, seconds: float) -> tuple[float, dict[str, float]]:
    async with AsyncExitStack() as stack:
        pairs = [await stack.enter_async_context(messenger.pair()) for _ in range(_PAIRS)]
        meter, began = Meter(messenger.pids), time.perf_counter()
        count = sum(await asyncio.gather(*(_flood(pair, began + seconds) for pair in pairs)))
        return count / (time.perf_counter() - began), meter.microseconds_each(count)


async def _flood(pair: Pair, until: float) -> int:
    texts = bodies.endless()
    supply = chain(islice(texts, 1), takewhile(lambda _: time.perf_counter() < until, texts))
    heard: list[str] = []
    arrival = asyncio.Event()

    async def hear() -> None:
        while True:
            heard.extend(await pair.hear())
            arrival.set()

    async with asyncio.TaskGroup() as group:
        hearing = group.create_task(hear())
        sent = await pair.flood(supply, _IN_FLIGHT)
        async with asyncio.timeout(TIMEOUT):
            while len(heard) < len(sent):
                await arrival.wait()
                arrival.clear()
            hearing.cancel()
            await pair.settle(heard[-1])
    require(len(set(heard)) == len(heard) and set(heard) == set(sent), "every message arrives, once")
    return len(sent)
