"""Notices appends to files that their writers keep open, which a folder's watch misses on macOS."""

import os
from collections.abc import Callable
from contextlib import suppress

from roger_hostd.machine import kqueue


class AppendWatch:
    """Calls back with a file's path when it is written. FSEvents says so only once the writer closes the file.

    Where there is no kqueue it does nothing: inotify reports every write.
    """

    def __init__(self, written: Callable[[str], None]) -> None:
        self._written = written
        self._descriptors: dict[str, int] = {}
        self._queue = kqueue.Kqueue(self._notify) if kqueue.is_available() else None

    def follow(self, path: str) -> None:
        """Watch the file that has this path, if there is one. A file that is new to us counts as written."""
        if not self._queue:
            return
        with suppress(OSError):
            if path in self._descriptors:
                if os.path.samestat(os.fstat(self._descriptors[path]), os.stat(path)):
                    return
                os.close(self._descriptors.pop(path))
            self._descriptors[path] = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
            self._queue.watch_writes(self._descriptors[path])
            self._written(path)

    def close(self) -> None:
        if self._queue:
            self._queue.close()
        for descriptor in self._descriptors.values():
            os.close(descriptor)

    def _notify(self, descriptor: int) -> None:
        for path, each in self._descriptors.items():
            if each == descriptor:
                self._written(path)
