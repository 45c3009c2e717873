import asyncio
import sqlite3
import threading

import pytest

from roger_hostd.storage import store


def note(db, name):
    db.execute("INSERT INTO facts VALUES (?, '')", [name])
    return threading.current_thread()


@pytest.fixture
async def opened(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_QUICK_SECONDS", 60)
    async with store.opened(str(tmp_path), lambda _: None) as one:
        yield one


async def test_a_brief_write_stays_off_the_loop_while_the_disk_is_slow(opened, monkeypatch):
    assert await opened.write_briefly(note, "a") is threading.current_thread()
    monkeypatch.setattr(store, "_QUICK_SECONDS", 0)
    assert await opened.write_briefly(note, "b") is not threading.current_thread()


async def test_a_brief_write_overtakes_no_other_and_fails_alone(opened):
    writes = [opened.write(note, "a"), opened.write_briefly(note, "b")]
    assert threading.current_thread() not in await asyncio.gather(*writes)
    with pytest.raises(sqlite3.IntegrityError):
        await opened.write_briefly(lambda db: [note(db, "c"), note(db, "a")])
    assert await opened.write_briefly(note, "d") is threading.current_thread()
    names = await opened.read(lambda db: [name for (name,) in db.execute("SELECT name FROM facts ORDER BY rowid")])
    assert names == ["a", "b", "d"]
