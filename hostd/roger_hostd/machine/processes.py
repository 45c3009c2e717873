"""A harness's process, told apart from a later one that gets the same PID."""

import asyncio
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Process:
    pid: int
    started: float

    @classmethod
    def find(cls, pid: int) -> "Process | None":
        try:
            process = psutil.Process(pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                return None
            # Linux counts from its boot time, which shifts whenever the clock is set.
            return cls(pid, process.create_time() - (psutil.boot_time() if sys.platform == "linux" else 0))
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
        self._descriptors: dict[int, int] = {}

    def watch(self, pid: int) -> None:
        if pid in self._descriptors or not hasattr(os, "pidfd_open"):
            return
        try:
            self._descriptors[pid] = os.pidfd_open(pid)
        except OSError:
            return
        asyncio.get_running_loop().add_reader(self._descriptors[pid], self._fire, pid)

    def close(self) -> None:
        for pid in list(self._descriptors):
            self._forget(pid)

    def _fire(self, pid: int) -> None:
        self._forget(pid)
        self._exited()

    def _forget(self, pid: int) -> None:
        descriptor = self._descriptors.pop(pid)
        asyncio.get_running_loop().remove_reader(descriptor)
        os.close(descriptor)
