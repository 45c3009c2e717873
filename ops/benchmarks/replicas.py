"""Ten times the large fleet's sessions, on two replicas of the coordinator. Timed messages cross between them."""

import asyncio
import json

from benchmarks import fleet, rounds, simulated_hosts
from benchmarks.figures import Figures
from benchmarks.messengers.roger import Roger
from benchmarks.sizes import Size
from benchmarks.stage import Stage, staged
from roger_ops.local_fleet import LocalFleet

_LATENCY, _READS, _COSTS = (
    "Send to notification, on two replicas",
    "A read on two replicas, ms",
    "What two replicas cost",
)


async def measure(size: Size, figures: Figures) -> None:
    host_count, simulated = 10 * size.hosts, 10 * size.hosts * size.sessions_a_host
    name = f"{simulated:,} sessions, {host_count:,} hosts"
    with staged() as stage, stage.replica() as second:
        await _move_host(stage, "b", second)
        ports = [stage.fleet.port, second.port]
        async with simulated_hosts.running(stage, host_count, size.sessions_a_host, ports) as hosts:
            await asyncio.sleep(size.rest_seconds)  # by then, heartbeats are spread evenly
            pids = {
                "First replica": stage.pids["Coordinator"],
                "Second replica": next(iter(second.processes.values())).pid,
                "Postgres": stage.pids["Postgres"],
                "The simulated hosts": hosts.pid,
            }
            for process, costs in (await fleet.at_rest(stage, pids, host_count, size.rest_seconds)).items():
                figures.add(_COSTS, process, costs)
            for _ in range(size.slow_rounds):
                times, _cpu = await rounds.latency(Roger(name, stage.pids, stage.sessions), size.calls, pause=0)
                figures.add(_LATENCY, name, times)
            figures.add(_READS, name, await fleet.reads(stage, simulated))
            await fleet.require_live(stage, simulated)


async def _move_host(stage: Stage, host: str, replica: LocalFleet) -> None:
    config = stage.fleet.config(host)
    config.write_text(
        json.dumps(json.loads(config.read_text()) | {"coordinatorUrl": f"http://127.0.0.1:{replica.port}"})
    )
    await stage.restart(host)
