"""Roger-Wilco, from a session on one host to a session on another, through the public client."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from uuid import uuid4

from benchmarks.figures import require
from benchmarks.messengers.messenger import Pair
from benchmarks.stage import PATIENCE, Stage, drained
from roger_wilco import AsyncClient
from roger_wilco.hooks.visit import AGAIN_AFTER


@dataclass
class ToReceived(Pair):
    """The recipient hears of a message after both commits, and the coordinator then gets a receipt."""

    stage: Stage
    sender: AsyncClient
    recipient: AsyncClient
    name: str

    async def send(self, body: str) -> str:
        sent = await self.sender.send(self.name, body)
        require(sent.state == "accepted", "every send is accepted")
        return sent.id

    async def hear(self) -> list[str]:
        return (await self.recipient.notification()).ids

    async def settle(self, last: str) -> None:
        while (await self.sender.status(last)).state != "received":
            pass

    async def audit(self) -> None:
        """Checks that would take time from the measurement."""


class AsTask(ToReceived):
    """A task never goes by express: like a reply, a post or a first message, it takes a whole transaction."""

    async def send(self, body: str) -> str:
        sent = await self.sender.send(self.name, body, task=True)
        require(sent.state == "accepted" and sent.task, "every task is opened")
        return sent.id


class ToDelivered(ToReceived):
    """The recipient does what an adapter and its harness do, and the daemon finds the evidence."""

    shown = 0

    async def hear(self) -> list[str]:
        mail = await self.recipient.receive(again_after=AGAIN_AFTER, wait=PATIENCE)
        self.stage.show(self.name, mail.text)
        self.shown += len(mail.offers)
        return [offer.id for offer in mail.offers]

    async def settle(self, last: str) -> None:
        await self.recipient.verify()
        await drained(self.sender, self.name)

    async def audit(self) -> None:
        require(await self.stage.proven([self.name]) == self.shown, "all that was shown is delivered")


class Roger:
    def __init__(self, stage: Stage, name: str = "Roger-Wilco", kind: type[ToReceived] = ToReceived) -> None:
        self._stage, self._kind = stage, kind
        self.name, self.pids = name, stage.pids

    @asynccontextmanager
    async def pair(self) -> AsyncIterator[ToReceived]:
        name = f"r{uuid4().hex[:12]}"
        async with (
            await self._stage.session("a", f"to-{name}") as sender,
            await self._stage.session("b", name) as recipient,
        ):
            pair = self._kind(self._stage, sender, recipient, name)
            yield pair
            await pair.audit()
