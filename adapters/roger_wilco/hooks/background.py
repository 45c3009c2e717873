"""Runs work after a hook has returned. No hook waits for mail itself: a headless harness would wait for the hook."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_COMMAND_SECONDS = 60


def detach(work: Callable[[], object]) -> None:
    """Do the work in a process of its own. A harness waits until a hook's pipes close, and may end its group."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nothing, stream)
        os.closerange(3, 256)  # what the harness's own parent left open may be a pipe that it reads to the end
        if not os.fork():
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
