"""Messages a second, from the first send until the last message has arrived."""

from contextlib import AsyncExitStack

from benchmarks import rivals, rounds, worker
from benchmarks.checkouts import THIS, Checkout
from benchmarks.figures import Figures, in_turn
from benchmarks.messengers.roger import ToDelivered, ToReceived
from benchmarks.sizes import Size

TABLE, RATE = "Sustained", "Messages a second"
_CPU = "CPU for a message in a flood, µs"
_RECEIVED, DELIVERED = "tasks to `received`", "tasks to `delivered`"


async def measure(size: Size, figures: Figures, beside: Checkout | None = None) -> None:
    async with AsyncExitStack() as stack:
        entrants = await rivals.start(stack, figures, beside, {_RECEIVED: ToReceived, DELIVERED: ToDelivered})
        for python, messenger in in_turn(size.rounds, entrants):
            rate, cpu = await worker.run(python, rounds.throughput, messenger, size.flood_seconds)
            figures.add(TABLE, messenger.name, {RATE: rate})
            figures.add(_CPU, messenger.name, cpu)
    if beside:
        ours, theirs = (figures.median(TABLE, f"{c.name}, {DELIVERED}", RATE) for c in (THIS, beside))
        figures.at_least(0.8, f"Throughput of {DELIVERED} over that of {beside.name}", ours / theirs)
