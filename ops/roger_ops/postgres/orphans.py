"""Clears what a killed coordinator or postmaster leaves behind: processes, and files that lock the data.

Postgres trusts the PID in those files, so a zombie or a reused PID would keep it from starting.
We know the cluster's processes by the label in their titles instead, which root can read even in a
container that denies it other users' working folders.
"""

import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil

from roger_contract.errors import RogerError
from roger_ops.postgres.folder import Folder
from roger_ops.postgres.lock import POLL_SECONDS

_EXIT_SECONDS = 20  # For a clean shutdown, and again for SIGKILL to take effect.


def clear(folder: Folder) -> None:
    """Leave the data unused and unlocked. The caller holds the server lock."""
    end_processes(folder)
    if pid := _foreign_server(folder):
        raise RogerError(
            "unavailable",
            f"A Postgres that Roger-Wilco did not start (PID {pid}) is using {folder.data}. Stop it first.",
        )
    folder.pid_file.unlink(missing_ok=True)
    Path(f"{folder.socket}.lock").unlink(missing_ok=True)


def end_processes(folder: Folder) -> None:
    for process in _labelled(folder):
        with suppress(psutil.Error):
            if f"cluster_name={folder.label}" in process.cmdline():  # A postmaster can stop cleanly.
                process.send_signal(signal.SIGINT)
                process.resume()
                _wait_for_exit([process])
    # The rest have nothing to save: every commit is in the write-ahead log.
    while processes := _labelled(folder):
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        if stuck := _wait_for_exit(processes):
            raise RogerError(
                "unavailable",
                f"An earlier Postgres process (PID {stuck[0].pid}) does not end, even after SIGKILL. "
                f"Check the disk that holds {folder.path}, then try again.",
            )


def _labelled(folder: Folder) -> list[psutil.Process]:
    marks = {f"cluster_name={folder.label}", f"{folder.label}:"}
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            ours = process.uids().real == folder.account.uid and _is_postgres(process)
            if ours and marks.intersection(" ".join(process.cmdline()).split()):
                found.append(process)
    return found


def _foreign_server(folder: Folder) -> int | None:
    """Return the PID of a server that somebody started on this data by hand."""
    with suppress(OSError, ValueError, psutil.Error):
        pid, _, started, *_ = folder.pid_file.read_bytes().splitlines()
        process = psutil.Process(abs(int(pid)))  # It is negative in single-user mode.
        if _is_postgres(process):
            try:
                here = folder.data.samefile(process.cwd())
            except psutil.AccessDenied:
                labelled = "roger-wilco-" in " ".join(process.cmdline())  # It runs the original of a copy.
                here = not labelled and abs(process.create_time() - int(started)) < 3
            return process.pid if here else None
    return None


def _is_postgres(process: psutil.Process) -> bool:
    return "postgres" in process.name() and _is_alive(process)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _wait_for_exit(processes: list[psutil.Process]) -> list[psutil.Process]:
    """Wait for processes to end, and return those that did not. psutil's own wait hangs on zombies."""
    deadline = time.monotonic() + _EXIT_SECONDS
    while (processes := list(filter(_is_alive, processes))) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    return processes
