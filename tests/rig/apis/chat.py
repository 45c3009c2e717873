"""OpenAI's chat completions, as Pi speaks them."""

import json
from uuid import uuid4

from tests.rig.replies import Call, Edit, Read, Shell, Write
from tests.rig.request import Request, Text, result_of, texts_of

COUNTING_MODEL = "counting"  # It reports a plausible usage, for a harness that keeps only a summary that saves tokens.


def parse(body, headers):
    history = []
    for message in body["messages"]:
        role, content = message["role"], message.get("content")
        if role == "assistant":
            history.append(Text(role, json.dumps(message)))
        elif role == "tool":
            history.append(result_of(content))
        else:
            history += texts_of("user" if role == "user" else "system", content)
    tools = [tool[tool["type"]]["name"] for tool in body.get("tools", [])]
    return Request(history, tools, session_id=None, side=not tools, body=body)


def call_for(request, action):
    match action:
        case Shell(command):
            return Call("bash", {"command": command})
        case Read(path):
            return Call("read", {"path": str(path)})
        case Write(path, text):
            return Call("write", {"path": str(path), "content": text})
        case Edit(path, old, new):
            return Call("edit", {"path": str(path), "edits": [{"oldText": old, "newText": new}]})
    return action


def events(request, text, calls):
    head = {"id": f"chat_{uuid4().hex}", "object": "chat.completion.chunk", "model": request.body["model"]}
    delta = {"role": "assistant", "content": text}
    if calls:
        delta["tool_calls"] = [
            {
                "index": index,
                "id": f"call_{uuid4().hex}",
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for index, call in enumerate(calls)
        ]
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}
    size = len(json.dumps(request.body)) // 4 if request.body["model"] == COUNTING_MODEL else 10
    usage = {"prompt_tokens": size, "completion_tokens": 1, "total_tokens": size + 1}
    yield None, json.dumps({**head, "choices": [{"index": 0, "delta": delta}]})
    yield None, json.dumps({**head, "choices": [end], "usage": usage})
    yield None, "[DONE]"
