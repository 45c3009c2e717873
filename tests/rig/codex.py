"""The real Codex, one-shot or in its TUI."""

import json
import re

import tomlkit

from tests.rig.harness import KEY, Harness, merged

_UNUSED = ["apps", "plugins", "daemon_auto_start", "daemon_updates", "enable_request_compression"]
_STATUS_LINE = re.compile(r"([0-9a-f-]{36}) · (\w+)")


class Codex(Harness):
    """Codex assumes its default model, which calls tools from a program ("code mode").

    After `configure(model="mock")` it offers them as plain functions, as for any model that it
    does not know. Scripts work in both modes, but only in the second does a request list MCP tools.
    """

    name = "codex"
    config_folder = ".codex"
    settings_file, hooks_file = "config.toml", "hooks.json"
    ready = "for shortcuts"

    def _prepare(self):
        self.trust_hooks = True  # Stands in for the user's approval with /hooks.
        self.env |= {"CODEX_HOME": str(self.config), "MOCK_API_KEY": KEY}
        provider = {
            "name": "mock",
            "base_url": f"{self.model.url}/v1",
            "wire_api": "responses",
            "env_key": "MOCK_API_KEY",
        }
        self.configure(
            model_provider="mock",
            approval_policy="never",
            sandbox_mode="workspace-write",
            check_for_update_on_startup=False,
            # By default, a turn starts without the tools of a server that takes a second to start.
            mcp_optional_startup_grace_ms=30_000,
            analytics={"enabled": False},
            features=dict.fromkeys(_UNUSED, False),
            tui={"status_line": ["thread-id", "run-state"], "animations": False},
            model_providers={"mock": provider},
            projects={str(self.cwd): {"trust_level": "trusted"}},
        )
        (self.config / "review.config.toml").touch()  # A profile with the name of a command

    def configure(self, **changes):
        """Merge into `config.toml`."""
        old = tomlkit.parse(self.settings.read_text()).unwrap() if self.settings.exists() else {}
        self.settings.write_text(tomlkit.dumps(merged(old, changes)))

    def wait_for_servers_as_by_default(self):
        self.settings.write_text(re.sub(r"mcp_optional_startup_grace_ms.*", "", self.settings.read_text()))

    def add_mcp_server(self, name, command, *, env=None):
        """Add a stdio server, and pre-approve its tools."""
        program, *arguments = map(str, command)
        server = {"command": program, "args": arguments, "env": env or {}}
        self.configure(mcp_servers={name: server | {"default_tools_approval_mode": "approve"}})

    def run(self, prompt, *arguments, resume=None, fork=None):
        """Run one prompt headless, and return the answer. `resume` and `fork` take a session's ID."""
        self.pane = None
        options = ["--json", "--skip-git-repo-check", *self._trust(), *arguments]
        output = self.command("exec", *options, *self._continuing(resume, fork), prompt)
        events = [json.loads(line) for line in output.split("\n") if line]
        self._last_run = events[0]["thread_id"]
        items = [event["item"] for event in events if event["type"] == "item.completed"]
        return [item["text"] for item in items if item["type"] == "agent_message"][-1]

    def start(self, *arguments, resume=None, fork=None):
        """Open the TUI."""
        self._open(*self._continuing(resume, fork), *self._trust(), *arguments)
        self.wait_idle()

    def rewind(self):
        """Take back the last prompt, as with Esc Esc Enter."""
        before = self.transcript
        self.press("Escape")
        self.wait_for("esc again")
        self.press("Escape")
        self.until(lambda: "esc again" not in self.screen(), "the list of prompts")
        self.press("Enter")
        self.until(lambda: self.transcript != before and self.is_idle(), "the rewind")
        self.press("C-u")

    def queue(self, text):
        self.command("queue", "--thread", self.session_id, "--message", text)

    @property
    def session_id(self):
        return self._status()[0] if self.pane else self._last_run

    @property
    def transcript(self):
        """None until the file exists, which takes a first turn."""
        return max(self.config.glob(f"sessions/*/*/*/rollout-*-{self.session_id}*.jsonl"), default=None)

    def is_idle(self):
        return self._status()[1] == "Ready"

    def _ends_turn(self, record):
        return record["type"] == "event_msg" and record["payload"]["type"] == "task_complete"

    def _status(self):
        found = _STATUS_LINE.findall(self.screen())
        return found[-1] if found else (None, None)

    def _trust(self):
        return ["--dangerously-bypass-hook-trust"] if self.trust_hooks else []

    def _continuing(self, resume, fork):
        if fork:
            return ["fork", fork]
        return ["resume", resume] if resume else []
