"""Messages from one host to another, through the public client and real processes."""

import asyncio
import base64
import os
import time

from benchmarks.figures import show_rate, show_times
from roger_contract.models.local import Hello
from roger_ops.local_fleet import LocalFleet
from roger_wilco import AsyncClient

_WARM_UP, _ROUNDS = 100, 1000
_PAIRS, _IN_FLIGHT, _MESSAGES = 4, 250, 60_000


def body() -> str:
    return base64.b64encode(os.urandom(768)).decode()


async def session(fleet: LocalFleet, host: str, name: str) -> AsyncClient:
    client = AsyncClient(Hello(session=name, alias=name, workspace="bench", pid=os.getpid()), config=fleet.config(host))
    await client.listen()
    return client


async def latency(fleet: LocalFleet) -> None:
    """From before `send` until the recipient's runtime hears of it, which is after both commits."""
    async with await session(fleet, "a", "sender") as sender, await session(fleet, "b", "recipient") as recipient:
        for condition, pause in (("one after another", 0), ("after 10 ms at rest", 0.01)):
            times = []
            for _ in range(_WARM_UP + _ROUNDS):
                times.append(await _lone_message(sender, recipient))
                await asyncio.sleep(pause)
            show_times(f"send to notification, {condition}", times[_WARM_UP:])


async def _lone_message(sender: AsyncClient, recipient: AsyncClient) -> float:
    text, began = body(), time.perf_counter()
    sending = asyncio.create_task(sender.send("recipient", text))
    heard = await recipient.notification()
    took, sent = time.perf_counter() - began, await sending
    if heard.ids != [sent.id]:
        raise RuntimeError(f"heard of {heard.ids}, and not of {sent.id}")
    await _received(sender, sent.id)  # so that the next has the way to itself
    return took


async def _received(sender: AsyncClient, message_id: str) -> None:
    while (await sender.status(message_id)).state != "received":
        pass


async def throughput(fleet: LocalFleet) -> None:
    """From the first `send` until the coordinator says that the last is `received`."""
    pairs = [(await session(fleet, "a", f"s{n}"), await session(fleet, "b", f"r{n}")) for n in range(_PAIRS)]
    began = time.perf_counter()
    await asyncio.gather(*(_flood(sender, recipient, f"r{n}") for n, (sender, recipient) in enumerate(pairs)))
    show_rate("sustained, to received", _MESSAGES, time.perf_counter() - began)
    await asyncio.gather(*(client.close() for pair in pairs for client in pair))


async def _flood(sender: AsyncClient, recipient: AsyncClient, name: str) -> None:
    count, text, heard = _MESSAGES // _PAIRS, body(), list[str]()
    turns = iter(range(count))

    async def send() -> None:
        for _ in turns:
            if (state := (await sender.send(name, text)).state) != "accepted":
                raise RuntimeError(f"a send was {state}")

    async def hear() -> None:
        while len(heard) < count:
            heard.extend((await recipient.notification()).ids)

    await asyncio.gather(hear(), *(send() for _ in range(_IN_FLIGHT)))
    await _received(sender, heard[-1])
    if len(set(heard)) != count:
        raise RuntimeError("a message was announced twice")
