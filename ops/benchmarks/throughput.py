"""Messages a second, from the first send until the last message has arrived."""

import asyncio
import time
from contextlib import AsyncExitStack
from itertools import chain, islice, takewhile

from benchmarks import bodies
from benchmarks.figures import Figures, in_turn, require
from benchmarks.messengers import jetstream, redis_streams
from benchmarks.messengers.messenger import Messenger, Pair
from benchmarks.messengers.roger import Roger, ToDelivered
from benchmarks.sizes import Size
from benchmarks.stage import PATIENCE, staged
from benchmarks.usage import Meter

TABLE, RATE = "Sustained", "Messages a second"
_CPU = "CPU for a message in a flood, µs"
_PAIRS, _IN_FLIGHT = 4, 250


async def measure(size: Size, figures: Figures) -> None:
    with staged() as stage:
        async with redis_streams.running() as redis, jetstream.running() as nats:
            received = Roger(stage, "Roger-Wilco, to `received`")
            delivered = Roger(stage, "Roger-Wilco, to `delivered`", ToDelivered)
            messengers: list[Messenger] = [received, delivered, *redis, nats]
            for messenger in messengers:
                await _round(messenger, size.flood_seconds / 5)
            for messenger in in_turn(size.rounds, messengers):
                rate, cpu = await _round(messenger, size.flood_seconds)
                figures.add(TABLE, messenger.name, {RATE: rate})
                figures.add(_CPU, messenger.name, cpu)
    rates = {messenger.name: figures.median(TABLE, messenger.name, RATE) for messenger in messengers}
    for peer in redis:
        ratio = rates[received.name] / rates[peer.name]
        figures.at_least(0.25, f"Throughput to `received` over that of {peer.name}", ratio)
    figures.at_least(0.5, "Throughput to `delivered` over `received`", rates[delivered.name] / rates[received.name])


async def _round(messenger: Messenger, seconds: float) -> tuple[float, dict[str, float]]:
    async with AsyncExitStack() as stack:
        pairs = [await stack.enter_async_context(messenger.pair()) for _ in range(_PAIRS)]
        meter, began = Meter(messenger.pids), time.perf_counter()
        count = sum(await asyncio.gather(*(_flood(pair, began + seconds) for pair in pairs)))
        return count / (time.perf_counter() - began), meter.microseconds_each(count)


async def _flood(pair: Pair, until: float) -> int:
    texts = bodies.endless()
    supply = chain(islice(texts, 1), takewhile(lambda _: time.perf_counter() < until, texts))
    heard: list[str] = []
    news = asyncio.Event()

    async def hear() -> None:
        while True:
            heard.extend(await pair.hear())
            news.set()

    async with asyncio.TaskGroup() as group:
        hearing = group.create_task(hear())
        sent = await pair.flood(supply, _IN_FLIGHT)
        async with asyncio.timeout(PATIENCE):
            while len(heard) < len(sent):
                await news.wait()
                news.clear()
            hearing.cancel()
            await pair.settle(heard[-1])
    require(len(set(heard)) == len(heard) and set(heard) == set(sent), "every message arrives, once")
    return len(sent)
