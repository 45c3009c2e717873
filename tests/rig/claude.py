"""The real Claude Code, one-shot or in its TUI."""

import json
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.rig import programs
from tests.rig.harness import KEY, Harness, merge_json


class Claude(Harness):
    """Built-in tools are pre-approved in `settings`. Any other needs `allow`, or the TUI will ask."""

    name = "claude"
    config_folder = ".claude"
    ready = "for shortcuts"

    def _prepare(self):
        self.state = self.config / ".claude.json"  # Also lists the user's MCP servers.
        self.debug_log = self._scratch / "debug.log"  # The TUI's account of its hooks and servers.
        self.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CONFIG_DIR": str(self.config),
            "CLAUDE_CODE_TMPDIR": self.env["TMPDIR"],
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # By default, a headless run soon goes on without the tools of a server that is slow to start.
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "30000",
            "DISABLE_AUTOUPDATER": "1",
        }
        answers = {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
            "projects": {str(self.cwd): {"hasTrustDialogAccepted": True}},
        }
        merge_json(self.state, answers)
        self.configure(permissions={"defaultMode": "default"})
        self.allow("Bash", "Read", "Write", "Edit")

    def wait_for_servers_as_by_default(self):
        del self.env["CLAUDE_CODE_MCP_STARTUP_WAIT_MS"]

    def allow(self, *rules):
        self.configure(permissions={"allow": list(rules)})

    def add_mcp_server(self, name, command, *, env=None):
        """Add a stdio server, and pre-approve its tools."""
        program, *arguments = map(str, command)
        server = {"type": "stdio", "command": program, "args": arguments, "env": env or {}}
        merge_json(self.state, {"mcpServers": {name: server}})
        self.allow(f"mcp__{name}")

    def run(self, prompt, *arguments, resume=None, fork=None):
        """Run one prompt headless, and return the answer. `resume` and `fork` take a session's ID."""
        self.pane = None
        options = ["--output-format", "json", *self._continuing(resume, fork), *arguments]
        result = json.loads(self.command("--print", prompt, *options))
        self._last_run = result["session_id"]
        return result["result"]

    def start(self, *arguments, resume=None, fork=None):
        """Open the TUI, and wait for the user's MCP servers."""
        self.debug_log.write_text("")
        self._open("--debug-file", self.debug_log, *self._continuing(resume, fork), *arguments)
        self.until(self._status, "claude to record its session")
        # The TUI takes prompts while its MCP servers start, and those turns lack their tools.
        for name in json.loads(self.state.read_text()).get("mcpServers", {}):
            self._wait_logged(f'MCP server "{name}": Connection established')

    def sdk_command(self, *arguments):
        """The command for `sdk_user.py`, which runs the Agent SDK's own copy of Claude Code."""
        library, program = programs.path("claude-agent-sdk").parents[1], Path(__file__).with_name("sdk_user.py")
        return ["env", f"PYTHONPATH={library}", sys.executable, "-P", str(program), *arguments]

    def interrupt(self):
        super().interrupt()
        self.press("C-u")  # An unanswered prompt is taken back into the input box.

    def rewind(self, prompts):
        """Take back this many prompts, as with /rewind."""
        self.submit("/rewind")
        self.wait_for("(current)")
        for _ in range(prompts):
            before = self.screen()
            self.press("Up")
            self.until(lambda before=before: self.screen() != before, "the selection to move")
        self.press("Enter")
        self.wait_for("Restore conversation")
        self.press("Enter")
        self.until(lambda: "Restore conversation" not in self.screen(), "the rewind")
        self.press("C-u")

    @property
    def session_id(self):
        return self._status().get("sessionId") if self.pane else self._last_run

    @property
    def transcript(self):
        """None until the file exists."""
        return next(self.config.glob(f"projects/*/{self.session_id}.jsonl"), None)

    def is_idle(self):
        return self._status().get("status") == "idle"

    def _ends_turn(self, record):
        return record["type"] == "assistant" and record["message"]["stop_reason"] == "end_turn"

    def _wait_logged(self, text):
        self.until(lambda: text in self.debug_log.read_text(errors="replace"), f"{text!r} in {self.debug_log}")

    def _status(self):
        with suppress(FileNotFoundError, ValueError, IndexError, psutil.Error):
            pid = psutil.Process(self.pane.pid).children()[0].pid if self.wrapper else self.pane.pid
            return json.loads((self.config / f"sessions/{pid}.json").read_text())
        return {}


class OlderClaude(Claude):
    name = "claude-older"
