"""The tmux server that holds a host's workers, with a session for each. It is apart from the user's own."""

import hashlib
import json
import os
import re
import shlex
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass

from roger_hostd.machine import disk
from roger_hostd.workers import environment, launcher, programs

_SECONDS = 15
_LONGEST_SOCKET_PATH = 100
_SIZE = ("-x", "120", "-y", "40")
_OPTIONS = (
    *("set-option", "-g", "remain-on-exit", "on", ";"),  # so that a dead worker's last screen can be read
    *("set-option", "-q", "-s", "extended-keys", "on", ";"),  # for Shift-Enter
    *("set-option", "-q", "-s", "extended-keys-format", "csi-u", ";"),
)
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Tmux:
    program: str
    state_dir: str

    async def start(self, name: str, argv: list[str], folder: str, variables: dict[str, str]) -> int:
        """Run a command in a new session, and return its process ID. The server is started if need be."""
        with disk.translated_errors(self.state_dir):
            descriptor, path = tempfile.mkstemp(prefix="launch-", dir=self.state_dir)
            with open(descriptor, "w") as file:
                json.dump({"argv": argv, "folder": folder, "variables": variables}, file)
        session = ("new-session", "-d", "-s", name, "-n", name, *_SIZE, "-P", "-F", "#{pane_pid}")
        command = (*_OPTIONS, *session, sys.executable, "-I", "-S", launcher.__file__, path)
        try:
            with suppress(programs.Failed):  # a server whose last session has just been closed may be on its way out
                return int(await self._run(*command))
            return int(await self._run(*command))
        except programs.Failed:
            with suppress(OSError):
                os.unlink(path)
            raise

    async def names(self) -> set[str]:
        with suppress(programs.Failed):  # there is no server
            return set((await self._run("list-sessions", "-F", "#{session_name}")).splitlines())
        return set()

    async def screen(self, name: str, *, history: int = 0) -> str | None:
        """Return a session's screen and so many lines above it, as plain text. None, if the session is gone."""
        try:
            text = await self._run("capture-pane", "-p", "-J", "-S", str(-history), "-t", f"={name}:^.{{top-left}}")
        except programs.Failed:
            return None
        lines = (line.rstrip() for line in _CONTROLS.sub("", text).split("\n"))
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")

    async def close(self, name: str) -> None:
        with suppress(programs.Failed):
            await self._run("kill-session", "-t", f"={name}")

    def attach_command(self, name: str) -> str:
        return shlex.join(["tmux", *self._server, "attach", "-t", name])

    @property
    def _server(self) -> list[str]:
        if len(os.fsencode(socket := os.path.join(self.state_dir, "tmux.sock"))) <= _LONGEST_SOCKET_PATH:
            return ["-S", socket]
        return ["-L", "roger-" + hashlib.sha256(os.fsencode(socket)).hexdigest()[:12]]

    async def _run(self, *arguments: str) -> str:
        variables = environment.inherited(os.environ)
        variables.pop("TMUX_TMPDIR", None)  # the daemon's next run must find the same socket
        # The user's config is left out: it may close detached sessions, or restore their own ones here.
        return await programs.run(
            [self.program, "-u", "-f", os.devnull, *self._server, *arguments], variables, _SECONDS
        )
