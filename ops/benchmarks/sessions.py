"""Plays agent sessions on a running fleet, through the public client alone."""

import asyncio
import json
import os
from dataclasses import dataclass
from pathlib import Path

from benchmarks.messengers.messenger import TIMEOUT
from roger_wilco import AsyncClient, Hello, Transcript

AGAIN_AFTER = 600  # seconds for which `receive` leaves out what it has offered, as an adapter asks


@dataclass
class Sessions:
    folder: Path  # with each host's config, as NAME.json
    checkout: Path  # where the sessions work

    def transcript(self, session: str) -> Path:
        return self.folder / "transcripts" / f"{session}.jsonl"

    async def start(self, host: str, name: str, *, listens: bool = True) -> AsyncClient:
        transcript, cwd = Transcript("plain", str(self.transcript(name))), str(self.checkout)
        hello = Hello(session=name, alias=name, workspace="bench", pid=os.getpid(), cwd=cwd, transcript=transcript)
        client = AsyncClient(hello, config=self.folder / f"{host}.json")
        await (client.listen() if listens else client.whoami())
        return client

    def show(self, session: str, text: str) -> None:
        """Append mail to the session's transcript, as a harness does. It leaves the fsync to the daemon."""
        with self.transcript(session).open("a") as file:
            file.write(json.dumps({"session": session, "role": "user", "text": text}) + "\n")


async def drained(client: AsyncClient, alias: str) -> None:
    """Wait until the coordinator knows that the session has all of its mail."""
    async with asyncio.timeout(TIMEOUT):
        while (await client.find(alias)).undelivered:
            await asyncio.sleep(0.005)
