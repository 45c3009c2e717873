"""Runs the installed hook commands as real processes, on events that were recorded from the real harnesses."""

import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

from roger_contract import ids
from roger_wilco.hooks import declaration, settings
from tests.rig.processes import Family, started_with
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

    def __init__(self, name, folder, config, *arguments, mode="cli", env=None):
        """`mode` is the harness's own word for how it was started. The arguments mean nothing."""
        self.name, self.folder, self.mode = name, folder, mode
        self.variables, self.wrapper, self.bell, self._heard = {}, "", None, ""
        self.settings = settings.hooks(declared := declaration.of(name), [ROGER], config and str(config))
        if not declared.groups_hooks:
            self.settings = {event: [h | {"hooks": [h]} for h in hooks] for event, hooks in self.settings.items()}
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
        self.session, self.last_answer = session or ids.mint(), None
        self.address, self.transcript = f"fleet:{self.session}", self.folder / f"{self.session}.jsonl"
        if self.name == "codex" and not self.transcript.exists():
            self._append({"type": "session_meta", "payload": {"id": self.session, "source": self.mode}})

    def event(self, name):
        place = {"session_id": self.session, "transcript_path": str(self.transcript), "cwd": str(self.folder)}
        return self._events.get(name, {"hook_event_name": name}) | place

    def fire(self, name, **changes):
        """Run an event's hook, and return the answer."""
        event = self.event(name) | changes
        if name == "Stop" and self.name == "claude":
            self.answer()
        subject, answer = event.get("tool_name") or event.get("notification_type") or "", {}
        groups = [group for group in self.settings[name] if re.search(group.get("matcher", ""), subject)]
        for group in groups:
            result = self.run(self.wrapper + group["hooks"][0]["command"], json.dumps(event)).result()
            assert (result["status"], result["errors"]) == (0, "")
            answer = json.loads(result["output"] or "{}")
        answer |= answer.pop("hookSpecificOutput", {})
        self.bell = Path(answer.pop("watchPaths")[0]) if "watchPaths" in answer else self.bell
        answer.pop("hookEventName", None)
        return answer

    def has_rung(self):
        return self.bell.read_text() not in ("", self._heard)

    def wake(self):
        """Hear Claude Code's bell, and return the text that its hook wakes the session with, which is then saved."""

        def hear():
            if not self.has_rung():
                return None
            self._heard, event = self.bell.read_text(), self.event("FileChanged") | {"file_path": str(self.bell)}
            result = self.run(self.settings["FileChanged"][-1]["hooks"][0]["command"], json.dumps(event)).result()
            return result["errors"] if result["status"] == 2 else None

        self.save(text := until(hear, "a wake"))
        return text

    def background(self):
        """The processes that its hooks have left behind."""
        return [p for p in started_with(REPLAY=str(self.process.pid)) if p.info["ppid"] != self.process.pid]

    def run(self, command, event):
        path = self.folder / f"hook-{next(_numbers)}"
        variables = {"REPLAY": str(self.process.pid)}
        if self.name == "claude":
            own = {"CLAUDE_CODE_SESSION_ID": self.session, "CLAUDE_CODE_ENTRYPOINT": self.mode}
            variables |= own | {"CLAUDE_PID": str(self.process.pid)}
        job = {"command": command, "event": event, "variables": variables | self.variables, "result": str(path)}
        print(json.dumps(job), file=self.process.stdin)
        return Run(path)

    def begin(self, **start):
        """A session's start and its first prompt. Returns the context that the prompt got."""
        self.fire("SessionStart", **start)
        return self.prompt()

    def prompt(self):
        """A prompt, whose record has the last answer as its parent. Returns the context that it got."""
        name = next(hook.event for hook in declaration.of(self.name).hooks if hook.meaning == "prompt")
        text = self.fire(name, prompt_id=(prompt := ids.mint())).get("additionalContext", "")
        self.save(text, parentUuid=self.last_answer, promptId=prompt)
        return text

    def answer(self):
        self.last_answer = ids.mint()
        self._append({"type": "assistant", "uuid": self.last_answer})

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

    def save(self, text, **fields):
        if self.name == "claude":
            self._append({**fields, "type": "user", "sessionId": self.session, "message": {"content": text}})
        else:
            self._append({"type": "response_item", "payload": {"type": "message", "role": "user", "content": text}})

    def _append(self, record):
        with self.transcript.open("a") as file:
            file.write(json.dumps(record, separators=(",", ":")) + "\n")
