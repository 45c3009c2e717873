"""The real Postgres that all the tests of one pytest process share."""

import asyncio
import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from unittest import mock
from urllib.parse import urlsplit

import asyncpg
import psutil

from roger_coordinator.db import schema
from roger_ops.postgres import cluster, postmaster

TEMPLATE = "migrated"
_MEMORY, _BYTES_NEEDED = "/dev/shm", 4 * 2**30  # a container's may have only 64 MiB
# No test crashes this server: those of durability start their own. So it need not survive a power cut.
_THROWAWAY = {"fsync": "off", "full_page_writes": "off", "autovacuum": "off", "min_wal_size": "32MB"}


class Postgres:
    def __init__(self, running):
        self._url = running.url
        self.programs = os.path.dirname(psutil.Process(running.pid).cmdline()[0])
        # From Postgres 15 on, a database is copied through the log unless one asks for the quicker way.
        self._strategy = "" if " 14." in self._version() else "STRATEGY FILE_COPY"

    def _version(self):
        return subprocess.check_output([os.path.join(self.programs, "postgres"), "--version"], text=True)

    def url(self, database):
        parts = urlsplit(self._url)
        return f"{parts.scheme}://{parts.netloc}/{database}?{parts.query}"

    def execute(self, statement, database="postgres"):
        async def execute():
            connection = await asyncpg.connect(self.url(database))
            await connection.execute(statement)
            await connection.close()

        asyncio.run(execute())

    @contextmanager
    def database(self):
        """Give the URL of a new database with today's schema, and drop it afterwards."""
        name = f"test_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {TEMPLATE} {self._strategy}")
        try:
            yield self.url(name)
        finally:
            self.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def throwaway():
    """Run a server, in memory if there is room, that has a migrated database to copy."""
    has_room = os.path.isdir(_MEMORY) and shutil.disk_usage(_MEMORY).free > _BYTES_NEEDED
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory("", "roger-tests-", _MEMORY if has_room else None))
        with mock.patch.dict(postmaster.SETTINGS, _THROWAWAY):
            server = Postgres(stack.enter_context(cluster.running(folder)))
        server.execute(f"CREATE DATABASE {TEMPLATE}")
        asyncio.run(schema.migrate(server.url(TEMPLATE), "fleet"))
        yield server
