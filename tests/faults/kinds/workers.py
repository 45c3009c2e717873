"""A queue's worker that freezes, is restarted under its alias, or dies for good."""

import asyncio

from tests.faults.deck import fault
from tests.faults.programs import eventually


@fault("stop a worker", "workers")
async def freeze(turn):
    return await turn.target.freeze(turn.seconds())


@fault("restart a worker under its alias", "workers", False)
@fault("replace a worker with a stranger", "workers", True, lingers=True)
async def kill(turn, is_replaced):
    """With a job in hand, if it gets one soon. A successor inherits that job, and a stranger leaves it to return."""
    worker, alias = turn.target, turn.target.alias
    await eventually(worker.has_job)
    await asyncio.sleep(turn.rng.uniform(0, 0.1))
    with worker.down() as was_killed:
        turn.stage.history.record("killed", alias=alias)
        if is_replaced:
            worker.replacements += 1
            worker.daemon = turn.rng.choice(turn.stage.daemons)
    if is_replaced:
        await eventually(lambda: worker.has_exited(alias), 60)
    return was_killed
