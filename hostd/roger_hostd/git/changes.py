"""Records a checkout as it is when a task is delivered, and finds the files that have changed since."""

import asyncio
import hashlib
import os
import stat
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import NamedTuple

from roger_contract import limits
from roger_hostd.git import commands, reflog
from roger_hostd.git.commands import Status
from roger_hostd.machine.workdirs import Workdir

_MOST_DIRTY = 2000  # files that a snapshot records
_HASHED_BYTES = 32 * limits.MIB  # for one snapshot. Further files are known by their size and time
_FILE_CLOCK = 5 if sys.platform == "linux" else time.CLOCK_REALTIME  # Linux dates files by CLOCK_REALTIME_COARSE
_ABSENT, _WRITTEN_SINCE = "absent", "written since"


@dataclass(frozen=True)
class Snapshot:
    """The files that were dirty a moment after a delivery. It is stored as JSON, with the names of its fields."""

    commit: str | None
    files: dict[str, tuple[str, int]]  # the signature of each, and when it was last written

    @classmethod
    def of(cls, root: str, status: Status) -> "Snapshot | None":
        """Read the dirty files, unless there are too many. It belongs on a thread."""
        if len(status.dirty) > _MOST_DIRTY:
            return None
        files, room = {}, _HASHED_BYTES
        for name in sorted(status.dirty):
            signature, hashed = _signature(os.path.join(root, name), room)
            files[name], room = (signature, _written_at(root, name)), room - hashed
        return cls(status.commit, files)


@dataclass(frozen=True)
class Baseline:
    """A checkout at one moment. It is stored as JSON, with the names of its fields."""

    root: str
    at_ns: int
    commit: str | None
    reflog_size: int
    dirty: dict[str, str] | None = None  # the signature of each file that was dirty, if that is known

    @classmethod
    def begin(cls, checkout: Workdir) -> "Baseline":
        """Record what takes no run of git, so that no delivery waits for one."""
        now = time.clock_gettime_ns(_FILE_CLOCK)
        return cls(checkout.root, now, checkout.branch_and_commit()[1], reflog.size(checkout))

    def completed(self, snapshot: Snapshot | None) -> "Baseline":
        """Add the files that were dirty. One that was written between this moment and the snapshot has changed."""
        if snapshot is None:
            return self
        # With reftable, which has no reflog file either, only git can name the commit.
        commit = self.commit or (None if reflog.size(Workdir.of(self.root)) else snapshot.commit)
        files = snapshot.files.items()
        dirty = {name: signature if at < self.at_ns else _WRITTEN_SINCE for name, (signature, at) in files}
        return replace(self, commit=commit, dirty=dirty)

    def of_worktree(self, checkout: Workdir) -> "Baseline | None":
        """Return the baseline of another worktree at the same moment, if its reflog tells where it stood."""
        if not (moves := reflog.moves(checkout)):
            return None
        earlier = [move for move in moves if move.at < self.at_ns // 10**9]
        start = earlier[-1] if earlier else moves[0]
        return Baseline(checkout.root, self.at_ns, start.new, start.end, None if earlier else {})


class Changes(NamedTuple):
    own: set[str]
    brought_in: set[str]  # only by a merge, a rebase, a reset or a checkout


async def since(baseline: Baseline, checkout: Workdir, now: Status) -> Changes:
    committed = await _committed(baseline, checkout.root, now)
    own = await _committed_here(baseline, checkout, now, committed) if committed else committed
    changed = await asyncio.to_thread(_without_untouched, baseline, own | now.dirty)
    return Changes(changed, committed - own - changed)


async def _committed(baseline: Baseline, root: str, now: Status) -> set[str]:
    """List the files that differ between the commit of then and that of now."""
    if baseline.commit == now.commit:
        return set()
    if baseline.commit and now.commit:
        return await commands.differences(root, [(baseline.commit, now.commit)])
    return await commands.files(root, baseline.commit or now.commit or "")


async def _committed_here(baseline: Baseline, checkout: Workdir, now: Status, committed: set[str]) -> set[str]:
    """Pick the files that a commit in this checkout has touched. Without a whole reflog, that may be any of them."""
    moves = [move for move in reflog.moves(checkout, baseline.reflog_size) if move.old != move.new]
    is_whole = moves and (moves[0].old, moves[-1].new) == (baseline.commit, now.commit)
    if not is_whole or all(move.reason.startswith("commit:") for move in moves):
        return committed
    steps = [(m.old if m.reason.startswith("commit (amend)") else None, m.new) for m in moves if m.is_own and m.new]
    return committed & await commands.differences(checkout.root, steps)


def _without_untouched(baseline: Baseline, names: set[str]) -> set[str]:
    """Leave out what was dirty and is still the same. Add what was dirty and differs, as when an edit is undone."""
    if baseline.dirty is None:
        return {name for name in names if _written_at(baseline.root, name) >= baseline.at_ns}
    same = {name for name, then in baseline.dirty.items() if _is_same(os.path.join(baseline.root, name), then)}
    return (names | baseline.dirty.keys()) - same


def _written_at(root: str, name: str) -> int:
    """Return when a file was last written or, if it is gone, its nearest folder."""
    for path in (PurePath(name), *PurePath(name).parents):
        with suppress(OSError):
            return os.lstat(os.path.join(root, path)).st_ctime_ns
    return time.time_ns()


def _is_same(path: str, signature: str) -> bool:
    return signature == _signature(path, _HASHED_BYTES if signature.startswith("sha256") else -1)[0]


def _signature(path: str, room: int) -> tuple[str, int]:
    """Return a text that changes with a file's content, and how many bytes of the room it took to hash."""
    try:
        info = os.lstat(path)
        if stat.S_ISLNK(info.st_mode):
            return f"link {os.readlink(path)}", 0
    except OSError:
        return _ABSENT, 0
    if stat.S_ISDIR(info.st_mode):
        is_repository = os.path.exists(os.path.join(path, ".git"))
        return f"commit {Workdir.of(path).branch_and_commit()[1]}" if is_repository else _ABSENT, 0
    if stat.S_ISREG(info.st_mode) and info.st_size <= room:
        with suppress(OSError), open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
            return f"sha256 {digest} {info.st_mode & stat.S_IXUSR:o}", info.st_size
    return f"stat {info.st_mode:o} {info.st_size} {info.st_mtime_ns}", 0
