"""Ends a worker's process, and all that it has started."""

import asyncio
import os
import signal
import time
from contextlib import suppress

import psutil

from roger_contract.errors import RogerError
from roger_hostd.machine.processes import Process
from roger_hostd.workers.environment import MARK

_GRACE_SECONDS = 3  # in which a harness saves its transcript, and runs its closing hooks
_KILL_SECONDS = 10
_PAUSE_SECONDS = 0.02


async def end(root: Process | None, mark: str) -> None:
    """Ask the processes to end, and kill those that do not. Return once none is left."""
    await asyncio.to_thread(_end, root, mark)


def _end(root: Process | None, mark: str) -> None:
    members = _members(root, mark)
    _signal_and_wait(members, signal.SIGTERM, _GRACE_SECONDS)
    while members := set(filter(_is_alive, members)) | _members(root, mark):  # the dying may have started more
        if survivors := _signal_and_wait(members, signal.SIGKILL, _KILL_SECONDS):
            pids = ", ".join(str(process.pid) for process in survivors)
            raise RogerError("unavailable", f"The worker's process {pids} cannot be killed. End it, and try again.")


def _members(root: Process | None, mark: str) -> set[psutil.Process]:
    """Find the root, whatever carries the worker's variable, and their descendants. Never this daemon, or its own."""
    everyone = list(psutil.process_iter(["environ", "ppid"]))
    root_pid = root.pid if root and root.exists() else None
    found = {p for p in everyone if p.pid == root_pid or (p.info["environ"] or {}).get(MARK) == mark}
    while True:
        parents = {process.pid for process in found} - {os.getpid()}
        if not (children := {p for p in everyone if p.info["ppid"] in parents} - found):
            return {process for process in found if process.pid != os.getpid() and _is_alive(process)}
        found |= children


def _signal_and_wait(members: set[psutil.Process], number: int, seconds: float) -> list[psutil.Process]:
    for process in members:
        with suppress(psutil.Error):
            process.send_signal(number)
    deadline = time.monotonic() + seconds
    while (living := list(filter(_is_alive, members))) and time.monotonic() < deadline:
        time.sleep(_PAUSE_SECONDS)
    return living


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
