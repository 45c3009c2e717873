"""For each property, the pieces that its inputs are made of, and for each transcript format a record that counts."""

import json

from roger_contract import envelope
from roger_contract.operations import OPERATIONS
from tests.hostile import properties as p
from tests.hostile.properties import ENVELOPE, ID, SESSION

HEADERS = {"pi": {"type": "session", "id": SESSION}, "codex": {"type": "session_meta", "payload": {"id": SESSION}}}
HEADERS["gemini"] = {"sessionId": SESSION}
HEADERS["copilot"] = {"type": "session.start", "data": {"sessionId": SESSION}}
ANSWERS = {"gemini": [{"type": "gemini", "model": "m"}]}  # without which a file's texts do not count


def records(text):
    committed = {"kind": "tool_result_batch_committed", "results": [{"text": json.dumps({"output": text})}]}
    result = {"type": "tool_result", "content": [{"type": "text", "text": text}]}
    return {
        "plain": {"session": SESSION, "role": "user", "text": text},
        "pi": {"type": "message", "message": {"role": "toolResult", "content": [{"type": "text", "text": text}]}},
        "claude": {"sessionId": SESSION, "type": "user", "message": {"content": [result]}},
        "codex": {"type": "response_item", "payload": {"type": "function_call_output", "output": text}},
        "qwen": {"sessionId": SESSION, "type": "user", "message": {"parts": [{"text": text}]}},
        "gemini": {"type": "user", "content": [{"text": text}]},
        "copilot": {"type": "user.message", "data": {"transformedContent": text}},
        "muse": {
            "stream": {"id": SESSION},
            "payload_type": "runtime.session",
            "payload": {"kind": "run", "event": committed},
        },
    }


def file_of(name, *lines):
    return "".join(
        line + "\n" for line in [json.dumps(HEADERS.get(name, {})), *lines, *map(json.dumps, ANSWERS.get(name, []))]
    )


PART = envelope.part(ID, ENVELOPE.encode(), (5, 60), 999)[0]
FILES = [file_of(name, json.dumps(record)) for name, record in records(f"{ENVELOPE}\n{PART}").items()]
_PARAMS = {
    "hello": {"session": "s", "pid": 1, "alias": "A", "transcript": {"format": "plain", "path": "/t"}},
    "send": {"to": "@b@app", "body": "é", "data": {"a": [1.5, None]}, "claims": "k", "expiresIn": 5, "id": ID},
    "claim": {"keys": ["path:a/**"], "ttl": 1, "note": "n"},
    "tool": {"name": "roger_send", "arguments": {"to": "b", "data": [None]}},
    "identity": {"alias": "@É", "workspace": "W"},
    "react": {"id": "beef", "emoji": "👍"},
}
FRAMES = [json.dumps({"id": 1, "method": name, "params": _PARAMS.get(name)}, ensure_ascii=False) for name in OPERATIONS]

PIECES = {
    p.lines: ["\n", " ", "\r", "x", "y" * 11, "\udcff"],
    p.frame: ['{"method":"send","params":{"to":"a","body":"', '","data":', *'[]{}",:1', "\\u0000", "\\ud800", "1e999"],
    p.transcript: [*FILES, "\n", "x" * 350, "\ufeff", "\udcff", "[", '{"offset":', " "],
    p.sightings: [ENVELOPE, PART, ENVELOPE[:51], PART[:55], "\n", " ", "\r", "\u2028", "[", '"', "\\"],
    p.address: [*"@#:*.-_aZ9 \n", "É", "\u0301", "\u0316", "İ", "\u03a3", "\u212a", "w" * 20],
    p.references: ["[[", "]]", "[", "]", ":", "25", "6", " ", "\t", "\n", "a", "ß", "\u0345", "\u0301", "x" * 99],
    p.glob: ["*", "**", "?", "/", "\n", "a", "b.c", ".", "..", "{", ",", "}"],
    p.mentions: ["@", "@a", "`", "```", "~", "\n", "    ", " ", ".", "/", "://", "-", "b", "("],
}
SEEDS = PIECES | {p.frame: FRAMES, p.glob: ["src/**/*.py\nsrc/a/b?.py", "v1.2/\n**/x"]}
