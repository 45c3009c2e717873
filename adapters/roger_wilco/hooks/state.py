"""A small file in which a session's hooks, each a process of its own, keep what they know.

It holds the session's latest hello. So whatever the daemon missed while it was away, such as the end of a turn,
can be said again. The file lasts from the session's first event until it closes.
"""

from __future__ import annotations

import fcntl
import json
import os
import time

from roger_wilco import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from roger_wilco.channel import Json

_SUFFIX = ".json"
_STEP_SECONDS = 0.25


class HookState:
    def __init__(self, config: str | None, pid: int, session: str) -> None:
        """Raises RogerError if the host has no config."""
        if "/" in session:
            raise ValueError("not a session's ID")
        self.config, self.pid, self.session = config, pid, session
        self._folder = os.path.join(os.path.dirname(channel.socket_path(config)), "hooks")

    def read(self) -> Json:
        """Return what is known, which is nothing once the session has closed."""
        try:
            with open(self._path(self.session + _SUFFIX), "rb") as file:
                content: Json = json.load(file)
        except (FileNotFoundError, ValueError):
            return {}
        return content

    def activity(self) -> str | None:
        activity: str | None = self.read().get("hello", {}).get("activity")
        return activity

    def update(self, **changes: object) -> Json:
        """Return what is known after these changes. Writers take turns, since hooks run side by side."""
        if (known := self.read()) | changes == known:
            return known
        with open(self.file(f"{self.session}.writer"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            known = self.read() | changes
            with open(draft := self._path(f"{self.session}.draft"), "w") as file:
                json.dump(known, file)
            os.replace(draft, self._path(self.session + _SUFFIX))
        return known

    def wipe(self) -> None:
        for suffix in (_SUFFIX, ".writer", ".waiter", ".turn"):
            _remove(self._path(self.session + suffix))

    def holds_for(self, seconds: float, condition: Callable[[Json], object]) -> bool:
        """Wait that long and return True, unless the condition fails or the session closes first."""
        deadline = time.monotonic() + seconds
        while is_running(self.pid) and (known := self.read()) and condition(known):
            if (left := deadline - time.monotonic()) <= 0:
                return True
            time.sleep(min(left, _STEP_SECONDS))
        return False

    def lock(self, role: str) -> int | None:
        """Become the session's one process in this role, until the descriptor is closed. None if it has one."""
        descriptor = os.open(self.file(f"{self.session}.{role}"), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        return descriptor

    def file(self, name: str) -> str:
        """Return the path for a file that `sweep` removes once the harness has exited."""
        # One at a time, since makedirs gives its mode to the last folder only.
        for folder in (os.path.dirname(self._folder), self._folder):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        return self._path(name)

    def others(self) -> list[HookState]:
        """Return the states of the other sessions that are open on this host."""
        stems = (name.removesuffix(_SUFFIX).partition("-") for name in self._names() if name.endswith(_SUFFIX))
        found = {(int(pid), session) for pid, _, session in stems} - {(self.pid, self.session)}
        return [HookState(self.config, pid, session) for pid, session in found]

    def sweep(self) -> None:
        """Remove what harnesses have left behind."""
        for name in self._names():
            if (pid := name.partition("-")[0]).isdigit() and not is_running(int(pid)):
                _remove(os.path.join(self._folder, name))

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, f"{self.pid}-{name}")

    def _names(self) -> list[str]:
        return os.listdir(self._folder) if os.path.isdir(self._folder) else []


def is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _remove(path: str) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.unlink(path)
    except FileNotFoundError:
        pass
