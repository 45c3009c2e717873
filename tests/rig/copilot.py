"""The real GitHub Copilot CLI, one-shot or in its TUI."""

import json
import re
from contextlib import suppress

import psutil

from tests.rig import programs
from tests.rig.harness import KEY, Harness
from tests.rig.replies import Call, Edit, Read, Shell, Write


class Copilot(Harness):
    """Built-in tools are pre-approved by `allowed`. For any other, the TUI will ask."""

    name = "copilot"
    config_folder = ".copilot"
    ready = "/ commands"

    def _prepare(self):
        self.allowed = ["--allow-tool=shell", "--allow-tool=write"]
        self.model.call_for = _call_for
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "mock",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_CACHE_HOME": str(programs.TOOLS / "cache/copilot"),  # where it unpacks itself
        }
        (self.config / "config.json").write_text(json.dumps({"trustedFolders": [str(self.cwd)]}))

    def run(self, prompt, *arguments, resume=None):
        """Run one prompt headless, and return the answer. `resume` takes a session's ID."""
        self.pane = None
        output = self.command("-p", prompt, "--output-format=json", *self.allowed, *_resuming(resume), *arguments)
        events = [json.loads(line) for line in output.split("\n") if line]
        self._last_run = events[-1]["sessionId"]
        return [event["data"]["content"] for event in events if event["type"] == "assistant.message"][-1]

    def start(self, *arguments, resume=None, fork=None):
        self._last_run = resume or fork
        self._open(*self.allowed, *_resuming(resume or fork), *arguments)
        self.until(lambda: self.session_id, "copilot to record its session")
        if fork:
            self.open_another("/fork")

    def open_another(self, command):
        """Give a command that leaves the terminal on another session."""
        former = self.session_id
        self.submit(command)
        self.until(lambda: self.session_id not in (former, None) and self.is_idle(), "another session")

    def interrupt(self):
        """Ctrl-C, since its Esc counts only if it comes twice, neither too fast nor too slowly."""
        self.press("C-c")
        self.wait_idle()

    def rewind(self):
        """Take back the last prompt."""
        self.submit("/rewind")
        for screen in ("Rewind to a previous point", "Conversation only"):
            self.wait_for(screen)
            self.press("Enter")
        self.wait_for("Rewound the conversation")
        self.press("C-u")
        self.wait_for(self.ready)

    @property
    def session_id(self):
        """In a terminal, the one that it has opened last."""
        if not self.pane:
            return self._last_run
        pids = [self.pane.pid, *(child.pid for child in _children(self.pane.pid))]
        locks = [lock for pid in pids for lock in self.config.glob(f"session-state/*/inuse.{pid}.lock")]
        with suppress(FileNotFoundError, ValueError):
            return max(locks, key=lambda lock: lock.stat().st_mtime).parent.name
        return self._last_run

    @property
    def transcript(self):
        return self.config / f"session-state/{self.session_id}/events.jsonl"

    def is_idle(self):
        return not re.search("Working|Loading|Compacting|esc esc", self.screen().rpartition("──")[2])

    def _ends_turn(self, record):
        return record["type"] == "assistant.message" and not (record["data"]["toolRequests"] or "agentId" in record)


def _resuming(session):
    return [f"--resume={session}"] if session else []


def _children(pid):
    with suppress(psutil.Error):
        return psutil.Process(pid).children()
    return []


def _call_for(request, action):
    match action:
        case Shell(command):
            return Call("bash", {"command": command, "description": "A command"})
        case Read(path):
            return Call("view", {"path": str(path)})
        case Write(path, text):
            return Call("create", {"path": str(path), "file_text": text})
        case Edit(path, old, new):
            return Call("edit", {"path": str(path), "old_str": old, "new_str": new})
