"""Runs Postgres's programs as a user that they accept, in a clean environment."""

import grp
import os
import pwd
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from roger_contract.errors import RogerError

# Neither distributions nor systemd hand these out, and rootless containers still map them.
_SPARE_GROUPS = range(65532, 65519, -1)


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    @property
    def is_other_user(self) -> bool:
        """Whether we are root, and act as somebody else."""
        return self.uid != os.geteuid()

    @property
    def name(self) -> str:
        with suppress(KeyError):
            return pwd.getpwuid(self.uid).pw_name
        return str(self.uid)

    def spawn(
        self, command: Sequence[str | Path], *, keep: Sequence[int] = (), stdin: int = subprocess.DEVNULL
    ) -> subprocess.Popen[str]:
        """Start a program, with all its output on one pipe and the descriptors in `keep` left open."""
        libraries = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
        return subprocess.Popen(
            command,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC", **libraries},
            cwd="/",
            pass_fds=keep,
            start_new_session=True,  # Ctrl-C is for the owner, which needs Postgres while it shuts down.
            umask=0o077,
            user=self.uid if self.is_other_user else None,
            group=self.gid if self.is_other_user else None,
            extra_groups=[] if self.is_other_user else None,
        )

    def run(self, command: Sequence[str | Path], *, keep: Sequence[int] = ()) -> tuple[bool, str]:
        """Run a program to its end. Returns whether it succeeded, and its output."""
        with self.spawn(command, keep=keep) as process:
            try:
                output, _ = process.communicate()
            except BaseException:
                process.terminate()
                raise
        return process.returncode == 0, output

    def can_enter(self, folder: Path, *, keep: Sequence[int] = ()) -> bool:
        return self.run(["/bin/sh", "-c", 'cd "$0"', folder], keep=keep)[0]


def for_folder(status: os.stat_result) -> Account:
    """Choose whom to run Postgres as, for a cluster folder with this owner."""
    if os.geteuid() != 0:
        return Account(os.geteuid(), os.getegid())
    if status.st_uid != 0:  # `sudo roger host add` must leave a user's cluster that user's.
        return Account(status.st_uid, status.st_gid)
    # initdb insists on a known user, but any group will do. One that no other process has shuts the
    # user's other processes out of our folder, and keeps them from tracing Postgres.
    for name in ("nobody", "daemon"):
        with suppress(KeyError):
            user = pwd.getpwnam(name)
            return Account(user.pw_uid, next(filter(_is_unused, _SPARE_GROUPS), user.pw_gid))
    raise RogerError(
        "bad_config",
        "Postgres refuses to run as root, and this machine has no user `nobody` to run it as. "
        "Add that user, run as an ordinary user, or set databaseUrl.",
    )


def _is_unused(gid: int) -> bool:
    with suppress(KeyError):
        grp.getgrgid(gid)
        return False
    return True
