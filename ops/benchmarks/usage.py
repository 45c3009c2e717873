"""What processes have used, as Linux counts it."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import psutil


def cpu_seconds(pid: int) -> float:
    """Return a process's CPU time with its children's, since Postgres has a process for each connection."""
    process = psutil.Process(pid)
    ended = process.cpu_times()
    total = _own_seconds(pid) + ended.children_user + ended.children_system
    for child in process.children():
        with suppress(OSError):
            total += _own_seconds(child.pid)
    return total


def _own_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # clock_getcpuclockid(3), which is exact where /proc counts in ticks


def megabytes(pid: int, field: Literal["VmRSS", "VmHWM"] = "VmRSS") -> float:
    """Return a process's resident memory: now, or at its peak."""
    return _count(pid, "status", field) * 1024 / 1e6


def reset_peak(pid: int) -> float:
    """Have a process's peak memory count from now on, and return its present memory."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return megabytes(pid)


def bytes_read(pid: int) -> int:
    """Count the bytes that it has read from any file, whether or not the kernel had it cached."""
    return _count(pid, "io", "rchar")


def _count(pid: int, file: str, field: str) -> int:
    return int(Path(f"/proc/{pid}/{file}").read_text().partition(f"{field}:")[2].split()[0])


class Meter:
    """Measures CPU time from now on, of this process and of others."""

    def __init__(self, pids: dict[str, int]) -> None:
        self._pids = pids
        self._began = {name: cpu_seconds(pid) for name, pid in pids.items()}
        self._own = time.process_time()

    def seconds(self) -> dict[str, float]:
        own = time.process_time() - self._own
        return {"Client": own} | {name: cpu_seconds(pid) - self._began[name] for name, pid in self._pids.items()}

    def microseconds_each(self, count: int) -> dict[str, float]:
        return {name: 1e6 * seconds / count for name, seconds in self.seconds().items()}
