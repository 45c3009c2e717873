"""Simulated hosts, in a process of their own. Each registers sessions, holds a stream open and sends heartbeats.

They speak HTTP through the daemon's own link, and have no SQLite and no socket.
"""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path

import psutil
import uvloop

from benchmarks.checkouts import ROOT
from benchmarks.figures import require
from benchmarks.stage import Stage
from roger_contract import limits, wire
from roger_contract.models.link import NEW_DAEMON, Beat, Heartbeat, Registration
from roger_contract.operations import HEARTBEAT, REGISTER
from roger_contract.settings import HostSettings, Policy
from roger_coordinator.db import database
from roger_coordinator.trust import hosts
from roger_hostd.link.client import Link, open_link

_AT_ONCE = 4


@asynccontextmanager
async def running(stage: Stage, host_count: int, sessions_a_host: int) -> AsyncIterator[psutil.Process]:
    """Start the hosts, and enter once all are registered. The sessions are s0, s1 and so on."""
    url, configs = f"http://127.0.0.1:{stage.fleet.port}", stage.fleet.folder / "hosts.jsonl"
    async with database.opened(stage.postgres.url, "fleet", Policy()) as db:

        async def add(name: str) -> bytes:
            credential = await db.transact(lambda tx: hosts.add(tx, name))
            return wire.encode(HostSettings(coordinator_url=url, host_id=name, credential=credential, state_dir="."))

        configs.write_bytes(b"\n".join([await add(f"h{n}") for n in range(host_count)]))
    command = (sys.executable, "-m", __name__, str(configs), str(sessions_a_host))
    environment = stage.fleet.environment | {"PYTHONPATH": str(ROOT / "ops")}
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE, env=environment)
    try:
        require(process.stdout and await process.stdout.readline(), "the simulated hosts start")
        yield psutil.Process(process.pid)
        require(process.returncode is None, "no simulated host lost its stream or had a heartbeat refused")
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def _simulate(every: list[HostSettings], sessions_a_host: int) -> None:
    registering, ready = asyncio.Semaphore(_AT_ONCE), asyncio.Barrier(len(every) + 1)

    async def host(number: int, settings: HostSettings) -> None:
        sessions = [f"s{number * sessions_a_host + n}" for n in range(sessions_a_host)]
        async with open_link(settings) as link, asyncio.TaskGroup() as group:
            async with registering:
                link.ticket = NEW_DAEMON
                caught_up = asyncio.Event()
                group.create_task(_listen(link, caught_up))
                await caught_up.wait()
                for name in sessions:
                    new = Registration(session=name, alias=name, workspace=settings.host_id, evidence="transcript")
                    await link.call(REGISTER, new)
            group.create_task(_beat(link, sessions, phase=number / len(every)))
            await ready.wait()

    async with asyncio.TaskGroup() as group:
        for number, settings in enumerate(every):
            group.create_task(host(number, settings))
        await ready.wait()
        print("ready", flush=True)


async def _listen(link: Link, caught_up: asyncio.Event) -> None:
    async for event in link.events(replay=True):
        if event.ticket:
            link.ticket = event.ticket
        if event.caught_up:
            caught_up.set()


async def _beat(link: Link, sessions: list[str], phase: float) -> None:
    """Send heartbeats, at a phase that spreads the hosts' evenly over the interval."""
    clock = asyncio.get_running_loop().time
    for turn in count(int(clock() / limits.HEARTBEAT_SECONDS - phase) + 1):
        await asyncio.sleep((turn + phase) * limits.HEARTBEAT_SECONDS - clock())
        answer = await link.call(HEARTBEAT, Heartbeat(live=[Beat(name, "idle") for name in sessions]))
        require(not answer.unknown, "the coordinator knows every session")


if __name__ == "__main__":
    lines = Path(sys.argv[1]).read_bytes().splitlines()
    uvloop.run(_simulate([wire.load(HostSettings, link) for link in lines], int(sys.argv[2])))
