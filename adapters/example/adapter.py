"""A whole adapter, for a harness that can call Python. While the daemon is away, the harness goes on without it."""

import asyncio
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from roger_wilco import AsyncClient, Hello, RogerError, Transcript, tools

TOOLS = tools()  # each has a name, a description and an inputSchema
PATIENCE = 5  # seconds for which a hung daemon may hold up a turn


class Adapter:
    def __init__(self, session: str, transcript: Path, **news: Any) -> None:
        """`news` is `succeeds` after a clear, `remind` after a resume or a compaction, `ephemeral` for one prompt."""
        proof = Transcript("plain", str(transcript))
        news["alias"] = os.environ.get("ROGER_WILCO_ALIAS")
        hello = Hello(session=session, harness="example", transcript=proof, pid=os.getpid(), cwd=os.getcwd(), **news)
        self._daemon = AsyncClient(hello)

    async def close(self) -> None:
        await self._daemon.close()

    async def wait_for_mail(self) -> None:
        """While idle. It takes nothing, so cancel it freely. When it returns, start a turn."""
        while True:
            with suppress(RogerError):
                await self._daemon.activity("idle")
                if (await self._daemon.receive(moment="idle", wait=3600, peek=True)).text:
                    return
            await asyncio.sleep(1)

    async def mail(self, moment: Literal["any", "busy"]) -> str:
        """`any` as a turn starts, `busy` between tools. Put the text, unchanged, in the context and the transcript."""
        with suppress(RogerError, TimeoutError):
            async with asyncio.timeout(PATIENCE):
                await self._daemon.activity("working")
                return (await self._daemon.receive(moment=moment)).text
        return ""

    async def tool(self, name: str, arguments: dict[str, Any]) -> str:
        """For a call of one of TOOLS. The result may hold mail, so it too must stay unchanged."""
        try:
            return (await self._daemon.tool(name, arguments)).text
        except RogerError as error:
            return json.dumps(error.to_wire())

    async def objection(self, path: str) -> str | None:
        """Before a file is changed. If there is one, give it to the model in place of the edit's result."""
        with suppress(RogerError, TimeoutError):
            async with asyncio.timeout(PATIENCE):
                if reason := (await self._daemon.edit([path])).reason:
                    return f"Roger-Wilco: {reason}"
        return None
