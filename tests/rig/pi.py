"""The real Pi, in RPC mode or in its TUI."""

import itertools
import json
import os
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path

from tests.rig.harness import KEY, Harness, merge_json

# The TUI shows neither its session nor, reliably, whether it is at work.
_PROBE = """
import { renameSync, writeFileSync } from "node:fs";

export default function (pi) {
  for (const event of ["session_start", "agent_start", "agent_settled"]) {
    pi.on(event, (_, { sessionManager }) => {
      const session = { id: sessionManager.getSessionId(), file: sessionManager.getSessionFile() };
      writeFileSync(STATE + ".new", JSON.stringify({ ...session, idle: event !== "agent_start" }));
      renameSync(STATE + ".new", STATE);
    });
  }
}
"""


class Pi(Harness):
    """What the two modes share. Use `PiRpc` or `PiTui`."""

    name = "pi"
    config_folder = ".pi/agent"

    def __init__(self, *arguments, oldest=False, **options):
        if oldest:
            self.name = "pi-oldest"
        super().__init__(*arguments, **options)

    def _prepare(self):
        self.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        # Pi compiles itself and its extensions into its temporary folder. Doing that for each test doubles its start.
        for name in ("jiti", "node-compile-cache"):
            (self._scratch / name).symlink_to(_shared_cache(self.name, name).name)
        provider = {
            "baseUrl": f"{self.model.url}/v1",
            "api": "openai-completions",
            "apiKey": KEY,
            "models": [{"id": "mock"}],
        }
        merge_json(self.config / "models.json", {"providers": {"mock": provider}})
        # By default, a session as short as a test's has nothing old enough to compact.
        self.configure(defaultProvider="mock", defaultModel="mock", compaction={"keepRecentTokens": 1})

    def add_extension(self, name, source):
        path = self.config / f"extensions/{name}.ts"
        path.parent.mkdir(exist_ok=True)
        path.write_text(source)

    def _continuing(self, resume, fork):
        if fork:
            return ["--fork", fork]
        return ["--session", resume] if resume else []


class PiRpc(Pi):
    """`events` holds all that Pi has written: events, responses and its extensions' UI requests."""

    def start(self, *arguments, resume=None, fork=None):
        """`resume` and `fork` take a session's ID."""
        options = ["--mode", "rpc", *self._continuing(resume, fork), *arguments]
        self.process = self._spawn(options, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.events = []
        self._ids = itertools.count()
        output = os.dup(self.process.stdout.fileno())  # Its own, so that `kill` cannot close it mid-read.
        threading.Thread(target=_collect, args=(output, self.events), daemon=True).start()
        self.call("get_state")

    def send(self, kind, **fields):
        """Write one record, and wait for nothing."""
        self.process.stdin.write(json.dumps({"type": kind, **fields}).encode() + b"\n")
        self.process.stdin.flush()

    def call(self, kind, **fields):
        """Run a command of Pi's RPC protocol, and return its data."""
        call_id, since = f"call-{next(self._ids)}", len(self.events)
        self.send(kind, id=call_id, **fields)
        response = self.wait_event("response", since=since, id=call_id)
        assert response["success"], f"Pi refused {kind}: {response['error']}"
        return response.get("data")

    def wait_event(self, kind, *, since=0, **fields):
        """The first of `events[since:]` of this type and with these fields."""
        wanted = {"type": kind, **fields}

        def find():
            is_over = self.process.poll() is not None
            found = next((event for event in self.events[since:] if wanted.items() <= event.items()), None)
            assert found or not is_over, f"Pi exited before {wanted}.\n{self.model.report()}"
            return found

        return self.until(find, f"Pi to write {wanted}")

    def submit(self, text, **fields):
        """Enter a prompt or an extension's command. A busy Pi needs `streamingBehavior`."""
        return self.call("prompt", message=text, **fields)

    def prompt(self, text):
        since = len(self.events)
        self.submit(text)
        self.wait_event("agent_settled", since=since)
        return self.model.requests[-1]

    def interrupt(self):
        self.call("abort")

    def quit(self):
        self.process.stdin.close()
        self.until(lambda: self.process.poll() is not None, "pi to exit")

    def is_idle(self):
        state = self.call("get_state")
        return not (state["isStreaming"] or state["isCompacting"])

    @property
    def session_id(self):
        return self.call("get_state")["sessionId"]

    @property
    def transcript(self):
        return _existing(self.call("get_state").get("sessionFile"))


class PiTui(Pi):
    ready = "mock"

    def start(self, *arguments, resume=None, fork=None):
        """`resume` and `fork` take a session's ID."""
        self._state = self._scratch / "state.json"
        self._state.unlink(missing_ok=True)
        probe = self._scratch / "probe.ts"
        probe.write_text(_PROBE.replace("STATE", json.dumps(str(self._state))))
        self._open("--extension", probe, *self._continuing(resume, fork), *arguments)
        self.until(self._state.exists, "pi to start its session")

    def is_idle(self):
        return self._read("idle")

    @property
    def session_id(self):
        return self._read("id")

    @property
    def transcript(self):
        """None until the file exists."""
        return _existing(self._read("file"))

    def _ends_turn(self, record):
        return record["type"] == "message" and record["message"].get("stopReason") == "stop"

    def _read(self, key):
        return json.loads(self._state.read_text()).get(key)


@cache
def _shared_cache(program, name):
    """Lasts as long as this process."""
    return tempfile.TemporaryDirectory(prefix=f"rig-{program}-{name}-")


def _existing(name):
    return Path(name) if name and Path(name).exists() else None


def _collect(descriptor, events):
    with open(descriptor, "rb") as stream:
        for line in stream:
            if line.endswith(b"\n"):  # A kill can cut the last one short.
                events.append(json.loads(line))
