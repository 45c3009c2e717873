"""Runs work after a hook has returned. No hook waits for mail itself: a headless harness would wait for the hook."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_COMMAND_SECONDS = 60


def detach(work: Callable[[], object]) -> int:
    """Do the work in a child process that outlives this one, and return the child's ID.

    The child first leaves the hook's process group, which a harness may kill, and its pipes, which a harness waits for.
    """
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(writing)
        os.read(reading, 1)  # returns once the child has closed its end
        os.close(reading)
        return child
    try:
        os.setsid()
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nothing, stream)
        os.close(writing)
        os.closerange(3, 256)  # what the harness's own parent left open may be a pipe that it reads to the end
        work()
    finally:
        os._exit(0)


def run_harness(name: str, pid: int, *arguments: str) -> bytes | None:
    """Return the output of one of the harness's own commands, or None if it failed."""
    import subprocess

    import psutil

    try:
        # The copy that is running need not be on the PATH, and an update may have removed it since.
        running = psutil.Process(pid).exe()
        is_there = name in running.split(os.sep)[-3:] and os.access(running, os.X_OK)
        command = [running if is_there else name, *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_COMMAND_SECONDS)
    except (OSError, psutil.Error, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout
