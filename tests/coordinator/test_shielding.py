import asyncio
import gc

from roger_coordinator.db.shielding import shield


async def test_work_outlasts_its_caller_and_its_failure_is_not_logged(caplog):
    began, may_fail, failed = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def work():
        began.set()
        await may_fail.wait()
        failed.set()
        raise OSError("Postgres is away")

    caller = shield(work())
    await began.wait()
    caller.cancel()
    await asyncio.sleep(0)
    may_fail.set()
    await failed.wait()
    del caller
    gc.collect()
    assert caplog.records == []
