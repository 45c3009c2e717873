"""What the drivers share: a private HOME, a cleared environment, a terminal and cleaning up."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from tests.rig import programs
from tests.rig.network import LoopbackOnly
from tests.rig.processes import Family
from tests.rig.tmux import Tmux
from tests.rig.waiting import TIMEOUT

KEY = "mock-key-that-opens-nothing"
NODE_CACHE = {"NODE_COMPILE_CACHE": str(programs.TOOLS / "cache/node")}  # a large bundle starts several times as fast


class Harness:
    """One user's copy of a harness, which runs one session at a time.

    `home` and `config` are ready once it is made, and nothing runs until it is told to. `env` is
    all that its processes get, so it also suits `roger install`. Drivers that are given the same
    `folder` share their HOME, as two terminals of one user would.

    A driver adds `start`, `is_idle`, `session_id` and `transcript`, and fills in `_prepare`, which
    writes its settings, and `_ends_turn`, which recognises a turn's last record.
    """

    name: str  # In `programs`
    config_folder: str  # Under HOME
    settings_file = hooks_file = "settings.json"  # In the config folder
    ready: str  # On the screen once the TUI takes input

    def __init__(self, folder, model, *, cwd=None, env=None):
        folder = Path(folder).resolve()
        self.model = model
        self.program = programs.path(self.name)
        self.home = folder / "home"
        self.config = self.home / self.config_folder
        self.settings, self.hooks = self.config / self.settings_file, self.config / self.hooks_file
        self.cwd = Path(cwd or folder / "work").resolve()
        self.pane = None
        self.wrapper = []  # A command that the TUI is started through
        search_path = programs.search_path("node", "git", "tmux", self.name)
        for path in (self.config, self.cwd):
            path.mkdir(parents=True, exist_ok=True)
        # Short, since harnesses put sockets here and fall back to a shared folder if the path is long.
        self._scratch = Path(tempfile.mkdtemp(prefix="rig-")).resolve()
        self.env = {
            "HOME": str(self.home),
            "PATH": search_path,
            "LANG": "C.UTF-8",
            "SHELL": shutil.which("bash", path=os.defpath),
            "TMPDIR": str(self._scratch),
            "TMUX_TMPDIR": str(self._scratch),
            "XDG_RUNTIME_DIR": str(self._scratch),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.network = None
        if programs.PROGRAMS[self.name].is_offline:
            self.network = LoopbackOnly(model)
            self.program = self.network.confine(self.program, self._scratch / "bin")
            self.env["PATH"] = f"{self.program.parent}{os.pathsep}{search_path}"
        self._last_run = None  # The session of the last headless run
        self._tmux = None
        self._family = Family()
        self._children = []
        self._log = self._scratch / "output"
        self._log.touch()
        self._prepare()
        self.env |= {name: str(value) for name, value in (env or {}).items()}
        model.reporters.append(self._report)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()

    def close(self):
        self.kill()
        self.model.reporters.remove(self._report)
        if self._tmux:
            self._tmux.close()
        if self.network:
            self.network.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def kill(self):
        """End the harness and all that it started, as a power cut would."""
        self._family.kill()
        for child in self._children:
            with child:  # Closes its pipes and reaps it.
                pass
        self._children.clear()

    def command(self, *arguments, timeout=TIMEOUT):
        """Run the program with these arguments to a successful end, and return its standard output."""
        with tempfile.TemporaryFile() as output:
            child = self._spawn(arguments, stdin=subprocess.DEVNULL, stdout=output)
            self.until(lambda: child.poll() is not None, f"{self.name} to finish", timeout=timeout)
            output.seek(0)
            text = output.read().decode()
        assert child.returncode == 0, f"{self.name} exited {child.returncode}:\n{text}\n{self.model.report()}"
        return text

    def configure(self, **changes):
        merge_json(self.settings, changes)

    def add_hook(self, event, command, *, matcher=None, **options):
        """Add a hook, in Claude Code's form."""
        group = {"hooks": [{"type": "command", "command": command, **options}]}
        merge_json(self.hooks, {"hooks": {event: [group | ({"matcher": matcher} if matcher else {})]}})

    def wait_for_servers_as_by_default(self):
        """Undo the setting by which a test's first turn always has the tools of a slow MCP server."""

    def terminal(self, command):
        """Run any command as this user in a new terminal, and return its pane."""
        self._tmux = self._tmux or Tmux()
        self.pane = self._tmux.open(command, cwd=self.cwd, env=self.env)
        self._family.adopt(self.pane.pid)
        return self.pane

    def spawn(self, command, **options):
        """Start any command as this user, with no terminal."""
        child = subprocess.Popen(command, cwd=self.cwd, env=self.env, start_new_session=True, **options)
        self._family.adopt(child.pid)
        self._children.append(child)
        return child

    def until(self, condition, what, *, timeout=TIMEOUT):
        return self.model.until(lambda: self._family.note() or condition(), what, timeout=timeout)

    def records(self):
        """The complete records of the current session's transcript."""
        path = self.transcript
        return records(path) if path and path.exists() else []

    def screen(self):
        return self.pane.screen()

    def input_box(self):
        """Each harness draws it between the screen's last two rules."""
        return "".join(re.split(r"(?m)^──.*$", self.screen())[-2:-1]).strip()

    def wait_for(self, text, *, timeout=TIMEOUT):
        self.until(lambda: text in self.screen(), f"{text!r} on the screen", timeout=timeout)

    def press(self, *keys):
        self.pane.press(*keys)

    def type(self, text):
        """Put text in the TUI's input box, without submitting it."""
        before = self.input_box()
        self.pane.paste(text)
        # A long paste is folded into a placeholder, which each harness words in its own way.
        signs = (*text[:30].split()[:1], "[Paste", "[paste")

        def is_taken():
            box = self.input_box()
            return box != before and any(sign in box for sign in signs)

        self.until(is_taken, "the input box to take the text")

    def submit(self, text):
        """Enter a prompt or a slash command in the TUI, whether or not it is busy."""
        self.type(text)
        self.press("Enter")

    def prompt(self, text):
        """Submit a prompt, wait until the turn is over, and return the turn's last request."""
        began = datetime.now(UTC)
        self.submit(text)
        # A harness can look idle before it has started, and before it has written the turn down.
        self.until(lambda: self._has_answered(began) and self.is_idle(), f"{self.name} to answer")
        return self.model.requests[-1]

    def interrupt(self):
        """Press Esc, and wait for the turn to stop."""
        self.press("Escape")
        self.wait_idle()

    def wait_idle(self):
        self.until(self.is_idle, f"{self.name} to be idle")

    def quit(self):
        """Leave the TUI as a user would, so that its closing hooks run."""
        self.submit("/quit")
        self.until(self.pane.has_exited, f"{self.name} to exit")

    def _has_answered(self, since):
        ends = filter(self._ends_turn, self.records())
        return any(datetime.fromisoformat(record["timestamp"]) > since for record in ends)

    def _continuing(self, resume, fork):
        """The options that resume or fork a session, by its ID."""
        if fork:
            return ["--resume", fork, "--fork-session"]
        return ["--resume", resume] if resume else []

    def _open(self, *arguments):
        self.terminal([*self.wrapper, self.program, *arguments])
        self.wait_for(self.ready)

    def _spawn(self, arguments, **streams):
        with self._log.open("ab") as log:
            return self.spawn([self.program, *arguments], stderr=log, **streams)

    def _report(self):
        errors = self._log.read_text(errors="replace")[-2000:]
        parts = {"screen": self.pane and self.screen(), "standard error": errors}
        return "".join(f"--- {self.name}: {title} ---\n{text}\n" for title, text in parts.items() if text)


def records(path):
    # Not splitlines(): U+2028 is written raw. What follows the last newline is unfinished.
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1] if line]


def merge_json(path, changes):
    """Merge into a JSON file: objects by key, and lists by adding what is missing."""
    path.write_text(json.dumps(merged(json.loads(path.read_text()) if path.exists() else {}, changes)))


def merged(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return old + [item for item in new if item not in old]
    return new
