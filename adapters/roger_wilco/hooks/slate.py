"""A session's slate: a small file in which its hooks, each a process of its own, leave word for one another.

It holds the session's latest hello. So whatever the daemon missed while it was away, such as the end of a turn,
can be said again. The slate lasts from the session's first event until it closes.
"""

from __future__ import annotations

import fcntl
import json
import os

from roger_wilco import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_SUFFIX = ".json"


class Slate:
    def __init__(self, config: str | None, pid: int, session: str) -> None:
        """Raises RogerError if the host has no config."""
        if "/" in session:
            raise ValueError("not a session's ID")
        self.config, self.pid, self.session = config, pid, session
        self._folder = os.path.join(os.path.dirname(channel.socket_path(config)), "hooks")
        self._stem = os.path.join(self._folder, f"{pid}-{session}")

    def read(self) -> Json:
        """Empty if there is no slate."""
        try:
            with open(self._stem + _SUFFIX, "rb") as file:
                content: Json = json.load(file)
        except (FileNotFoundError, ValueError):
            return {}
        return content

    def activity(self) -> str | None:
        activity: str | None = self.read().get("hello", {}).get("activity")
        return activity

    def write(self, content: Json) -> None:
        self._make_folder()
        draft = f"{self._stem}.{os.getpid()}"
        with open(draft, "w") as file:
            json.dump(content, file)
        os.replace(draft, self._stem + _SUFFIX)

    def wipe(self) -> None:
        for suffix in (_SUFFIX, ".waiter", ".turn"):
            _remove(self._stem + suffix)

    def lock(self, role: str = "waiter") -> int | None:
        """Become the session's one process in this role, until the descriptor is closed. None if it has one."""
        self._make_folder()
        descriptor = os.open(f"{self._stem}.{role}", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        return descriptor

    def siblings(self) -> list[Slate]:
        """The other sessions that the same process has open."""
        prefix = f"{self.pid}-"
        names = [name for name in self._names() if name.startswith(prefix) and name.endswith(_SUFFIX)]
        sessions = [name[len(prefix) : -len(_SUFFIX)] for name in names]
        return [Slate(self.config, self.pid, session) for session in sessions if session != self.session]

    def sweep(self) -> None:
        """Remove what harnesses left behind when they were killed."""
        for name in self._names():
            if (pid := name.partition("-")[0]).isdigit() and not is_running(int(pid)):
                _remove(os.path.join(self._folder, name))

    def _names(self) -> list[str]:
        return os.listdir(self._folder) if os.path.isdir(self._folder) else []

    def _make_folder(self) -> None:
        # One at a time, since makedirs gives its mode to the last folder only.
        for folder in (os.path.dirname(self._folder), self._folder):
            os.makedirs(folder, mode=0o700, exist_ok=True)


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
