"""Codex's trust in hooks, read and given through its app server, as /hooks does."""

import json
import subprocess
from contextlib import contextmanager


def trust(codex, is_chosen=lambda hook: True):
    with _app_server(codex) as call:
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in _hooks(call) if is_chosen(hook)}
        call("config/batchWrite", edits=[{"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}])


def hooks(codex):
    with _app_server(codex) as call:
        return _hooks(call)


def _hooks(call):
    [listing] = call("hooks/list")["data"]
    assert not (listing["errors"] or listing["warnings"]), listing
    return listing["hooks"]


@contextmanager
def _app_server(codex):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([codex.program, "app-server"], env=codex.env, cwd=codex.cwd, **pipes) as server:

        def call(method, **params):
            server.stdin.write(json.dumps({"id": method, "method": method, "params": params}).encode() + b"\n")
            server.stdin.flush()
            reply = next(record for record in map(json.loads, server.stdout) if record.get("id") == method)
            assert "result" in reply, reply
            return reply["result"]

        call("initialize", clientInfo={"name": "rig", "version": "1"})
        yield call
