"""The real Gemini CLI, one-shot or in its TUI."""

import json
import re
import time
from contextlib import suppress

import psutil

from tests.rig.harness import KEY, NODE_CACHE, Harness, records

_POLICY = """
[[rule]]
toolName = ["run_shell_command", "write_file", "replace"]
decision = "allow"
priority = 100
allowRedirection = true
"""
_PASTE_SECONDS = 0.2  # it takes an Enter right after a paste for a part of it, and shows no sign of when that ends


class Gemini(Harness):
    """Built-in tools are pre-approved in `policy`. Any other needs a rule, or the TUI will ask."""

    name = "gemini"
    config_folder = ".gemini"
    ready = "Type your message"

    def _prepare(self):
        self.policy = self.config / "policies/rig.toml"
        self.policy.parent.mkdir(exist_ok=True)
        self.policy.write_text(_POLICY)
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": KEY}
        self.env |= {"GEMINI_CLI_TRUST_WORKSPACE": "true"} | NODE_CACHE
        self.configure(
            security={"auth": {"selectedType": "gemini-api-key"}},
            model={"name": "gemini-2.5-flash"},  # otherwise a side request chooses one for each turn
            privacy={"usageStatisticsEnabled": False},
            general={"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            tools={"useRipgrep": False},
            ui={"hideTips": True, "footer": {"items": ["workspace", "session-id"]}},
        )

    def run(self, prompt, *arguments, resume=None, fork=None):
        """Run one prompt headless, and return the answer. `resume` and `fork` take a session's ID."""
        self.pane = None
        continuing = self._continuing(resume, fork)
        result = json.loads(self.command("--prompt", prompt, "--output-format", "json", *continuing, *arguments))
        self._last_run = result["session_id"]
        return result["response"]

    def start(self, *arguments, resume=None, fork=None):
        self._open(*self._continuing(resume, fork), *arguments)
        self.until(lambda: self.session_id, "gemini to record its session")
        if resume or fork:  # it takes prompts before it has loaded the conversation, and then loses them
            self.wait_for("✦")

    @property
    def session_id(self):
        """The footer has the start of the ID, and the session's file has all of it."""
        if not self.pane:
            return self._last_run
        if shown := re.search(r"\s([0-9a-f]{8})$", self.screen()):
            with suppress(OSError, IndexError, AttributeError):  # it is not written yet
                self._last_run = records(self._file_of(shown[1]))[0]["sessionId"]
        return self._last_run  # a dialog hides the footer

    @property
    def pid(self):
        """It starts itself again with more memory, and that process does the work."""
        process = psutil.Process(self.pane.pid)
        for _ in range(2 if self.wrapper else 1):
            [process] = process.children()
        return process.pid

    @property
    def transcript(self):
        return self._file_of(self.session_id or "none")

    def submit(self, text):
        self.type(text)
        time.sleep(_PASTE_SECONDS)
        self.press("Enter")

    def input_box(self):
        return "".join(re.split(r"(?m)^ ?[─▄▀]{8}.*$", self.screen())[-2:-1]).strip()

    def is_idle(self):
        return "esc to cancel" not in self.screen()

    def _ends_turn(self, record):
        return record.get("type") == "gemini" and bool(record.get("model") and record["content"])

    def _file_of(self, session):
        """A resume leaves a second file for the session, with no conversation in it."""
        files = self.config.glob(f"tmp/*/chats/session-*-{session[:8]}.jsonl")
        return max(files, key=lambda file: file.stat().st_size, default=None)

    def _continuing(self, resume, fork):
        return ["--session-file", self._file_of(fork)] if fork else super()._continuing(resume, None)
