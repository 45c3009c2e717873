import asyncio

import pytest

from roger_contract.settings import CoordinatorSettings
from roger_coordinator import server
from roger_coordinator.upkeep import sweeper


async def test_a_background_loop_that_dies_stops_the_coordinator(database_url, tmp_path, monkeypatch):
    async def dying(_database):
        await may_die.wait()
        raise ZeroDivisionError

    may_die, settings = asyncio.Event(), CoordinatorSettings(state_dir=str(tmp_path), listen="127.0.0.1:0")
    monkeypatch.setattr(sweeper, "run_cleanup", dying)
    with pytest.raises(ExceptionGroup) as caught, server.bind(settings.listen) as listener:
        async with server.running(settings, database_url, listener):
            may_die.set()
            await asyncio.Event().wait()
    assert caught.group_contains(ZeroDivisionError)
