"""NATS JetStream, at its quickest: a stream on file, and a push consumer that acknowledges nothing."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from urllib.request import ProxyHandler, build_opener
from uuid import uuid4

import nats
from nats.aio.msg import Msg
from nats.js import JetStreamContext, api

from benchmarks.figures import require
from benchmarks.messengers.messenger import Pair, served
from benchmarks.stage import scratch
from roger_ops.local_fleet import free_port
from tests.rig import debian

_ANSWER_SECONDS = 120


@dataclass
class Subject(Pair):
    publisher: JetStreamContext
    name: str
    arrivals: asyncio.Queue[str] = field(default_factory=asyncio.Queue)

    async def send(self, body: str) -> str:
        return str((await self.publisher.publish(self.name, body.encode())).seq)

    async def hear(self) -> list[str]:
        return [await self.arrivals.get(), *(self.arrivals.get_nowait() for _ in range(self.arrivals.qsize()))]

    async def take(self, message: Msg) -> None:
        self.arrivals.put_nowait(str(message.metadata.sequence.stream))


@dataclass
class JetStream:
    url: str
    version: str
    pids: dict[str, int]
    name: str = "NATS"

    @asynccontextmanager
    async def pair(self) -> AsyncIterator[Subject]:
        async with await nats.connect(self.url) as sender, await nats.connect(self.url) as recipient:
            subject = Subject(sender.jetstream(timeout=_ANSWER_SECONDS), uuid4().hex)
            await subject.publisher.add_stream(name=subject.name, storage=api.StorageType.FILE)
            consumer = api.ConsumerConfig(ack_policy=api.AckPolicy.NONE, mem_storage=True)
            await recipient.jetstream().subscribe(subject.name, cb=subject.take, config=consumer, manual_ack=True)
            yield subject
            await subject.publisher.delete_stream(subject.name)


@asynccontextmanager
async def running() -> AsyncIterator[JetStream]:
    port, monitor = free_port(), free_port()
    settings = {"listen": f"127.0.0.1:{port}", "http": f"127.0.0.1:{monitor}"}
    with scratch() as folder:
        store = {"store_dir": str(folder), "sync_interval": "always"}
        (folder / "nats.conf").write_text(json.dumps(settings | {"jetstream": store}))
        with served([*debian.command("nats-server"), "--config", "nats.conf"], port, folder) as pid:
            with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{monitor}/varz") as answer:
                about = json.load(answer)
            require(about["jetstream"]["config"].get("sync_always"), "NATS syncs every write")
            yield JetStream(f"nats://127.0.0.1:{port}", about["version"], {"Server": pid})
