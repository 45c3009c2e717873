"""Google's generateContent, as Gemini CLI speaks it."""

import json

from tests.rig.replies import Call, Edit, Read, Shell, Write
from tests.rig.request import Request, Text, texts_of

MODELS = "/v1beta/models/"  # then come the model and the method


def parse(body, headers):
    history = texts_of("system", body.get("systemInstruction", {}).get("parts"))
    for content in body["contents"]:
        if content["role"] == "model":
            history.append(Text("assistant", json.dumps(content)))
            continue
        for part in content["parts"]:
            if "functionResponse" in part:
                history.append(Text("tool", "\n".join(map(str, part["functionResponse"]["response"].values()))))
            elif "text" in part:
                history.append(Text("user", part["text"]))
    tools = [tool["name"] for group in body.get("tools", []) for tool in group.get("functionDeclarations", [])]
    return Request(history, tools, session_id=None, side=not tools, body=body)


def call_for(request, action):
    match action:
        case Shell(command):
            return Call("run_shell_command", {"command": command})
        case Read(path):
            return Call("read_file", {"file_path": str(path)})
        case Write(path, text):
            return Call("write_file", {"file_path": str(path), "content": text})
        case Edit(path, old, new):
            change = {"instruction": "Change it.", "old_string": old, "new_string": new}
            return Call("replace", {"file_path": str(path), **change})
    return action


def response(request, text, calls):
    parts = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in calls] or [{"text": text}]
    size = len(json.dumps(request.body)) // 4  # it keeps only a summary that saves tokens
    return {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": size, "candidatesTokenCount": 1, "totalTokenCount": size + 1},
    }


def events(request, text, calls):
    yield None, json.dumps(response(request, text, calls))
