"""Disks that are full or fail, clocks that jump, and files that are damaged."""

import asyncio
import os
from contextlib import nullcontext, suppress
from errno import EIO, ENOSPC

from tests.faults.deck import fault
from tests.faults.programs import eventually
from tests.faults.shim import FAIL, SYNC, WRITE

_PAGE = 4096
_JUMPS = [90, 3600, 2 * 86400]


@fault("fill a daemon's disk", "daemons", WRITE, ".state/", ENOSPC)
@fault("fail a daemon's fsync of SQLite", "daemons", SYNC, ".state/", EIO)
@fault("fail a daemon's fsync of transcripts", "daemons", SYNC, "/transcripts/", EIO)
@fault("fill Postgres's disk", "postgres", WRITE, "/roger-faults-", ENOSPC)
@fault("fail Postgres's fsync", "postgres", SYNC, "/roger-faults-", EIO)
async def fail(turn, call, path, error):
    orders = turn.target.orders
    with orders.armed(call, path, FAIL, error):
        await eventually(lambda: orders.hits)
        await asyncio.sleep(turn.seconds())
    return orders.hits > 0


@fault("jump a daemon's clock", "daemons")
@fault("jump a replica's clock", "replicas")
async def jump(turn):
    """There and back, so it jumps both ways."""
    orders = turn.target.orders
    orders.skewed, orders.skew = 0, turn.rng.choice(_JUMPS) * turn.rng.choice([-1, 1])
    turn.stage.history.record("jump", program=turn.target.name, seconds=orders.skew)
    try:
        await eventually(lambda: orders.skewed)
        await asyncio.sleep(turn.seconds())
    finally:
        orders.skew = 0
    return orders.skewed > 0


@fault("jump Postgres's clock", "postgres")
async def jump_between_claims(turn):
    """Across a restore only the clock keeps fences growing, so a claim must come between a jump and a restore."""
    await _await_claims(turn.target)
    took_effect = await jump(turn)
    for _ in range(2):  # the first may have read the clock before it went back
        await _await_claims(turn.target)
    return took_effect


async def _await_claims(postgres):
    async def fences():
        return set(await postgres.rows("SELECT scope, fence FROM claim_scopes WHERE scope IN ('', 'app')"))

    async def have_moved():
        return before.isdisjoint(await fences())

    before = await fences()
    await eventually(have_moved, 120)


@fault("delete a daemon's SQLite file", "daemons")
async def delete(turn):
    with _running_or_not(turn):
        files = list(turn.target.state.glob(turn.rng.choice(["host.sqlite", "host.sqlite*"])))
        for file in files:
            file.unlink(missing_ok=True)
    return bool(files)


@fault("corrupt a daemon's SQLite file", "daemons")
async def corrupt(turn):
    """All of it, or some pages. It has taken effect once the daemon says that it has found the damage."""
    daemon, rng = turn.target, turn.rng
    before, share = daemon.log.read_text().count("is damaged"), rng.choice([0.3, 1])
    with _running_or_not(turn):
        for path in (daemon.state / "host.sqlite", daemon.state / "host.sqlite-wal"):
            with suppress(FileNotFoundError), path.open("r+b") as file:
                for page in range(path.stat().st_size // _PAGE):
                    if rng.random() < share:
                        os.pwrite(file.fileno(), rng.randbytes(_PAGE), page * _PAGE)
    for _ in range(2):
        if await eventually(lambda: daemon.log.read_text().count("is damaged") > before):
            return True
        daemon.kill()  # its cache may have hidden the damage
    return False


@fault("lose the latest commits of a daemon's SQLite file", "daemons")
async def cut_short(turn):
    """A damaged write-ahead log is no error to SQLite, which goes back to the last whole commit."""
    daemon, log = turn.target, turn.target.state / "host.sqlite-wal"
    with daemon.relay.partitioned():  # so that some of those commits are queued sends
        daemon.relay.cut()
        await asyncio.sleep(turn.seconds())
        with daemon.down():
            if size := log.exists() and log.stat().st_size:
                os.truncate(log, turn.rng.randrange(size // 8 + 1))
    return bool(size)


def _running_or_not(turn):
    return turn.target.down() if turn.rng.random() < 0.5 else nullcontext()
