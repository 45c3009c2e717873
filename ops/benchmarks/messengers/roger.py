"""Roger-Wilco: tasks from a session on one host to a session on another, through the public client."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from uuid import uuid4

from benchmarks.figures import require
from benchmarks.messengers.messenger import TIMEOUT, Pair
from benchmarks.sessions import AGAIN_AFTER, Sessions, drained
from roger_wilco import AsyncClient


@dataclass
class ToReceived(Pair):
    """The recipient hears of a task after both commits, and the coordinator then gets a receipt."""

    sessions: Sessions
    sender: AsyncClient
    recipient: AsyncClient
    name: str

    async def send(self, body: str) -> str:
        sent = await self.sender.send(self.name, body, task=True)
        require(sent.state == "accepted" and sent.task, "every task is opened")
        return sent.id

    async def hear(self) -> list[str]:
        return (await self.recipient.notification()).ids

    async def settle(self, last: str) -> None:
        while (await self.sender.status(last)).state != "received":
            pass

    async def audit(self) -> None:
        """Make the checks that would take time from the measurement."""


class ToDelivered(ToReceived):
    """The recipient does what an adapter and its harness do, and the daemon finds the evidence."""

    shown = 0

    async def hear(self) -> list[str]:
        mail = await self.recipient.receive(again_after=AGAIN_AFTER, wait=TIMEOUT)
        self.sessions.show(self.name, mail.text)
        self.shown += len(mail.offers)
        return [offer.id for offer in mail.offers]

    async def settle(self, last: str) -> None:
        await self.recipient.verify()
        await drained(self.sender, self.name)

    async def audit(self) -> None:
        pages = [await self.recipient.inbox(limit=200)]
        while after := pages[-1].next:
            pages.append(await self.recipient.inbox(limit=200, after=after))
        states = [message.state for page in pages for message in page.messages]
        require(states == ["delivered"] * self.shown, "all that was shown is delivered")


@dataclass
class Roger:
    name: str
    pids: dict[str, int]
    sessions: Sessions
    kind: type[ToReceived] = ToReceived

    @asynccontextmanager
    async def pair(self) -> AsyncIterator[ToReceived]:
        name = f"r{uuid4().hex[:12]}"
        async with (
            await self.sessions.start("a", f"to-{name}") as sender,
            await self.sessions.start("b", name) as recipient,
        ):
            pair = self.kind(self.sessions, sender, recipient, name)
            yield pair
            await pair.audit()
