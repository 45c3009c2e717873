"""The real OpenCode, one-shot or in its TUI."""

import json
import sqlite3
from contextlib import closing

from tests.rig import programs
from tests.rig.harness import KEY, Harness, merge_json
from tests.rig.replies import Call, Edit, Read, Shell, Write

# The TUI does not show which session it has open.
_PROBE = """
import { renameSync, writeFileSync } from "node:fs";
import { createEffect, createRoot } from "solid-js";

const tui = async (api) => createRoot(() => createEffect(() => {
  const id = api.route.current.params?.sessionID;
  const status = id && api.state.session.status(id)?.type;
  writeFileSync(STATE + ".new", JSON.stringify({ id, idle: !status || status === "idle" }));
  renameSync(STATE + ".new", STATE);
}));
export default { id: "probe", tui };
"""
_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")


class OpenCode(Harness):
    name = "opencode"
    config_folder = ".config/opencode"
    settings_file = "opencode.json"
    ready = "ctrl+p"

    def _prepare(self):
        self.transcript = self.home / ".local/share/opencode/opencode.db"
        self._state = self._scratch / "state.json"
        self.model.call_for = _call_for
        (probe := self._scratch / "probe.ts").write_text(_PROBE.replace("STATE", json.dumps(str(self._state))))
        merge_json(self._scratch / "tui.json", {"plugin": [str(probe)]})
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in _OFF}
        self.env["OPENCODE_TUI_CONFIG"] = str(self._scratch / "tui.json")
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": KEY},
            "models": {"mock": {}, "other": {}, "gpt-mock": {}},  # a GPT gets apply_patch in place of edit and write
        }
        self.configure(model="mock/mock", provider={"mock": provider}, snapshot=False)
        # Its spinners, and compiling its code again for speed, cost a short session more than all the rest.
        (state := self.home / ".local/state/opencode").mkdir(parents=True, exist_ok=True)
        merge_json(state / "kv.json", {"animations_enabled": False})
        self.env |= {"BUN_JSC_useFTLJIT": "0", "BUN_JSC_thresholdForOptimizeAfterWarmUp": "100000"}
        # What it downloads at its first start, and waits for if it has any plugin.
        if not (modules := self.config / "node_modules").exists():
            modules.symlink_to(programs.path("opencode-plugin").parents[2])
            needs = {"dependencies": {"@opencode-ai/plugin": "*"}}
            merge_json(self.config / "package.json", needs)
            merge_json(self.config / "package-lock.json", {"packages": {"": needs}})

    def run(self, prompt, *arguments):
        """Run one prompt headless."""
        self.pane = None
        output = self.command("run", "--format=json", *arguments, prompt)
        self._last_run = json.loads(output.partition("\n")[0])["sessionID"]

    def start(self, *arguments, resume=None, fork=None):
        """`resume` and `fork` take a session's ID."""
        self._state.unlink(missing_ok=True)
        continuing = ["--session", fork, "--fork"] if fork else ["--session", resume] if resume else []
        self._open(*continuing, *arguments)
        self.until(self._state.exists, "opencode to start")
        if continuing:
            self.wait_for_session(other_than=fork)

    def wait_for_session(self, other_than=None):
        """Wait until a session is drawn. What is typed before then is lost. A fork first shows its origin."""
        self.until(lambda: self.session_id not in (None, other_than), "a session")
        self.wait_for("#1)" if other_than else "% used")  # the end of a fork's title, or the sidebar

    @property
    def session_id(self):
        """None before the first prompt, and after /new."""
        return json.loads(self._state.read_text()).get("id") if self.pane else self._last_run

    def is_idle(self):
        return json.loads(self._state.read_text())["idle"]

    def records(self):
        """The current session's messages."""
        if not self.session_id:
            return []
        with closing(sqlite3.connect(f"{self.transcript.as_uri()}?mode=ro", uri=True)) as db:
            rows = db.execute("SELECT data FROM message WHERE session_id = ? ORDER BY time_created", [self.session_id])
            return [json.loads(data) for [data] in rows]

    def input_box(self):
        """The lines that have a bar at their left, above the box's lower edge."""
        above = self.screen().rpartition("╹")[0].split("\n")[:-1]
        start = max((index for index, line in enumerate(above) if "┃" not in line), default=-1)
        return "\n".join(line.partition("┃")[2].strip() for line in above[start + 1 :]).strip()

    def interrupt(self):
        self.press("Escape")
        self.wait_for("again to interrupt")
        super().interrupt()

    def command_key(self, key):
        """Run one of its commands by its key, since a pasted slash command would be sent as a prompt."""
        self.press("C-x", key)

    def quit(self):
        self.command_key("q")
        self.until(self.pane.has_exited, "opencode to exit")

    def _has_answered(self, since):
        ends = (record["time"].get("completed", 0) for record in self.records() if record.get("finish") == "stop")
        return any(end > since.timestamp() * 1000 for end in ends)


def _call_for(request, action):
    match action:
        case Shell(command):
            return Call("bash", {"command": command, "description": "Run it"})
        case Read(path):
            return Call("read", {"filePath": str(path)})
        case Write(path, text):
            return Call("write", {"filePath": str(path), "content": text})
        case Edit(path, old, new):
            return Call("edit", {"filePath": str(path), "oldString": old, "newString": new})
