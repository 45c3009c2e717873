"""Finds where a session works: its repository, workspace, branch and commit.

This reads git's files, because it runs for every command, and git may be missing or distrust the folder.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

from roger_contract import addresses, limits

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
    def origin(self) -> str | None:
        found = _ORIGIN.search(self._config())
        return found[1].strip() if found else None

    @property
    def workspace(self) -> str:
        """The name that the workspace has, unless another project had it first."""
        name = self.root
        if shared := self.shared_dir:
            name = (self.origin or shared).rstrip("/").removesuffix(".git").rstrip("/")
        return addresses.workspace_named_after(re.split(r"[/:\\]", name)[-1])

    @property
    def branch(self) -> str | None:
        return _branch_of(self._head())

    def branch_and_commit(self) -> tuple[str | None, str | None]:
        """Return both from one reading of HEAD, so that they belong together."""
        found, shared = self._head(), self.shared_dir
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

    def is_set(self, option: str) -> bool:
        """Tell whether the repository's config turns on an option of git's, such as ignorecase."""
        return bool(re.search(rf"^\s*{option}\s*=\s*true\s*$", self._config(), re.MULTILINE | re.IGNORECASE))

    def _config(self) -> str:
        return _read(os.path.join(shared, "config")) if (shared := self.shared_dir) else ""

    def _head(self) -> str:
        return _read(os.path.join(self.git_dir, "HEAD")) if self.git_dir else ""

    @property
    def shared_dir(self) -> str | None:
        """The git folder that all worktrees of the repository have in common."""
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
            return file.read().decode(errors="replace").replace("\0", "").strip()  # a crash can leave NULs
    except OSError:
        return ""
