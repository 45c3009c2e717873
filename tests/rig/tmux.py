"""A tmux server of the test's own."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.rig import programs
from tests.rig.processes import Family
from tests.rig.waiting import TIMEOUT, until

_CONFIG = """
set -g default-terminal screen-256color
set -g default-shell /bin/sh
set -g remain-on-exit on
set -g status off
set -s escape-time 0
set -s extended-keys on
set -s extended-keys-format csi-u
"""


class Tmux:
    def __init__(self):
        self.program = programs.path("tmux")
        # Not under pytest's folder, which can be too deep for a socket's path.
        self._folder = Path(tempfile.mkdtemp(prefix="tmux-"))
        self.socket = self._folder / "socket"
        self._env = {"HOME": str(self._folder), "PATH": os.defpath, "LANG": "C.UTF-8"}
        config = self._folder / "config"
        config.write_text(_CONFIG)
        # In the foreground, so that the server is our child and its panes are our descendants.
        self._server = subprocess.Popen(
            [self.program, "-D", "-u", "-S", self.socket, "-f", config],
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._family = Family()
        self._family.adopt(self._server.pid)
        until(self._is_listening, "the tmux server")

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()

    def close(self):
        self._family.kill()
        self._server.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def run(self, *arguments, input=""):
        # -N: never start another server, which nothing would clean up.
        command = [self.program, "-N", "-u", "-S", self.socket, *map(str, arguments)]
        done = subprocess.run(
            command, env=self._env, input=input, capture_output=True, encoding="utf-8", timeout=TIMEOUT
        )
        assert done.returncode == 0, f"tmux {arguments[0]} failed: {done.stderr}"
        return done.stdout

    def open(self, command, *, cwd, env):
        """Run a command in a new pane, with `env` and the variables that tmux itself sets."""
        variables = [f"{name}={value}" for name, value in env.items()]
        options = ["-d", "-P", "-F", "#{pane_id} #{pane_pid}", "-x", 160, "-y", 50, "-c", cwd]
        pane_id, pid = self.run("new-session", *options, "/usr/bin/env", *variables, *command).split()
        return Pane(self, pane_id, int(pid))

    def _is_listening(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0


class Pane:
    def __init__(self, tmux, pane_id, pid):
        self.tmux = tmux
        self.id = pane_id
        self.pid = pid

    def screen(self):
        text = self.tmux.run("capture-pane", "-p", "-J", "-t", self.id)
        return "\n".join(line.rstrip() for line in text.split("\n")).strip("\n")

    def paste(self, text):
        self.tmux.run("load-buffer", "-b", self.id, "-", input=text)
        self.tmux.run("paste-buffer", "-d", "-p", "-r", "-b", self.id, "-t", self.id)

    def press(self, *keys):
        """Keys have tmux's names: "Enter", "Escape", "C-c", "Down"."""
        self.tmux.run("send-keys", "-t", self.id, *keys)

    def has_exited(self):
        return self._show("#{pane_dead}") == "1"

    def exit_status(self):
        return int(until(lambda: self._show("#{pane_dead_status}"), "an exit status"))

    def _show(self, variable):
        return self.tmux.run("display-message", "-p", "-t", self.id, variable).strip()

    def wait_for(self, text, *, timeout=TIMEOUT):
        until(lambda: text in self.screen(), f"{text!r} on the screen", timeout=timeout, report=self.screen)
