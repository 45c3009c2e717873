"""Runs the Postgres server once, from its start to its exit."""

import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path

from roger_hostd.machine import disk
from roger_ops.postgres import failures, log
from roger_ops.postgres.folder import PORT, Folder

# These go on the command line, which outranks postgresql.conf and ALTER SYSTEM.
SETTINGS = {
    "listen_addresses": "",
    "port": str(PORT),
    "unix_socket_directories": "../socket",  # From the data folder, so it is short at any depth.
    "unix_socket_permissions": "0700",
    "fsync": "on",
    "synchronous_commit": "on",
    "full_page_writes": "on",
    "logging_collector": "off",
    "log_destination": "stderr",
    "lc_messages": "C",
    "log_checkpoints": "off",
    # A statement's error can quote a message body, so it goes to the client alone. LOG ranks above ERROR.
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_parameter_max_length": "0",
    "log_parameter_max_length_on_error": "0",
}
_READY = "database system is ready to accept connections"
# Stops Postgres when its input ends, which is when we do. Unlike a parent-death signal, it works on macOS.
_WATCHDOG = 'read -r _; kill -INT "$0"'
_SLOW_START = 5  # Seconds before we explain the wait. Recovery has no upper bound, so there is no timeout.
_SLOW_STOP = 30  # Seconds for the last checkpoint.


class Postmaster:
    def __init__(self, folder: Folder, programs: Path, say: Callable[[str], None]) -> None:
        self._folder, self._say = folder, say
        self._tail: deque[str] = deque(maxlen=20)
        self._ready = False
        self._start_decided = threading.Event()  # It is ready, or it never will be.
        settings = {"cluster_name": folder.label, **SETTINGS, **_sync_settings(folder, say)}
        options = [word for name, value in settings.items() for word in ("-c", f"{name}={value}")]
        self._process = folder.account.spawn(
            [programs / "postgres", "-D", folder.reachable_path() / folder.data.name, *options],
            keep=[folder.descriptor],
        )
        self.pid = self._process.pid
        try:
            self._watchdog = folder.account.spawn(["/bin/sh", "-c", _WATCHDOG, str(self.pid)], stdin=subprocess.PIPE)
        except BaseException:
            self._process.kill()
            self._process.communicate()
            raise
        self._reader = threading.Thread(target=self._read, name="postgres-log", daemon=True)
        self._reaper = threading.Thread(target=self._reap, name="postgres-exit", daemon=True)
        self._reader.start()
        self._reaper.start()

    def wait_until_ready(self) -> None:
        path = self._folder.path
        if not self._start_decided.wait(_SLOW_START):
            self._say(f"Postgres is still starting, and may be recovering from a crash. See {path / log.NAME}.")
            self._start_decided.wait()
        if not self._ready:
            remedy = f"Mend what its log reports ({path / log.NAME}), then try again."
            raise failures.of_program("Postgres did not start", "".join(self._tail), path, remedy)

    def wait(self) -> int:
        """Block until it has exited, and return its status."""
        self._reaper.join()
        return self._process.returncode

    def stop(self) -> None:
        # A fast shutdown, then an immediate one, then none. Each keeps every commit.
        for request in (signal.SIGINT, signal.SIGQUIT, signal.SIGKILL):
            self._process.send_signal(request)
            self._process.send_signal(signal.SIGCONT)  # A suspended process would not hear it.
            self._reaper.join(_SLOW_STOP)
            if not self._reaper.is_alive():
                return

    def drain(self) -> None:
        """Wait for the last lines to reach the log. They end when every process of this run has."""
        self._reader.join(_SLOW_START)

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._tail.append(line)
                log.append(self._folder, line)
                if _READY in line:
                    self._ready = True
                    self._start_decided.set()

    def _reap(self) -> None:
        self._process.wait()
        self._watchdog.kill()  # At once: the PID that it holds is now free for reuse.
        self._watchdog.communicate()
        if not self._ready:
            self._reader.join(1)  # For the reason, though a lingering child may hold the pipe open.
        self._start_decided.set()


def _sync_settings(folder: Folder, say: Callable[[str], None]) -> dict[str, str]:
    """Have Postgres sync through the drive's cache on macOS. It would panic where the file system refuses that."""
    if not disk.needs_full_sync():
        return {}
    with open(folder.data / "PG_VERSION", "rb") as probe:
        if disk.full_sync(probe.fileno()):
            return {"wal_sync_method": "fsync_writethrough"}
    say(f"The file system of {folder.path} cannot flush the drive's cache, so a power cut may lose recent mail.")
    return {"wal_sync_method": "fsync"}
