"""Lets one test's coordinator serve the next, since starting one on a new database is half of what a fleet costs.

A coordinator keeps all its state in Postgres, so with its tables emptied it is as good as new. Hosts are never reused.
"""

import asyncio
import time
from contextlib import ExitStack, closing, contextmanager
from copy import deepcopy

from roger_contract import limits
from roger_coordinator.metrics import Metrics
from tests.support.fleet import Fleet

_OLDEST_SECONDS = limits.HEARTBEAT_SECONDS / 3  # so that the periodic clean-up does not fall early in a test
_SETTLE_SECONDS = 0.5

# A catalogue row gets a new xmin whenever it changes. Tests may replace clock(), which is put back.
_SCHEMA_VERSION = """
    SELECT array_agg(xmin::text ORDER BY oid) FROM (
        SELECT oid, xmin FROM pg_class UNION ALL SELECT oid, xmin FROM pg_constraint UNION ALL
        SELECT oid, xmin FROM pg_trigger UNION ALL SELECT oid, xmin FROM pg_proc WHERE proname <> 'clock'
    ) objects WHERE oid >= 16384  -- below that, they are Postgres's own
"""
_EMPTY_TABLES = """
    SET LOCAL session_replication_role = replica;  -- so that they can go in any order
    DO $$ DECLARE name text; BEGIN
        FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename <> 'migrations' LOOP
            EXECUTE format('DELETE FROM %I', name);
        END LOOP;
    END $$;
    SELECT setval(seqrelid, seqstart, false) FROM pg_sequence;
    INSERT INTO coordinator (namespace, run) VALUES ('fleet', run())
"""


class WarmFleet:
    """Lends a fleet to one test after another. It starts anew after a test that has changed more than rows."""

    def __init__(self, postgres):
        self._postgres, self._stack, self._fleet = postgres, ExitStack(), None

    def close(self):
        self._fleet = None
        self._stack.close()

    @contextmanager
    def lent(self, folder, policy):
        if self._fleet and policy == self._policy and time.monotonic() - self._began < _OLDEST_SECONDS:
            self._reset(folder)
        else:
            self._start(folder, policy)
        fleet, is_reusable = self._fleet, False
        before = fleet.coordinator, deepcopy(fleet.settings), fleet.database_url
        try:
            yield fleet
            fleet.close_hosts()
            is_untouched = fleet.coordinator is before[0] and (fleet.settings, fleet.database_url) == before[1:]
            is_reusable = is_untouched and fleet.run(self._settles()) and fleet.sql(_SCHEMA_VERSION) == self._schema
        finally:
            if not is_reusable:
                self.close()

    def _start(self, folder, policy):
        self.close()
        url = self._stack.enter_context(self._postgres.database())
        self._fleet = fleet = self._stack.enter_context(closing(Fleet(folder, url, **policy)))
        self._policy, self._began = policy, time.monotonic()
        self._schema = fleet.sql(_SCHEMA_VERSION)
        [(self._real_clock,)] = fleet.sql("SELECT pg_get_functiondef('clock'::regproc)")
        self._own_tasks = fleet.run(_other_tasks())

    def _reset(self, folder):
        fleet = self._fleet
        script = f"{self._real_clock}; {_EMPTY_TABLES}" if fleet.offset else _EMPTY_TABLES
        fleet.transact(lambda tx: tx.db.execute(script))
        fleet.coordinator.database.metrics = Metrics()
        fleet.folder, fleet.settings.state_dir, fleet.offset = folder, str(folder), 0

    async def _settles(self):
        """Whether the coordinator is alive, and all that the test started on its loop comes to an end."""
        if leftovers := await _other_tasks() - self._own_tasks:
            await asyncio.wait(leftovers, timeout=_SETTLE_SECONDS)
        return self._fleet.is_healthy() and await _other_tasks() <= self._own_tasks


async def _other_tasks():
    return asyncio.all_tasks() - {asyncio.current_task()}
