"""The example harness's model, and its own four tools. Nothing here knows of Roger-Wilco."""

import asyncio
import json
from pathlib import Path
from typing import Any

import httpx

Json = dict[str, Any]

TOOLS: list[Json] = [
    {"name": name, "description": description, "inputSchema": {"type": "object"}}
    for name, description in {
        "bash": "Run {command}.",
        "read": "Show the file at {path}.",
        "write": "Put {content} in the file at {path}.",
        "edit": "In the file at {path}, make {edits}: a list of {oldText, newText}.",
    }.items()
]


async def ask(url: str, context: list[Json], tools: list[Json]) -> tuple[str, list[Json]]:
    """The model's words, and its calls: each has an id, a name, and arguments as JSON text."""
    functions = [{"name": t["name"], "description": t["description"], "parameters": t["inputSchema"]} for t in tools]
    request = {"model": "any", "stream": True, "messages": list(map(_message, context))}
    request |= {"tools": [{"type": "function", "function": function} for function in functions]} if tools else {}
    async with httpx.AsyncClient(timeout=None, trust_env=False) as client:
        answer = (await client.post(f"{url}/v1/chat/completions", json=request)).raise_for_status()
    chunks = [json.loads(line[6:]) for line in answer.content.splitlines() if line.startswith(b"data: {")]
    deltas = [choice["delta"] for chunk in chunks for choice in chunk["choices"]]
    calls: dict[int, Json] = {}
    for piece in (piece for delta in deltas for piece in delta.get("tool_calls", ())):
        first = {"id": piece.get("id"), "name": piece["function"].get("name"), "arguments": ""}
        calls.setdefault(piece["index"], first)["arguments"] += piece["function"].get("arguments", "")
    return "".join(delta.get("content") or "" for delta in deltas), list(calls.values())


def _message(record: Json) -> Json:
    calls = [
        {"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": call["arguments"]}}
        for call in record.get("calls", ())
    ]
    optional = {"tool_calls": calls, "tool_call_id": record.get("call")}
    return {"role": record["role"], "content": record["text"]} | {key: v for key, v in optional.items() if v}


async def use(tool: str, arguments: Json) -> str:
    if tool == "bash":
        pipes: Json = {"stdin": asyncio.subprocess.DEVNULL, "stdout": asyncio.subprocess.PIPE}
        output, _ = await (await asyncio.create_subprocess_shell(arguments["command"], **pipes)).communicate()
        return output.decode(errors="replace")
    file = Path(arguments["path"])
    try:
        text: str = arguments["content"] if tool == "write" else file.read_text()
        if tool == "read":
            return text
        for edit in arguments.get("edits", ()):
            text = text.replace(edit["oldText"], edit["newText"], 1)
        file.write_text(text)
    except OSError as error:
        return str(error)
    return "Written."
