"""Fetches Postgres from conda-forge, into a cache that all of a user's state folders share.

Conda writes the prefix into what it installs, so a copy cannot be built aside and renamed.
It counts only once it has a marker, which `download` writes last.
"""

import fcntl
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from roger_contract.errors import RogerError
from roger_ops.postgres import failures

CACHE = "ROGER_WILCO_CACHE_DIR"
MARKER = ".complete"
_TIMEOUT = 900  # Seconds: about 50 MB over a poor link.


def provide(majors: range, say: Callable[[str], None]) -> Path:
    """Return the programs of the newest cached copy among `majors`, fetching one if there is none."""
    cache = cache_folder()
    with failures.translated(cache, f"Set {CACHE} to a folder that you can write to."):
        if programs := _cached(cache, majors):
            return programs
        _make_reachable(cache)
        with open(cache / "postgres.lock", "a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say("Waiting for another process to finish fetching Postgres.")
                fcntl.flock(lock, fcntl.LOCK_EX)
            return _cached(cache, majors) or _fetch(cache, majors, lock.fileno(), say)


def cache_folder() -> Path:
    if chosen := os.environ.get(CACHE):
        return Path(chosen).expanduser().resolve()
    if os.geteuid() == 0:  # Root's home is closed to the user that runs Postgres.
        return Path("/Library/Caches" if sys.platform == "darwin" else "/var/cache", "roger-wilco")
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "roger-wilco").resolve()


def prefix_of(cache: Path, major: int) -> Path:
    return cache / f"postgres-{major}"


def _cached(cache: Path, majors: range) -> Path | None:
    for major in reversed(majors):
        prefix = prefix_of(cache, major)
        with suppress(FileNotFoundError):
            # The marker names the prefix, since a copy that was moved no longer works.
            if (prefix / MARKER).read_bytes() == bytes(prefix):
                return prefix / "bin"
    return None


def _make_reachable(folder: Path) -> None:
    """Make the missing folders, so that any user can enter those whatever the umask is."""
    if not folder.exists():
        _make_reachable(folder.parent)
        with suppress(FileExistsError):
            folder.mkdir()
            folder.chmod(0o755)


def _fetch(cache: Path, majors: range, lock: int, say: Callable[[str], None]) -> Path:
    wanted = f"Postgres {majors.start}" + (" or newer" if len(majors) > 1 else "")
    say(f"Fetching {wanted} from conda-forge into {cache}. This happens once.")
    what = f"Could not fetch {wanted} from conda-forge"
    if len(majors) == 1:
        what += ", and the data needs exactly that version"
    remedy = f"Check the network and try again, install {wanted}, or set databaseUrl."
    # A child does the work: it needs a umask of its own, and rattler's threads outlive a call.
    module = [sys.executable, "-P", "-m", "roger_ops.postgres.download"]
    try:
        done = subprocess.run(
            [*module, str(cache), str(majors.start), str(majors.stop)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if os.isatty(2) else subprocess.STDOUT,  # A terminal gets progress bars.
            text=True,
            errors="replace",
            pass_fds=[lock],  # If we are killed, the cache stays locked for as long as the child writes.
            start_new_session=True,
            umask=0o022,
            timeout=_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise RogerError("unavailable", f"{what}. It took over {_TIMEOUT // 60} minutes. {remedy}") from None
    if programs := _cached(cache, majors):
        say(f"Fetched {programs.parent.name.replace('postgres-', 'Postgres ')}.")
        return programs
    raise failures.of_program(what, done.stdout, cache, remedy)
