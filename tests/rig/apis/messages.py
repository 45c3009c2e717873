"""Anthropic's messages, as Claude Code speaks them."""

import json
import re
from uuid import uuid4

from tests.rig.replies import Call, Edit, Read, Shell, Write
from tests.rig.request import Request, Text, result_of, texts_of

_MCP_TOOL = re.compile(r"^mcp__\S+$", re.MULTILINE)
# These reuse the turn's tools and headers, so only their words give them away.
_SIDE_PROMPTS = ("CRITICAL: Respond with TEXT ONLY", "[SUGGESTION MODE")


def parse(body, headers):
    history = texts_of("system", body.get("system"))
    for message in body["messages"]:
        role, content = message["role"], message["content"]
        if role == "assistant":
            history.append(Text(role, json.dumps(content)))
        elif isinstance(content, str):
            history.append(Text(role, content))
        else:
            for block in content:
                is_result = block["type"] == "tool_result"
                history += [result_of(block.get("content"))] if is_result else texts_of(role, [block])
    tools = [tool["name"] for tool in body.get("tools", [])]
    # MCP tools are only named at first, for the model to look up. They can be called all the same.
    for role, text in history:
        if role != "assistant" and "ToolSearch" in text:
            tools += [name for name in _MCP_TOOL.findall(text) if name not in tools]
    request = Request(history, tools, headers.get("x-claude-code-session-id"), side=not tools, body=body)
    request.side |= any(text.startswith(_SIDE_PROMPTS) for text in request.new)
    return request


def call_for(request, action):
    match action:
        case Shell(command):
            return Call("Bash", {"command": command})
        case Read(path):
            return Call("Read", {"file_path": str(path)})
        case Write(path, text):
            return Call("Write", {"file_path": str(path), "content": text})
        case Edit(path, old, new):
            return Call("Edit", {"file_path": str(path), "old_string": old, "new_string": new})
    return action


def message(request, content=(), stop_reason=None):
    return {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": list(content),
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 10, "output_tokens": 1},
    }


def events(request, text, calls):
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})] if text else []
    for call in calls:
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": call.name, "input": {}}
        blocks.append((block, {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}))
    yield _event("message_start", message=message(request))
    for index, (block, delta) in enumerate(blocks):
        yield _event("content_block_start", index=index, content_block=block)
        yield _event("content_block_delta", index=index, delta=delta)
        yield _event("content_block_stop", index=index)
    end = {"stop_reason": "tool_use" if calls else "end_turn"}
    yield _event("message_delta", delta=end, usage={"output_tokens": 1})
    yield _event("message_stop")


def _event(kind, **fields):
    return kind, json.dumps({"type": kind, **fields})
