import asyncio
import sqlite3
import threading

import pytest

from roger_hostd.storage import store


def note(db, *names):
    for name in names:
        db.execute("INSERT INTO facts VALUES (?, '')", [name])
    return threading.current_thread()


def names(db):
    return [name for (name,) in db.execute("SELECT name FROM facts ORDER BY rowid")]


@pytest.fixture
async def opened(tmp_path):
    async with store.opened(str(tmp_path), lambda _: None) as one:
        yield one


async def test_all_work_is_done_on_one_thread_off_the_loop(opened):
    threads = {await opened.write(note, "a"), await opened.write(note, "b"), await opened.read(note)}
    assert len(threads) == 1 and threading.current_thread() not in threads


async def test_a_lone_write_that_fails_is_undone(opened):
    with pytest.raises(sqlite3.IntegrityError):
        await opened.write(note, "a", "a")
    assert await opened.read(names) == []


async def test_writes_that_queue_up_share_a_commit_keep_their_order_and_fail_alone(opened):
    statements, all_queued = [], threading.Event()

    def hold_up(db):
        db.set_trace_callback(statements.append)
        asyncio.run_coroutine_threadsafe(queue_up(), loop)
        all_queued.wait()

    async def queue_up():
        writes.extend(asyncio.create_task(opened.write(note, *some)) for some in ("a", "ba", "c"))
        await asyncio.sleep(0)
        all_queued.set()

    loop, writes = asyncio.get_running_loop(), []
    await opened.read(hold_up)
    results = await asyncio.gather(*writes, return_exceptions=True)
    assert [isinstance(result, sqlite3.IntegrityError) for result in results] == [False, True, False]
    assert (await opened.read(names), statements.count("COMMIT")) == (["a", "c"], 1)
