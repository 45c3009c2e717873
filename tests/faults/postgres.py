"""A Postgres of a run's own, on a Unix socket, and standbys that stream from it."""

import asyncio
import shutil
import subprocess
from contextlib import asynccontextmanager, suppress
from itertools import count

import asyncpg

from tests.faults.programs import Program, eventually

AWAY = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)
_SETTINGS = {
    "listen_addresses": "",
    "dynamic_shared_memory_type": "mmap",  # inside its folder, so that SIGKILL leaks none
    "wal_keep_size": "64MB",
    "max_wal_size": "128MB",  # keeps each recovery short
}
_numbers = count(1)


def url_of(folder, port=5432, database="roger"):
    return f"postgresql://roger@/{database}?host={folder}&port={port}&sslmode=disable"


class Postgres(Program):
    def __init__(self, stage, **settings):
        name = f"postgres-{(number := next(_numbers))}"
        self.data = stage.commons / name
        self.port = 5432 + number  # it only names the socket
        self.socket = stage.commons / f".s.PGSQL.{self.port}"
        settings = _SETTINGS | {"unix_socket_directories": stage.commons, "port": self.port} | settings
        options = [f"--{key}={value}" for key, value in settings.items()]
        super().__init__(stage, name, [stage.postgres_programs / "postgres", "-D", self.data, *options], stage.account)

    def url(self, database="roger"):
        return url_of(self.socket.parent, self.port, database)

    async def create(self):
        done, output = await self._run("initdb", "-U", "roger", "-E", "UTF8", "--locale=C", "--no-sync")
        assert done, output
        await self.start()
        await self.execute("CREATE DATABASE roger", "postgres")

    async def follow(self, primary):
        options = ["-R", "--checkpoint=fast", "--no-sync", "--no-manifest"]
        done, output = await self._run("pg_basebackup", "-d", primary.url(), *options)
        assert done, output
        await self.start()

    async def start(self):
        self._stage.programs.append(self)
        assert await eventually(self.answers, 120), f"{self.name} did not start"

    def discard(self):
        self._stage.programs.remove(self)
        self.kill()
        with suppress(OSError, IndexError):  # the one segment of shared memory that outlives a SIGKILL
            segment = (self.data / "postmaster.pid").read_text().splitlines()[6].split()[1]
            subprocess.run(["ipcrm", "-m", segment], capture_output=True)
        shutil.rmtree(self.data)

    async def answers(self):
        with suppress(*AWAY):
            return await self.value("SELECT true", "postgres")

    @asynccontextmanager
    async def connected(self, database="roger"):
        connection = await asyncpg.connect(self.url(database), timeout=10)
        try:
            yield connection
        finally:
            connection.terminate()

    async def execute(self, statement, database="roger"):
        async with self.connected(database) as db:
            await db.execute(statement)

    async def rows(self, query, database="roger"):
        async with self.connected(database) as db:
            return await db.fetch(query)

    async def value(self, query, database="roger"):
        async with self.connected(database) as db:
            return await db.fetchval(query)

    async def _run(self, program, *arguments):
        command = [self._stage.postgres_programs / program, "-D", self.data, *arguments]
        return await asyncio.to_thread(self._account.run, command)
