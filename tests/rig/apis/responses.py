"""OpenAI's responses, as Codex speaks them."""

import json
import shlex
from string import Template
from uuid import uuid4

from tests.rig.replies import Call, Edit, Read, Shell, Write
from tests.rig.request import Request, Text, result_of, texts_of

# In code mode the model reaches tools through a program, and sees only what that prints.
_PROGRAM = Template("""\
const wanted = $name;
const tool = ALL_TOOLS.find(({ name }) => name === wanted || name.endsWith("__" + wanted));
if (!tool) throw new Error("The harness does not offer " + wanted);
const result = await tools[tool.name]($arguments);
text(result.content?.map((part) => part.text).join("\\n") ?? result.output ?? result);
""")


def parse(body, headers):
    history = texts_of("system", body.get("instructions"))
    tools = list(_names(body.get("tools", [])))
    for item in body["input"]:
        kind, role = item.get("type", "message"), item.get("role")
        tools += _names(item.get("tools", []))
        if role == "assistant" or kind.endswith("_call"):
            history.append(Text("assistant", json.dumps(item)))
        elif kind.endswith("_call_output"):
            history.append(result_of(item["output"]))
        else:
            history += texts_of("system" if role == "developer" else "user", item.get("content"))
    purpose = json.loads(headers.get("x-codex-turn-metadata", "{}"))
    side = purpose.get("request_kind") != "turn" or purpose.get("thread_source") not in ("user", "subagent")
    return Request(history, tools, headers.get("thread-id"), side, body)


def _names(tools):
    for tool in tools:
        if tool["type"] == "namespace":
            yield from (f"{tool['name']}.{name}" for name in _names(tool["tools"]))
        else:
            yield tool.get("name", tool["type"])


def call_for(request, action):
    match action:
        case Shell(command):
            action = Call("exec_command", {"cmd": command, "login": False})
        case Read(path):
            return call_for(request, Shell(shlex.join(["cat", str(path)])))
        case Write(path, text):
            return _patch(request, f"*** Add File: {path}", *_lines("+", text))
        case Edit(path, old, new):
            return _patch(request, f"*** Update File: {path}", "@@", *_lines("-", old), *_lines("+", new))
    if request.tool("exec") and not request.tool(action.name):
        program = _PROGRAM.substitute(name=json.dumps(action.name), arguments=json.dumps(action.arguments))
        return Call("exec", program)
    return action


def _lines(sign, text):
    return [sign + line for line in text.removesuffix("\n").split("\n")]


def _patch(request, *lines):
    patch = "\n".join(["*** Begin Patch", *lines, "*** End Patch", ""])
    if request.tool("exec") or request.tool("apply_patch"):
        return call_for(request, Call("apply_patch", patch))
    return call_for(request, Shell(f"apply_patch <<'PATCH'\n{patch}PATCH"))


def events(request, text, calls):
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    response = {"id": f"resp_{uuid4().hex}"}
    yield _event("response.created", response=response)
    for item in [said] * bool(text) + [_item(call) for call in calls]:
        yield _event("response.output_item.done", item=item)
    usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
    yield _event("response.completed", response={**response, "usage": usage})


def _item(call):
    namespace, _, name = call.name.rpartition(".")
    item = {"call_id": f"call_{uuid4().hex}", "name": name} | ({"namespace": namespace} if namespace else {})
    if isinstance(call.arguments, str):
        return {**item, "type": "custom_tool_call", "input": call.arguments}
    return {**item, "type": "function_call", "arguments": json.dumps(call.arguments)}


def _event(kind, **fields):
    return kind, json.dumps({"type": kind, **fields})
