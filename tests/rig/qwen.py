"""The real Qwen Code, one-shot or in its TUI."""

import json
from contextlib import suppress

import psutil

from tests.rig.apis.chat import COUNTING_MODEL
from tests.rig.harness import KEY, NODE_CACHE, Harness
from tests.rig.replies import Call, Edit, Read, Shell, Write

_BUILT_IN = ("run_shell_command", "read_file", "write_file", "edit", "agent")


class Qwen(Harness):
    """Built-in tools are pre-approved in `settings`. Any other needs a rule, or the TUI will ask."""

    name = "qwen"
    config_folder = ".qwen"
    ready = "Type your message"

    def _prepare(self):
        self.model.call_for = _call_for
        self.env |= {"OPENAI_BASE_URL": f"{self.model.url}/v1", "OPENAI_API_KEY": KEY}
        self.env |= {"OPENAI_MODEL": COUNTING_MODEL} | NODE_CACHE
        self.configure(
            security={"auth": {"selectedType": "openai"}},
            privacy={"usageStatisticsEnabled": False},
            telemetry={"enabled": False},
            general={"enableAutoUpdate": False},
            tools={"approvalMode": "default", "useBuiltinRipgrep": False, "useRipgrep": False},
            permissions={"allow": list(_BUILT_IN)},
            # Each of these makes requests of its own, which look like turns.
            ui={"enableFollowupSuggestions": False, "hideTips": True},
            memory={"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
        )

    def run(self, prompt, *arguments, resume=None, fork=None):
        """Run one prompt headless, and return the answer. `resume` and `fork` take a session's ID."""
        self.pane = None
        options = ["--output-format", "json", *self._continuing(resume, fork), *arguments]
        result = json.loads(self.command("--prompt", prompt, *options))[-1]
        self._last_run = result["session_id"]
        return result["result"]

    def start(self, *arguments, resume=None, fork=None):
        self._open(*self._continuing(resume, fork), *arguments)
        self.until(self._registration, "qwen to record its session")

    def rewind(self):
        """Take back the last prompt, as with Esc Esc."""
        self.press("Escape")
        self.wait_for("Esc again")
        self.press("Escape")
        self.wait_for("Rewind Conversation")
        self.press("Enter")
        self.until(lambda: "Restore conversation" in self.screen() or "(Y/N)" in self.screen(), "the question")
        self.press("Enter")
        self.until(lambda: any(record.get("subtype") == "rewind" for record in self.records()), "the rewind")
        self.until(lambda: self.ready not in self.input_box(), "the prompt to come back")
        self.press("C-u")
        self.wait_for(self.ready)

    @property
    def session_id(self):
        return self._registration().get("sessionId") if self.pane else self._last_run

    @property
    def pid(self):
        return self._registration()["pid"]

    @property
    def transcript(self):
        """None until the file exists."""
        return next(self.config.glob(f"projects/*/chats/{self.session_id}.jsonl"), None)

    def is_idle(self):
        return "esc to cancel" not in self.screen()

    def _ends_turn(self, record):
        return record["type"] == "assistant" and not any("functionCall" in part for part in record["message"]["parts"])

    def _registration(self):
        """What its innermost process, of three, has told other sessions about itself."""
        with suppress(psutil.Error):
            for process in psutil.Process(self.pane.pid).children(recursive=True):
                with suppress(FileNotFoundError, ValueError):
                    return json.loads((self.config / f"sessions/{process.pid}.json").read_text())
        return {}


def _call_for(request, action):
    match action:
        case Shell(command):
            return Call("run_shell_command", {"command": command, "is_background": False})
        case Read(path):
            return Call("read_file", {"file_path": str(path)})
        case Write(path, text):
            return Call("write_file", {"file_path": str(path), "content": text})
        case Edit(path, old, new):
            return Call("edit", {"file_path": str(path), "old_string": old, "new_string": new})
