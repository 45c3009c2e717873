"""What the suite needs of a harness. Each has a file that defines `DRIVER`: here, or named by `--driver=FILE`."""

import importlib
import itertools
import json
import subprocess
from pathlib import Path
from typing import ClassVar

import psutil

from tests.rig import programs
from tests.rig.model import Model
from tests.rig.replies import Call, Shell, on
from tests.support.fleet import ROGER

_numbers = itertools.count()
_SUMMARIES = ("compaction", "compact_boundary", "compacted", "chat_compression", "session.compaction_complete")
_NOT_DRIVERS = ("conftest", "driver", "launches", "peer", "test")


def built_in():
    """The `DRIVER` of each harness's file in this folder."""
    names = sorted(p.stem for p in Path(__file__).parent.glob("*.py") if p.stem.partition("_")[0] not in _NOT_DRIVERS)
    return [importlib.import_module(f"{__package__}.{name}").DRIVER for name in names]


def real():
    """Those that drive a real program."""
    return [kind for kind in built_in() if kind.name in programs.PROGRAMS]


class Driver:
    """A harness from the rig, with a model of its own, on one host of the fleet.

    A test that is marked `needs(...)` runs only for the drivers that have those `abilities`:

    turns      there is a model, so the adapter wakes, guards edits, and sees clears, forks and one-shot runs
    subagents  the model can start one: the driver has `spawn`
    approvals  the harness can stop to ask its user: the driver has `approval_question`, or its own `ask_approval`
    """

    name: str  # As `roger install` and the board know it
    rig: type
    abilities = frozenset({"turns"})
    marks = ()
    evidence = "transcript"
    clear_command, compact_command = "/clear", "/compact"
    approval_question: str  # On the screen when it asks whether to run a shell command
    refuses_nulls = False  # It checks a tool's arguments against their schema, and has the model try again
    escapes_context = False  # A hook's context reaches the model with `&gt;` for each `>`
    launches: ClassVar = {}  # The ways to start it, by name, for the harmlessness matrix: see `launches`

    def __init__(self, folder, host, *, cwd=None, env=None):
        self.host, self.model = host, Model()
        self.harness = self.rig(folder, self.model, cwd=cwd, env={"ROGER_WILCO_CONFIG": host.config} | (env or {}))
        self.cwd = self.harness.cwd

    def close(self):
        self.harness.close()
        self.model.close()

    def install(self):
        command = [ROGER, "install", self.name, "--approve"]
        done = subprocess.run(command, env=self.harness.env, cwd=self.cwd, input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def allow_only_what_was_installed(self):
        """Take back what the rig has approved in advance, so that the harness asks as it would by default."""

    def start(self, **continuing):
        """Open a session, perhaps with `resume` or `fork`, and do what it takes for the adapter to hear of it."""
        self.harness.start(**continuing)
        self.await_tools()

    def tools_marker(self):
        """If it takes input while its MCP servers start, a glob for the file that shows that ours has."""

    def await_tools(self):
        if marker := self.tools_marker():
            self.until(lambda: any(self.host.state_dir.glob(f"hooks/{marker}")), "our server to list its tools")

    def ask_approval(self):
        """Start a session that stops at a question, and return a function that answers it."""
        self.allow_only_what_was_installed()
        return self._stop_at(Shell("touch approved"), self.approval_question)

    def quit(self):
        self.harness.quit()

    def kill(self):
        """End the harness's own process and no other, so that its children are orphaned."""
        self.process().kill()

    def process(self):
        """The process that the daemon takes for the harness."""
        return psutil.Process(self.host.parts.roster.sessions[self.session_id].profile.process.pid)

    def clear(self):
        former = self.session_id
        self.harness.submit(self.clear_command)
        self.until(lambda: self.harness.session_id not in (former, None), "a new session")

    def compact(self):
        self.harness.submit(self.compact_command)
        self.until(lambda: any(r.get("subtype", r["type"]) in _SUMMARIES for r in self.harness.records()), "a summary")
        self.harness.wait_idle()

    def run_once(self, prompt):
        """Run one prompt headless, and return that session's ID."""
        self.harness.run(prompt)
        return self.session_id

    @property
    def session_id(self):
        return self.harness.session_id

    @property
    def address(self):
        return f"fleet:{self.session_id}"

    def until(self, condition, what):
        return self.harness.until(condition, what)

    def begin(self, *replies):
        """Start a turn in which the model gives these replies, and return once it has been asked."""
        cue = self._cue(replies)
        self.harness.submit(cue)
        return self.model.wait(cue)

    def turn(self, *replies):
        """The same, to the end of the turn. Returns its last request."""
        return self.harness.prompt(self._cue(replies))

    def call(self, tool, **arguments):
        """The text that the model gets from a tool."""
        if self.refuses_nulls:
            arguments = {name: value for name, value in arguments.items() if value is not None}
        since = len(self.model.requests)
        self.turn(Call(tool, arguments))
        return self.model.wait(lambda request: request.results, since=since).results[0]

    def json(self, tool, **arguments):
        text = self.call(tool, **arguments)
        return json.JSONDecoder().raw_decode(text, text.index('{"'))[0]  # a harness may put words around it

    def collect(self):
        """Do what the agent must do to get its mail. With an adapter that wakes it, that is nothing."""

    def seen(self):
        """All the text that the model has in its context now."""
        return "\n".join(self.model.requests[-1].texts) if self.model.requests else ""

    def bodies(self):
        """The bodies in `seen`, in order, with repeats. One that came in parts counts when it is whole."""
        bodies, parts = [], {}
        for line in self.seen().split("\n"):
            if not line.startswith('{"id":"') or not ('"sentAt"' in line or '"offset"' in line):
                continue
            fields = json.loads(line)
            if "offset" in fields:
                parts[fields["id"]] = whole = parts.get(fields["id"], b"") + fields["text"].encode()
                if len(whole) < fields["total"]:
                    continue
                fields = json.loads(parts.pop(fields["id"]))
            bodies.append(fields["body"].replace("&gt;", ">") if self.escapes_context else fields["body"])
        return bodies

    def _stop_at(self, reply, question):
        self.start()
        self.begin(reply)
        self.harness.wait_for(question)
        return lambda: self.harness.press("Enter")

    def _delegate(self, parent, child, is_child, *, parent_waits=False):
        """Run the scripts of a parent and its subagent, until each has come to its held reply or waits."""
        since = len(self.model.requests)
        self.model.script = lambda request: (child if is_child(request) else parent)(request)
        self.harness.submit("delegate this")
        self.model.wait(is_child, since=since)
        if not parent_waits:
            self.model.wait(lambda request: not is_child(request) and request.results, since=since)
        return lambda: list(filter(is_child, self.model.requests[since:]))

    def _cue(self, replies):
        cue = f"go on ({next(_numbers)})"
        self.model.script = on(cue, *replies)
        return cue
