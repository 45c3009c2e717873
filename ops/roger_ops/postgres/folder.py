"""Lays out the cluster's folder, sets its permissions, and lets Postgres reach it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from roger_contract.errors import RogerError
from roger_ops.postgres.account import Account, for_folder

COORDINATOR_LOCK = "coordinator.lock"
SERVER_LOCK = "server.lock"
PORT = 5432  # It only names the socket.


@dataclass(frozen=True)
class Folder:
    path: Path
    descriptor: int
    account: Account

    @property
    def data(self) -> Path:
        return self.path / "data"

    @property
    def pid_file(self) -> Path:
        return self.data / "postmaster.pid"

    @property
    def socket(self) -> Path:
        return self.path / "socket" / f".s.PGSQL.{PORT}"

    @property
    def label(self) -> str:
        """The cluster's name, which each of its processes shows in `ps`. A copy of the folder has another."""
        status = os.fstat(self.descriptor)
        return f"roger-wilco-{status.st_dev:x}-{status.st_ino:x}"

    def open(self, name: str, flags: int) -> int:
        """Open or make a file of ours. It belongs to the folder's owner, even when root makes it."""
        descriptor = os.open(name, flags | os.O_CREAT | os.O_NOFOLLOW, 0o600, dir_fd=self.descriptor)
        if self.account.is_other_user:
            os.fchown(descriptor, os.fstat(self.descriptor).st_uid, -1)
        return descriptor

    def secure(self) -> None:
        """Let Postgres in, and nobody else. These permissions are all that guards the socket."""
        if os.fstat(self.descriptor).st_uid == self.account.uid:
            os.fchmod(self.descriptor, 0o700)
        elif self.account.is_other_user:
            os.fchown(self.descriptor, -1, self.account.gid)
            os.fchmod(self.descriptor, 0o710)
        else:
            raise PermissionError("it belongs to another user")
        self.socket.parent.mkdir(0o700, exist_ok=True)
        self.give_to_postgres(self.socket.parent)
        if self.data.exists():
            self.give_to_postgres(self.data)

    def give_to_postgres(self, inner: Path) -> None:
        """Make an inner folder Postgres's alone. A restored copy often has other owners and modes."""
        uid, gid = self.account.uid, self.account.gid
        descriptor = os.open(inner, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            os.fchmod(descriptor, 0o700)
            if os.fstat(descriptor).st_uid != uid:
                for _, folders, files, parent in os.fwalk(dir_fd=descriptor):
                    for name in folders + files:
                        os.chown(name, uid, gid, dir_fd=parent, follow_symlinks=False)
                os.fchown(descriptor, uid, gid)  # Last, so that an interrupted pass is repeated.
        finally:
            os.close(descriptor)

    def reachable_path(self) -> Path:
        """Return a path by which Postgres's programs can reach the folder. They must inherit `descriptor`."""
        if not self.account.is_other_user:
            return self.path
        # The second path bypasses closed parents, such as root's home. Children inherit it too.
        for path in (self.path, Path(f"/proc/self/fd/{self.descriptor}")):
            if self.account.can_enter(path, keep=[self.descriptor]):
                return path
        raise RogerError(
            "bad_config",
            f"Postgres refuses to run as root, and the user {self.account.name} cannot reach {self.path}. "
            "Choose a state folder whose parents every user may enter, or run as an ordinary user.",
        )


@contextmanager
def opened(path: Path) -> Iterator[Folder]:
    path.parent.mkdir(0o711 if os.geteuid() == 0 else 0o700, parents=True, exist_ok=True)
    path.mkdir(0o700, exist_ok=True)
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        names = set(os.listdir(descriptor)) - {"lost+found"}
        if names and not names & {COORDINATOR_LOCK, SERVER_LOCK}:
            raise RogerError(
                "bad_config",
                f"{path} holds files that Roger-Wilco did not make. Move it, or choose another state folder.",
            )
        yield Folder(path, descriptor, for_folder(os.fstat(descriptor)))
    finally:
        os.close(descriptor)
