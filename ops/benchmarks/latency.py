"""From before a send until the recipient hears of it, one message at a time."""

from contextlib import AsyncExitStack

from benchmarks import rivals, rounds, worker
from benchmarks.checkouts import THIS, Checkout
from benchmarks.figures import Figures, in_turn
from benchmarks.messengers.roger import ToReceived
from benchmarks.sizes import Size

# The pause after each message. With none, the next one meets the last one's receipt; with one, processes fall asleep.
PAUSES = {"back to back": 0, "5 ms apart": 0.005}
TABLE, MEDIAN = "Send to notification", "Median, ms"
_CPU = "CPU for a lone message, µs"


async def measure(size: Size, figures: Figures, beside: Checkout | None = None) -> None:
    async with AsyncExitStack() as stack:
        entrants = await rivals.start(stack, figures, beside, {"a task": ToReceived})
        for pacing, pause in PAUSES.items():
            for python, messenger in in_turn(size.rounds, entrants):
                times, cpu = await worker.run(python, rounds.latency, messenger, size.calls, pause)
                figures.add(TABLE, f"{messenger.name}, {pacing}", times)
                if not pause:
                    figures.add(_CPU, messenger.name, cpu)
    if beside:
        for pacing in PAUSES:
            ours, theirs = (figures.median(TABLE, f"{c.name}, a task, {pacing}", MEDIAN) for c in (THIS, beside))
            figures.at_most(3, f"A task's median latency over that of {beside.name}, {pacing}", ours / theirs)
