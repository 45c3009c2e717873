"""A read that several streams share."""

import asyncio
import gc

from roger_contract.errors import RogerError
from roger_contract.settings import Policy
from roger_coordinator.db import topics
from roger_coordinator.db.database import Database
from roger_coordinator.db.wakeups import Wakeups


def idle_wakeups():
    return Wakeups("", Database(None, "fleet", Policy(), []))


async def test_a_read_that_fails_after_its_readers_have_gone_is_no_unhandled_error():
    unhandled, may_fail = [], asyncio.Event()
    asyncio.get_running_loop().set_exception_handler(lambda _, context: unhandled.append(context))

    async def read():
        await may_fail.wait()
        raise RogerError("unavailable", "Postgres is away.")

    async def read_and_go():
        reader = asyncio.create_task(idle_wakeups().read_together("topic", 0, read))
        await asyncio.sleep(0)
        reader.cancel()
        await asyncio.wait([reader])
        [reading] = (task for task in asyncio.all_tasks() if task.get_coro().__name__ == "read")
        may_fail.set()
        await asyncio.wait([reading])

    await read_and_go()
    gc.collect()
    assert unhandled == []


async def test_a_read_is_not_shared_with_those_who_heard_of_a_later_commit():
    wakeups, numbers, may_end = idle_wakeups(), iter(range(3)), asyncio.Event()

    async def read():
        number = next(numbers)
        await may_end.wait()
        return number

    early = [asyncio.create_task(wakeups.read_together("topic", 0, read)) for _ in range(2)]
    await asyncio.sleep(0)
    wakeups._on_notification(None, 0, topics.CHANNEL, "topic")
    late = asyncio.create_task(wakeups.read_together("topic", 0, read))
    await asyncio.sleep(0)
    may_end.set()
    assert await asyncio.gather(*early, late) == [0, 0, 1]
