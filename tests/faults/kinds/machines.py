"""Disks that are full or fail, clocks that jump, and files that are damaged."""

import asyncio
from errno import EIO, ENOSPC

from tests.faults.deck import fault
from tests.faults.programs import eventually
from tests.faults.shim import FAIL, SYNC, WRITE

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
@fault("jump Postgres's clock", "postgres")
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
