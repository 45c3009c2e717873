"""A file lock that names its holder. The kernel releases it however the holder ends."""

import fcntl
import os
import time

POLL_SECONDS = 0.05  # flock has no timeout, so a bounded wait has to ask again.


class Lock:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def acquire(self, timeout: float = 0) -> bool:
        deadline = time.monotonic() + timeout
        while True:
            try:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    return False
                time.sleep(POLL_SECONDS)

    def record_holder(self, role: str) -> None:
        # Overwriting at a fixed width needs no new block, and a reader never finds the file empty.
        os.pwrite(self._descriptor, f"{role} (PID {os.getpid()})".ljust(63).encode() + b"\n", 0)

    @property
    def holder(self) -> str:
        """Whoever was recorded last, such as `coordinator (PID 812)`."""
        return os.pread(self._descriptor, 64, 0).decode(errors="replace").strip() or "process"

    def close(self) -> None:
        os.close(self._descriptor)
