"""Simulated hosts, in a process of their own. Each holds a stream open, and sends heartbeats for its sessions.

They speak HTTP through the daemon's own link, and have no SQLite and no socket.
"""

import asyncio
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path

import psutil
import uvloop

from benchmarks.checkouts import ROOT
from benchmarks.figures import require
from benchmarks.stage import Stage
from roger_contract import limits, wire
from roger_contract.models.link import NEW_DAEMON, Beat, Heartbeat
from roger_contract.operations import HEARTBEAT
from roger_contract.settings import HostSettings, Policy
from roger_coordinator.db import database
from roger_coordinator.trust import hosts
from roger_hostd.link.client import Link, open_link

_AT_ONCE = 4

# Registering 100,000 sessions one by one would take a quarter of an hour. Each host's are in a workspace of its name.
_SESSIONS = """
    WITH made AS (SELECT 's' || n AS id, 'h' || n / $2 AS host FROM generate_series(0, $1::int * $2::int - 1) AS n),
    session AS (INSERT INTO sessions (id, host, kind, evidence, user_name, workspace, alias, launch_alias)
                SELECT id, host, 'agent', 'transcript', 'me', host, id, id FROM made),
    present AS (INSERT INTO presence SELECT id, clock(), up, clock(), up, false, NULL, up FROM made, uptime() AS up),
    inbox AS (INSERT INTO inboxes (session, host) SELECT id, host FROM made)
    INSERT INTO aliases SELECT host, id, id FROM made
"""


@asynccontextmanager
async def running(
    stage: Stage, host_count: int, sessions_a_host: int, ports: Sequence[int]
) -> AsyncIterator[psutil.Process]:
    """Start the hosts, spread over the coordinators at these ports, and enter once all have sent a heartbeat.

    The sessions are s0, s1 and so on.
    """
    configs = stage.fleet.folder / "hosts.jsonl"
    async with database.opened(stage.postgres.url, "fleet", Policy()) as db:

        async def add(number: int) -> bytes:
            name, url = f"h{number}", f"http://127.0.0.1:{ports[number % len(ports)]}"
            credential = await db.transact(lambda tx: hosts.add(tx, name))
            return wire.encode(HostSettings(coordinator_url=url, host_id=name, credential=credential, state_dir="."))

        configs.write_bytes(b"\n".join([await add(number) for number in range(host_count)]))
    async with stage.database() as connection:
        await connection.execute("SET session_replication_role = replica")  # with no check of each foreign key
        await connection.execute(_SESSIONS, host_count, sessions_a_host)
        await connection.execute("ANALYZE")
    command = (sys.executable, "-m", __name__, str(configs), str(sessions_a_host))
    # They use no TLS, and each would load the certificates that these variables name.
    environment = stage.fleet.environment | {"PYTHONPATH": str(ROOT / "ops"), "SSL_CERT_FILE": "", "SSL_CERT_DIR": ""}
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE, env=environment)
    try:
        require(process.stdout and await process.stdout.readline(), "the simulated hosts start")
        yield psutil.Process(process.pid)
        require(process.returncode is None, "no simulated host lost its stream, was refused or heard of others' claims")
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def _simulate(every: list[HostSettings], sessions_a_host: int) -> None:
    connecting, ready = asyncio.Semaphore(_AT_ONCE), asyncio.Barrier(len(every) + 1)

    async def host(number: int, settings: HostSettings) -> None:
        sessions = [f"s{number * sessions_a_host + n}" for n in range(sessions_a_host)]
        async with open_link(settings) as link, asyncio.TaskGroup() as group:
            async with connecting:
                link.ticket = NEW_DAEMON
                caught_up = asyncio.Event()
                group.create_task(_listen(link, caught_up))
                await caught_up.wait()
                await _heartbeat(link, sessions)
            group.create_task(_beat(link, sessions, phase=number / len(every)))
            await ready.wait()

    async with asyncio.TaskGroup() as group:
        for number, settings in enumerate(every):
            group.create_task(host(number, settings))
        await ready.wait()
        print("ready", flush=True)


async def _listen(link: Link, caught_up: asyncio.Event) -> None:
    async for event in link.events(replay=True):
        require(not event.claims and not event.changed_claims, "no host hears of another workspace's claims")
        if event.ticket:
            link.ticket = event.ticket
        if event.caught_up:
            caught_up.set()


async def _beat(link: Link, sessions: list[str], phase: float) -> None:
    """Send heartbeats, at a phase that spreads the hosts' evenly over the interval."""
    clock = asyncio.get_running_loop().time
    for turn in count(int(clock() / limits.HEARTBEAT_SECONDS - phase) + 1):
        await asyncio.sleep((turn + phase) * limits.HEARTBEAT_SECONDS - clock())
        await _heartbeat(link, sessions)


async def _heartbeat(link: Link, sessions: list[str]) -> None:
    answer = await link.call(HEARTBEAT, Heartbeat(live=[Beat(name, "idle") for name in sessions]))
    require(not answer.unknown, "the coordinator knows every session")


if __name__ == "__main__":
    lines = Path(sys.argv[1]).read_bytes().splitlines()
    uvloop.run(_simulate([wire.load(HostSettings, line) for line in lines], int(sys.argv[2])))
