"""Keeps one postmaster running, from `start` to `stop`."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from roger_contract.errors import RogerError
from roger_ops.postgres import orphans
from roger_ops.postgres.folder import Folder
from roger_ops.postgres.postmaster import Postmaster

_LONGEST_PAUSE = 10  # Seconds between attempts, as for every reconnect.


class Supervisor:
    def __init__(self, folder: Folder, programs: Path, say: Callable[[str], None]) -> None:
        self._folder = folder
        self._programs = programs
        self._say = say
        self._postmaster: Postmaster | None = None
        self._stopping = threading.Event()
        self._launching = threading.Lock()  # No postmaster may appear behind the back of `stop`.
        self._thread = threading.Thread(target=self._supervise, name="postgres-supervisor", daemon=True)
        self.pid = 0  # Of the last postmaster that became ready.

    def start(self) -> None:
        self._launch()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        with self._launching:
            postmaster = self._postmaster
        if postmaster:
            postmaster.stop()
            if self._thread.is_alive():
                self._thread.join()
            orphans.end_processes(self._folder)
            postmaster.drain()

    def _launch(self) -> None:
        with self._launching:
            if self._stopping.is_set():
                return
            orphans.clear(self._folder)
            self._postmaster = postmaster = Postmaster(self._folder, self._programs, self._report)
        postmaster.wait_until_ready()
        self.pid = postmaster.pid

    def _supervise(self) -> None:
        while self._postmaster:
            status = self._postmaster.wait()
            if self._stopping.is_set():
                return
            how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            self._report(f"Postgres {how}. Starting it again.")
            self._restart()

    def _restart(self) -> None:
        pause, reported = 0.1, False
        while not self._stopping.wait(pause):
            try:
                self._launch()
            except (RogerError, OSError) as error:
                if not reported:
                    self._report(f"{error}\nAttempts to start Postgres continue.")
                pause, reported = min(pause * 2, _LONGEST_PAUSE), True
            else:
                self._report("Postgres is running again.")
                return

    def _report(self, message: str) -> None:
        if not self._stopping.is_set():
            with suppress(OSError, ValueError):  # A closed terminal must not end supervision.
                self._say(message)
