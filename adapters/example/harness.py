"""The least that can be called a coding agent, to show where a harness calls its adapter.

It reads prompts, /stop, /clear and /compact from standard input. Its tools run without asking.
"""

import argparse
import asyncio
import json
import sys
import uuid
from pathlib import Path
from typing import Any

from example import model
from example.adapter import TOOLS, Adapter

Json = dict[str, Any]


class Session:
    def __init__(self, url: str, name: str | None = None, **news: Any) -> None:
        self.url, self.id = url, name or str(uuid.uuid4())
        self.context = _context(self.id)
        self.adapter = Adapter(self.id, _transcript(self.id), **news)
        print("session", self.id, flush=True)

    def add(self, role: str, text: str, **more: Any) -> None:
        """What the model is given is also written down, in the plain format."""
        self.context.append(record := {"role": role, "text": text, **more})
        with _transcript(self.id).open("a") as file:
            file.write(json.dumps({"session": self.id, **record}) + "\n")

    async def turn(self, prompt: str) -> None:
        texts = [prompt, await self.adapter.mail("any")]
        going_on = any(texts)
        while going_on:
            for text in filter(None, texts):
                self.add("user", text)
            answer, calls = await model.ask(self.url, self.context, [*model.TOOLS, *TOOLS])
            results = [await self._call(call["name"], json.loads(call["arguments"])) for call in calls]
            self.add("assistant", answer, calls=calls)
            for call, result in zip(calls, results, strict=True):
                self.add("tool", result, call=call["id"])
            going_on = bool(calls)
            texts = [await self.adapter.mail("busy")] if going_on else []

    async def _call(self, name: str, arguments: Json) -> str:
        if name.startswith("roger_"):
            return await self.adapter.tool(name, arguments)
        if name in ("write", "edit") and (objection := await self.adapter.objection(arguments["path"])):
            return objection
        return await model.use(name, arguments)

    async def cleared(self) -> "Session":
        await self.adapter.close()
        return Session(self.url, succeeds=self.id)

    async def compacted(self) -> "Session":
        summary, _ = await model.ask(self.url, [*self.context, {"role": "user", "text": "Sum this up."}], [])
        self.add("assistant", summary, summary=True)
        await self.adapter.close()
        return Session(self.url, self.id, remind=True)


def _transcript(session: str) -> Path:
    (folder := Path.home() / ".example").mkdir(exist_ok=True)
    return folder / f"{session}.jsonl"


def _context(session: str) -> list[Json]:
    context: list[Json] = []
    for line in path.read_bytes().splitlines() if (path := _transcript(session)).exists() else ():
        record = json.loads(line)
        del record["session"]
        context = [record] if record.get("summary") else [*context, record]
    return context


async def _converse(session: Session) -> None:
    prompts: asyncio.Queue[str | None] = asyncio.Queue()
    turn: asyncio.Task[None] | None = None

    async def read() -> None:
        while line := await asyncio.to_thread(sys.stdin.readline):
            if line.strip() != "/stop":
                prompts.put_nowait(line.strip())
            elif turn:
                turn.cancel()
        prompts.put_nowait(None)

    reading = asyncio.create_task(read())
    while (prompt := await _next(session, prompts)) is not None:
        if prompt in ("/clear", "/compact"):
            session = await (session.cleared() if prompt == "/clear" else session.compacted())
        else:
            await asyncio.wait([turn := asyncio.create_task(session.turn(prompt))])
            if not turn.cancelled():
                turn.result()
        print("done", prompt, flush=True)
    await reading


async def _next(session: Session, prompts: asyncio.Queue[str | None]) -> str | None:
    """The user's next prompt, or an empty one if mail comes first."""
    typed, mail = asyncio.create_task(prompts.get()), asyncio.create_task(session.adapter.wait_for_mail())
    done, pending = await asyncio.wait([typed, mail], return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    return typed.result() if typed in done else ""


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="of a model that speaks OpenAI's chat completions")
    parser.add_argument("--resume", metavar="SESSION")
    parser.add_argument("--fork", metavar="SESSION")
    parser.add_argument("--once", metavar="PROMPT")
    options = parser.parse_args()
    resumes = bool(options.resume)
    session = Session(options.url, options.resume, remind=resumes, ephemeral=bool(options.once) and not resumes)
    for record in _context(options.fork) if options.fork else ():
        session.add(**record)
    await (session.turn(options.once) if options.once else _converse(session))


if __name__ == "__main__":
    asyncio.run(main())
