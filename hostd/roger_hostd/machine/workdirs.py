"""Finds where a session works: its repository, workspace, branch and commit.

This reads git's files, because it runs for every command, and git may be missing or distrust the folder.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

from roger_contract import addresses, globs, limits
from roger_contract.wire import invalid

_ORIGIN = re.compile(r'^\s*\[remote\s+"origin"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.MULTILINE | re.IGNORECASE)
_COMMIT = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")


@dataclass(frozen=True)
class Workdir:
    folder: str
    root: str
    git_dir: str | None = None

    @classmethod
    def of(cls, folder: str) -> "Workdir":
        folder = root = os.path.realpath(folder)
        while True:
            marker = os.path.join(root, ".git")
            if os.path.isdir(marker):
                return cls(folder, root, marker)
            if (pointer := _read(marker)).startswith("gitdir:"):  # a worktree or a submodule
                return cls(folder, root, os.path.join(root, pointer.removeprefix("gitdir:").strip()))
            if root == os.path.dirname(root):
                return cls(folder, folder)
            root = os.path.dirname(root)

    @property
    def workspace(self) -> str:
        name = self.root
        if shared := self._shared_dir():
            origin = _ORIGIN.search(_read(os.path.join(shared, "config")))
            name = (origin[1].strip() if origin else shared).rstrip("/").removesuffix(".git").rstrip("/")
        return addresses.workspace_named_after(re.split(r"[/:\\]", name)[-1])

    @property
    def branch(self) -> str | None:
        return _branch_of(self._head())

    def branch_and_commit(self) -> tuple[str | None, str | None]:
        """Return both from one reading of HEAD, so that they belong together."""
        found, shared = self._head(), self._shared_dir()
        branch = _branch_of(found)
        if shared and found.startswith("ref: "):
            reference = found.removeprefix("ref: ")
            found = _read(os.path.join(shared, reference)) or _packed(shared, reference)
        return branch, found if _COMMIT.fullmatch(found) else None

    def relative(self, path: str) -> str | None:
        """Return a path as claims spell it, or None if it is outside the repository."""
        if not os.path.isabs(path):
            return path
        real = PurePath(os.path.realpath(path))
        if real.is_relative_to(self.root):
            return str(real.relative_to(self.root))
        # On macOS, realpath leaves one folder several spellings: by letter case, Unicode form or firmlink.
        for folder in (real, *real.parents):
            with suppress(OSError):
                if os.path.samefile(folder, self.root):
                    return str(real.relative_to(folder))
        return None

    def claim_key(self, key: str) -> str:
        """Normalise a path claim's key. Only this host knows the root, and whether a name such as v1.2 is a folder."""
        if not key.startswith(globs.PREFIX):
            return key
        written = key.removeprefix(globs.PREFIX)
        if (path := self.relative(written)) is None:
            raise invalid(f"{written[:80]} is outside the repository, {self.root}.", "keys")
        is_folder = written.endswith("/") or (path and os.path.isdir(os.path.join(self.root, path)))
        return globs.normal_key(globs.PREFIX + path + ("/" if is_folder else ""))

    def _head(self) -> str:
        return _read(os.path.join(self.git_dir, "HEAD")) if self.git_dir else ""

    def _shared_dir(self) -> str | None:
        return self.git_dir and os.path.normpath(
            os.path.join(self.git_dir, _read(os.path.join(self.git_dir, "commondir")))
        )


def _branch_of(head: str) -> str | None:
    name = head.removeprefix("ref: refs/heads/")
    return name[: limits.NAME_CHARS] if name not in (head, ".invalid") else None  # reftable's placeholder


def _packed(git_dir: str, reference: str) -> str:
    lines = _read(os.path.join(git_dir, "packed-refs")).splitlines()
    return next((line.split()[0] for line in lines if line.endswith(" " + reference)), "")


def _read(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb", buffering=0) as file:  # text mode is much slower, and each task reads several files
            return file.read().decode(errors="replace").strip()
    except OSError:
        return ""
