"""Starts all that takes turns in a comparison: each checkout's fleet, and two brokers for reference."""

from contextlib import AsyncExitStack

from benchmarks.checkouts import THIS, Checkout
from benchmarks.figures import Figures
from benchmarks.messengers import jetstream, redis_streams
from benchmarks.messengers.messenger import Messenger
from benchmarks.messengers.roger import Roger, ToReceived
from benchmarks.stage import staged


async def start(
    stack: AsyncExitStack, figures: Figures, beside: Checkout | None, kinds: dict[str, type[ToReceived]]
) -> list[tuple[str, Messenger]]:
    """Return each messenger with the interpreter for its client. A checkout takes part once for each of `kinds`."""
    rivals: list[tuple[str, Messenger]] = []
    for checkout in filter(None, (THIS, beside)):
        stage = stack.enter_context(staged(checkout))
        for title, kind in kinds.items():
            rivals.append((checkout.python, Roger(f"{checkout.name}, {title}", stage.pids, stage.sessions, kind)))
    redis = await stack.enter_async_context(redis_streams.running())
    nats = await stack.enter_async_context(jetstream.running())
    async with stage.database() as db:
        postgres = db.get_server_version().major
    figures.versions += [f"Redis {redis.version}", f"NATS {nats.version}", f"Postgres {postgres}"]
    return [*rivals, (THIS.python, redis), (THIS.python, nats)]
