"""Jobs: how soon a free worker hears of one, and what each costs as a backlog drains. pgqueuer takes turns with us."""

import asyncio
import tempfile
import time
from collections.abc import Callable
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from benchmarks import bodies, rounds, usage
from benchmarks.checkouts import ROOT
from benchmarks.figures import Figures, in_turn, percentiles
from benchmarks.job_queues import pg_queuer
from benchmarks.job_queues.job_queue import JobQueue, LoneWorker
from benchmarks.job_queues.roger import RogerQueue
from benchmarks.messengers.messenger import TIMEOUT
from benchmarks.sizes import Size
from benchmarks.stage import staged

_LATENCY, _DRAINS, _DEPTHS = "Send to a free worker's notification", "Draining a backlog", "A job's cost, by backlog"
_MEDIAN, _RATE, _CPU = "Median, ms", "Jobs a second", "All CPU, µs"
_JOB, _TASK = "Roger-Wilco, a job", "Roger-Wilco, a direct task"
_PAUSE = 0.01  # so that the worker is free, and all is quiet
_SLICES = 5
_FLAT = 1.25  # with a quarter to spare for noise


class _Reading(NamedTuple):
    """The clock and each process's CPU time, when so many jobs were done."""

    done: int
    at: float
    cpu: dict[str, float]


async def measure(size: Size, figures: Figures) -> None:
    with staged() as stage, tempfile.TemporaryDirectory() as no_repository:
        async with pg_queuer.installed(stage) as theirs:
            figures.versions.append(f"pgqueuer {pg_queuer.VERSION}")
            ours = RogerQueue(stage, size.workers, Path(no_repository))
            lone = {_JOB: ours.lone_worker, _TASK: ours.lone_recipient, theirs.name: theirs.lone_worker}
            for name in in_turn(size.rounds, list(lone)):
                async with lone[name]() as worker:
                    figures.add(_LATENCY, name, await _latency(worker, size.calls // 5))
            job, task = (figures.median(_LATENCY, name, _MEDIAN) for name in (_JOB, _TASK))
            figures.at_most(2, "A job's median latency over a direct task's", job / task)
            await _drains(ours, theirs, size, figures)
        await _add_drain(RogerQueue(stage, size.workers, ROOT, "Roger-Wilco, with git"), 4 * size.workers, figures)


async def _latency(worker: LoneWorker, count: int) -> dict[str, float]:
    times = []
    for body in islice(bodies.endless(), count + count // 5):
        times.append(await rounds.lone_message(worker, body, _PAUSE))
        await worker.finish()
    return percentiles(times[-count:])


async def _drains(ours: JobQueue, theirs: JobQueue, size: Size, figures: Figures) -> None:
    """Drain a short backlog and one ten times as long. Each slice of our long one is held to the short one's cost."""
    short = size.jobs // 10
    for queue in (ours, theirs):
        await _drain(queue, short)  # to warm up
    await _add_drain(theirs, short, figures)
    await _add_drain(theirs, size.jobs, figures)
    first, *_, last = await _add_drain(ours, short, figures)
    figures.add(_DEPTHS, f"All of {short:,}", _costs(first, last))
    for first, last in pairwise(await _add_drain(ours, size.jobs, figures)):
        figures.add(_DEPTHS, f"{size.jobs - first.done:,} to {size.jobs - last.done:,} left", _costs(first, last))
    reference, *slices = (figures.median(_DEPTHS, row, _CPU) for row in figures.tables[_DEPTHS])
    name = f"A job's CPU in the costliest fifth of {size.jobs:,} over that among {short:,}"
    figures.at_most(_FLAT, name, max(slices) / reference)


async def _add_drain(queue: JobQueue, count: int, figures: Figures) -> list[_Reading]:
    sent_a_second, readings = await _drain(queue, count)
    costs = _costs(readings[0], readings[-1])
    summary = {"Sent a second": sent_a_second, _RATE: costs[_RATE], _CPU: costs[_CPU]}
    figures.add(_DRAINS, f"{queue.name}, {count:,} jobs", summary)
    return readings


async def _drain(queue: JobQueue, count: int) -> tuple[float, list[_Reading]]:
    """Send so many jobs, and only then let the workers at them. Return the rate of sending, and a reading a slice."""
    async with asyncio.timeout(TIMEOUT + count / 10), queue.backlog(count) as backlog:
        began = time.perf_counter()
        await backlog.send()
        sent_a_second = count / (time.perf_counter() - began)
        await backlog.settle()
        read, done = _reader(queue.pids), 0
        readings = [read(0)]

        def on_done() -> None:
            nonlocal done
            if (done := done + 1) < count and not done % (count // _SLICES or 1):
                readings.append(read(done))

        await backlog.drain(on_done)
        readings.append(read(count))
    return sent_a_second, readings


def _reader(pids: dict[str, int]) -> Callable[[int], _Reading]:
    meter = usage.Meter(pids)
    return lambda done: _Reading(done, time.perf_counter(), meter.seconds())


def _costs(first: _Reading, last: _Reading) -> dict[str, float]:
    count = last.done - first.done
    cpu = {name: 1e6 * (seconds - first.cpu[name]) / count for name, seconds in last.cpu.items()}
    return {_RATE: count / (last.at - first.at), _CPU: sum(cpu.values()), **cpu}
