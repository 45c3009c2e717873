"""Runs the private cluster under a state folder, or attaches to one that is running.

Two locks decide who does what. A coordinator holds the first for life, so a second one is refused.
Whoever runs Postgres, coordinator or command, holds the second, and others wait for that one.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from roger_contract.errors import RogerError
from roger_ops.postgres import data, failures, orphans, programs, url
from roger_ops.postgres.folder import COORDINATOR_LOCK, SERVER_LOCK, Folder, opened
from roger_ops.postgres.lock import POLL_SECONDS, Lock
from roger_ops.postgres.supervisor import Supervisor

LOCK_TIMEOUT_SECONDS = 120  # For another process's turn, which may include a fetch.
_RELEASE_SECONDS = 1  # A coordinator that was just killed takes a moment to let go.
_REMEDY = "Run as the user that owns it, or choose another state folder."


class Cluster:
    def __init__(self, url: str, pid: Callable[[], int]) -> None:
        self.url = url  # For asyncpg, as a superuser. It holds until the block ends, across restarts.
        self._pid = pid

    @property
    def pid(self) -> int:
        """The current postmaster."""
        return self._pid()


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def running(state_dir: str, *, say: Callable[[str], None] = _to_stderr) -> Iterator[Cluster]:
    """Own the cluster: create it on first use, keep it running, and stop it on exit."""
    with _entered(state_dir, _own, say) as cluster:
        yield cluster


@contextmanager
def attached(state_dir: str, *, say: Callable[[str], None] = _to_stderr) -> Iterator[Cluster]:
    """Use the cluster if a coordinator runs it, and otherwise run it for the duration."""
    with _entered(state_dir, _attach, say) as cluster:
        yield cluster


@contextmanager
def alone(state_dir: str, *, say: Callable[[str], None] = _to_stderr) -> Iterator[Cluster]:
    """Run the cluster for a command that no coordinator may run beside."""
    with _entered(state_dir, partial(_own, role="command"), say) as cluster:
        yield cluster


def exists(state_dir: str) -> bool:
    return os.path.isdir(os.path.join(state_dir, "postgres", "data"))


@contextmanager
def _entered(
    state_dir: str,
    enter: Callable[[ExitStack, Folder, Path, Callable[[str], None]], Callable[[], int]],
    say: Callable[[str], None],
) -> Iterator[Cluster]:
    path = Path(os.path.abspath(state_dir), "postgres")
    with ExitStack() as stack:
        with failures.translated(path, _REMEDY):  # Not around the yield: the caller's errors are its own.
            folder = stack.enter_context(opened(path))
            socket = stack.enter_context(url.short_path(folder))
            pid = enter(stack, folder, socket, say)
        yield Cluster(url.url_of(socket), pid)


def _own(
    stack: ExitStack, folder: Folder, _socket: Path, say: Callable[[str], None], role: str = "coordinator"
) -> Callable[[], int]:
    lock = _lock(stack, folder, COORDINATOR_LOCK)
    if not lock.acquire(_RELEASE_SECONDS):
        who = "Another" if lock.holder.startswith(role) else "A"
        advice = "Stop it, or choose another state folder." if role == "coordinator" else "Stop it first."
        raise RogerError("unavailable", f"{who} {lock.holder} is using {folder.path.parent}. {advice}")
    lock.record_holder(role)
    server = _lock(stack, folder, SERVER_LOCK)
    for _ in _attempts(server, folder, say):
        if server.acquire():
            break
    server.record_holder(role)
    return _serve(stack, folder, say)


def _attach(stack: ExitStack, folder: Folder, socket: Path, say: Callable[[str], None]) -> Callable[[], int]:
    server = _lock(stack, folder, SERVER_LOCK)
    for _ in _attempts(server, folder, say):
        if server.acquire():
            break
        # Another command's Postgres is not for sharing: it would stop under us.
        if server.holder.startswith("coordinator") and _ready_pid(folder) and url.is_listening(socket):
            return lambda: _attached_pid(folder)
    server.record_holder("command")
    return _serve(stack, folder, say)


def _serve(stack: ExitStack, folder: Folder, say: Callable[[str], None]) -> Callable[[], int]:
    orphans.clear(folder)  # First, so that nothing below touches data that is in use.
    folder.secure()
    data.remove_unfinished(folder)
    major = data.major_version(folder)
    found = programs.find(major, folder.account, say)
    if major is None:
        data.create(folder, found)
    supervisor = Supervisor(folder, found, say)
    stack.callback(supervisor.stop)
    supervisor.start()
    return lambda: supervisor.pid


def _lock(stack: ExitStack, folder: Folder, name: str) -> Lock:
    return stack.enter_context(closing(Lock(folder.open(name, os.O_RDWR))))


def _attempts(server: Lock, folder: Folder, say: Callable[[str], None]) -> Iterator[None]:
    """Pace the attempts to get at the cluster, and fail when time is up."""
    began, told = time.monotonic(), False
    while (waited := time.monotonic() - began) < LOCK_TIMEOUT_SECONDS:
        yield
        if waited > _RELEASE_SECONDS and not told:
            say(f"Waiting for a {server.holder} that is using {folder.path}.")
            told = True
        time.sleep(POLL_SECONDS)
    raise RogerError(
        "unavailable",
        f"Waited {LOCK_TIMEOUT_SECONDS} s for a {server.holder} that is using {folder.path}. "
        "See what it reports, or stop it, then try again.",
    )


def _ready_pid(folder: Folder) -> int | None:
    with suppress(FileNotFoundError):
        lines = folder.pid_file.read_bytes().splitlines()
        if lines and lines[-1].strip() == b"ready":
            return int(lines[0])
    return None


def _attached_pid(folder: Folder) -> int:
    if pid := _ready_pid(folder):
        return pid
    raise RogerError("unavailable", "The coordinator's Postgres has stopped. Try again.")
