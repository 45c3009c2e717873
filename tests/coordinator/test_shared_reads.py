"""A read that several streams share."""

import asyncio
import gc
from types import SimpleNamespace

from roger_contract.errors import RogerError
from roger_coordinator.db.wakeups import Wakeups


async def test_one_that_fails_after_its_readers_have_gone_is_no_unhandled_error():
    unhandled, may_fail = [], asyncio.Event()
    asyncio.get_running_loop().set_exception_handler(lambda _, context: unhandled.append(context))

    async def read():
        await may_fail.wait()
        raise RogerError("unavailable", "Postgres is away.")

    async def read_and_go():
        reader = asyncio.create_task(Wakeups("", SimpleNamespace(on_connect=[])).read_together("topic", 0, read))
        await asyncio.sleep(0)
        reader.cancel()
        await asyncio.wait([reader])
        [reading] = (task for task in asyncio.all_tasks() if task.get_coro().__name__ == "read")
        may_fail.set()
        await asyncio.wait([reading])

    await read_and_go()
    gc.collect()
    assert unhandled == []
