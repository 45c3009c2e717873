"""Identifies a harness's process, even if a later one gets the same PID, and notices its exit."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass

import psutil

from roger_hostd.machine import kqueue

_DYING_SECONDS = 0.5


@dataclass(frozen=True)
class Process:
    pid: int
    started: float
    """In seconds, as the kernel recorded it: since boot on Linux, and since 1970 on macOS."""

    @classmethod
    def find(cls, pid: int) -> "Process | None":
        try:
            process = psutil.Process(pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                return None
            # The public create_time() moves when the clock is corrected, which would make every process look new.
            return cls(pid, process._proc.create_time(monotonic=True))  # type: ignore[attr-defined]
        except psutil.Error:
            return None

    def same_as(self, other: "Process | None") -> bool:
        return other is not None and other.pid == self.pid and abs(other.started - self.started) < 1.5

    def exists(self) -> bool:
        return self.same_as(self.find(self.pid))


class Exits:
    """Calls back the moment that a process exits. Where the system cannot do that, the next heartbeat notices."""

    def __init__(self, exited: Callable[[], None]) -> None:
        self._exited = exited
        self._pidfds: dict[int, int] = {}
        self._queue: kqueue.Kqueue | None = None

    def watch(self, pid: int) -> None:
        try:
            if kqueue.is_available():
                self._queue = self._queue or kqueue.Kqueue(lambda _: self._exited())
                self._queue.watch_exit(pid)
            elif hasattr(os, "pidfd_open") and pid not in self._pidfds:
                self._pidfds[pid] = os.pidfd_open(pid)
                asyncio.get_running_loop().add_reader(self._pidfds[pid], self._fire, pid)
        except ProcessLookupError:
            # Not at once: macOS goes on listing a process for a moment after it has reported its exit.
            asyncio.get_running_loop().call_later(_DYING_SECONDS, self._exited)
        except OSError:
            pass

    def close(self) -> None:
        for pid in list(self._pidfds):
            self._forget(pid)
        if self._queue:
            self._queue.close()
            self._queue = None

    def _fire(self, pid: int) -> None:
        self._forget(pid)
        self._exited()

    def _forget(self, pid: int) -> None:
        descriptor = self._pidfds.pop(pid)
        asyncio.get_running_loop().remove_reader(descriptor)
        os.close(descriptor)
