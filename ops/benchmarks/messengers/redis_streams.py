"""Redis Streams, at its quickest: pipelines, the hiredis parser, and a reader that acknowledges nothing."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any
from uuid import uuid4

from redis.asyncio import Redis

from benchmarks.figures import require
from benchmarks.messengers.messenger import Pair, served
from benchmarks.stage import scratch
from roger_ops.local_fleet import free_port
from tests.rig import programs


@dataclass
class Stream(Pair):
    writer: Any
    reader: Any
    key: str
    last: bytes = b"0"

    async def send(self, body: str) -> str:
        return str((await self.writer.xadd(self.key, {"body": body})).decode())

    async def hear(self) -> list[str]:
        [(_, entries)] = await self.reader.xread({self.key: self.last}, block=0)
        self.last = entries[-1][0]
        return [entry.decode() for entry, _ in entries]

    async def flood(self, bodies: Iterator[str], in_flight: int) -> list[str]:
        sent = []
        while batch := list(islice(bodies, in_flight)):
            pipeline = self.writer.pipeline(transaction=False)
            for body in batch:
                pipeline.xadd(self.key, {"body": body})
            sent += [entry.decode() for entry in await pipeline.execute()]
        return sent


@dataclass
class RedisStreams:
    port: int
    version: str
    pids: dict[str, int]
    name: str = "Redis"

    @asynccontextmanager
    async def pair(self) -> AsyncIterator[Stream]:
        async with _client(self.port) as writer, _client(self.port) as reader:
            stream = Stream(writer, reader, uuid4().hex)
            await writer.ping()
            await reader.ping()
            yield stream
            await writer.delete(stream.key)


def _client(port: int) -> Any:
    return Redis(host="127.0.0.1", port=port, protocol=2, socket_timeout=None)


@asynccontextmanager
async def running() -> AsyncIterator[RedisStreams]:
    port = free_port()
    # With no snapshots and no rewrites, it has nothing to do in the background, in its own turn or in another's.
    settings = {"bind": "127.0.0.1", "port": port, "appendonly": "yes", "appendfsync": "always", "save": ""}
    settings["auto-aof-rewrite-percentage"] = 0
    options = [word for name, value in settings.items() for word in (f"--{name}", str(value))]
    with scratch() as folder, served([programs.path("redis"), *options], port, folder) as pid:
        async with _client(port) as client:
            found, about = await client.config_get("append*"), await client.info("server")
        require((found["appendonly"], found["appendfsync"]) == ("yes", "always"), "Redis syncs every write")
        yield RedisStreams(port, about["redis_version"], {"Server": pid})
