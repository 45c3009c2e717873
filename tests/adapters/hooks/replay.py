"""Runs the installed hook commands as real processes, on events that were recorded from the real harnesses."""

import importlib
import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

from roger_contract import ids
from tests.rig.processes import Family
from tests.rig.waiting import until
from tests.support.fleet import ROGER

_HERE = Path(__file__).parent
_numbers = itertools.count()


class Run:
    def __init__(self, path):
        self._path = path

    def is_over(self):
        return self._path.exists()

    def result(self):
        until(self.is_over, "the hook to exit")
        return json.loads(self._path.read_text())


class Replay:
    evidence = "transcript"
    until = staticmethod(until)

    def __init__(self, name, folder, config, *arguments, env=None):
        self.name, self.folder, self.waiters = name, folder, []
        self.settings = importlib.import_module(f"roger_wilco.{name}.settings").hooks([ROGER], config and str(config))
        recorded = map(json.loads, (_HERE.parent / name / "events.jsonl").read_text().splitlines())
        self._events = {event["hook_event_name"]: event for event in recorded}
        command = [sys.executable, "-S", _HERE / "parent.py", *arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, text=True, bufsize=1, env=env, cwd=folder)
        self.family = Family()
        self.family.adopt(self.process.pid)
        self.open()

    def close(self):
        self.family.kill()
        with self.process:
            pass

    def open(self, session=None):
        self.session = session or ids.mint()
        self.address, self.transcript = f"fleet:{self.session}", self.folder / f"{self.session}.jsonl"
        if self.name == "codex" and not self.transcript.exists():
            self._append({"type": "session_meta", "payload": {"id": self.session}})

    def event(self, name):
        place = {"session_id": self.session, "transcript_path": str(self.transcript), "cwd": str(self.folder)}
        return self._events.get(name, {"hook_event_name": name}) | place

    def fire(self, name, **changes):
        """Run an event's hooks, and return the answer. Those that run in the background are added to `waiters`."""
        event = self.event(name) | changes
        subject, answer = event.get("tool_name") or event.get("notification_type") or "", {}
        groups = [group for group in self.settings[name] if re.search(group.get("matcher", ""), subject)]
        runs = [(hook, self.run(hook["command"], json.dumps(event))) for group in groups for hook in group["hooks"]]
        for hook, run in runs:
            if hook.get("asyncRewake"):
                self.waiters.append(run)
            else:
                result = run.result()
                assert (result["status"], result["errors"]) == (0, "")
                answer = json.loads(result["output"] or "{}")
        return answer.get("hookSpecificOutput", answer)

    def run(self, command, event):
        path = self.folder / f"hook-{next(_numbers)}"
        print(json.dumps({"command": command, "event": event, "result": str(path)}), file=self.process.stdin)
        return Run(path)

    def begin(self, **start):
        """A session's start and its first prompt. Returns the context that the prompt got."""
        self.fire("SessionStart", **start)
        return self.context("UserPromptSubmit")

    def context(self, name, **changes):
        """The text that an event's hook gives the model, which is then saved as the harness would."""
        text = self.fire(name, **changes).get("additionalContext", "")
        self.save(text)
        return text

    def boundary(self, **changes):
        return self.context("PostToolBatch" if self.name == "claude" else "PostToolUse", **changes)

    def edit(self, path, **changes):
        """Why the edit was stopped, or None."""
        patch = f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n"
        arguments = {"file_path": str(self.folder / path)} if self.name == "claude" else {"command": patch}
        answer = self.fire("PreToolUse", **{"tool_input": arguments} | changes)
        assert answer.get("permissionDecision") == ("deny" if answer else None)
        return answer.get("permissionDecisionReason")

    def ask_user(self, **changes):
        self.fire("Notification" if self.name == "claude" else "PermissionRequest", **changes)

    def save(self, text):
        if self.name == "claude":
            self._append({"type": "user", "sessionId": self.session, "message": {"content": text}})
        else:
            self._append({"type": "response_item", "payload": {"type": "message", "role": "user", "content": text}})

    def _append(self, record):
        with self.transcript.open("a") as file:
            file.write(json.dumps(record) + "\n")
