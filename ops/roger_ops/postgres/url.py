"""Makes the URL by which clients reach the socket, however deep or oddly named its folder is."""

import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from roger_ops.postgres.data import ROLE
from roger_ops.postgres.folder import PORT, Folder

_LONGEST_PATH = 103  # Bytes, on macOS. Linux allows 107.
_THIS_PROCESS = Path("/proc/self")


@contextmanager
def short_path(folder: Folder) -> Iterator[Path]:
    """Provide a path to the socket that fits a socket address and a URL, while the block lasts."""
    inner = folder.socket.relative_to(folder.path)
    if _fits(folder.socket):
        yield folder.socket
    elif _THIS_PROCESS.exists():
        # With our PID in place of `self`, it also works for this user's other processes.
        yield _THIS_PROCESS.resolve() / "fd" / str(folder.descriptor) / inner
    else:
        with tempfile.TemporaryDirectory(prefix="roger-", dir="/tmp") as private:  # $TMPDIR may be too long.
            link = Path(private, "pg")
            link.symlink_to(folder.path)
            yield link / inner


def url_of(path: Path) -> str:
    # What the URL leaves out, a client would take from the user's PG* variables.
    options = f"host={quote(str(path.parent))}&port={PORT}&sslmode=disable&target_session_attrs=any"
    return f"postgresql://{ROLE}@/postgres?{options}"


def is_listening(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        return probe.connect_ex(str(path)) == 0


def _fits(path: Path) -> bool:
    text = str(path)
    # Clients split hosts at commas, even escaped ones.
    return text.isascii() and len(text) <= _LONGEST_PATH and "," not in text
