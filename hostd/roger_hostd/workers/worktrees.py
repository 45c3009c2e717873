"""Makes a worker's git worktree and branch, and removes them only if they hold nothing that would be lost."""

import hashlib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from roger_contract.errors import RogerError
from roger_contract.wire import invalid
from roger_hostd.machine import disk
from roger_hostd.machine.workdirs import Workdir
from roger_hostd.workers import environment, programs

_FOLDER = ".roger"
_BRANCHES = "roger/"
_SECONDS = 600  # a large checkout, with its hooks


def safe_name(alias: str) -> str:
    """Name a folder, a branch or a tmux session after an alias, which may hold what means something to each."""
    name = re.sub(r"[^a-z0-9_-]", "_", alias)
    return name if name == alias else f"{name}-{hashlib.sha256(alias.encode()).hexdigest()[:6]}"


@dataclass(frozen=True)
class Worktree:
    git: str
    repository: str  # the checkout that it lies in
    name: str

    @classmethod
    def of(cls, checkout: Workdir, alias: str, git: str) -> "Worktree":
        """Place an alias's worktree in the repository's main checkout, whose folder the harness already trusts."""
        parent, name = os.path.split(checkout.shared_dir or "")
        return cls(git, parent if name == ".git" else checkout.root, safe_name(alias))

    @property
    def path(self) -> str:
        return os.path.join(self.repository, _FOLDER, "worktrees", self.name)

    @property
    def branch(self) -> str:
        return _BRANCHES + self.name

    def exists(self) -> bool:
        return os.path.isfile(os.path.join(self.path, ".git"))

    async def make(self, start: Workdir, variables: Mapping[str, str]) -> None:
        """Make the worktree unless it is there. A new branch begins at the commit that `start` has checked out."""
        if self.exists():
            return
        try:
            commit = (await self._git(start.root, "rev-parse", "--verify", "HEAD", variables=variables)).strip()
        except programs.Failed as failure:
            text = f"worktree: {start.root} has no commit to begin from ({failure.complaint})."
            raise invalid(text, "worktree") from None
        with disk.translated_errors(self.repository):
            os.makedirs(parent := os.path.dirname(self.path), exist_ok=True)
            Path(parent, ".gitignore").write_text("*\n")
        if not os.path.exists(self.path):
            with suppress(programs.Failed):  # git may still list one whose folder was deleted by hand
                await self._git(self.repository, "worktree", "remove", self.path)
        how = [self.path, self.branch] if await self._has_branch() else ["-b", self.branch, self.path, commit]
        await self._git(self.repository, "worktree", "add", "--quiet", *how, variables=variables)

    async def remove(self) -> str | None:
        """Remove the worktree and its branch, or say why they are kept. In any doubt they are."""
        try:
            if reasons := await self._work_in_it():
                return " and ".join(reasons)
            if self.exists():
                await self._git(self.repository, "worktree", "remove", self.path)  # which checks once more
            if await self._has_branch():
                await self._git(self.repository, "branch", "-D", self.branch)
        except RogerError as error:
            return error.message.rstrip(".")
        return None

    async def _work_in_it(self) -> list[str]:
        """Describe what is uncommitted, and what only workers' branches have."""
        folder, changes, own = self.repository, 0, [_BRANCHES + "*"]
        tips = [f"refs/heads/{self.branch}"] if await self._has_branch() else []
        if self.exists():
            folder, tips = self.path, [*tips, "HEAD"]
            status = await self._git(
                folder, "status", "--porcelain", "--untracked-files=all", "--ignore-submodules=none"
            )
            changes = len(status.splitlines())
            own += (await self._git(folder, "branch", "--show-current")).split()
        others = ["--not", *(f"--exclude={pattern}" for pattern in own), "--branches", "--"]
        commits = int(await self._git(folder, "rev-list", "--count", *tips, *others)) if tips else 0
        counts = ((changes, "file", "not committed"), (commits, "commit", "not merged"))
        return [f"{n} {thing} is {how}" if n == 1 else f"{n} {thing}s are {how}" for n, thing, how in counts if n]

    async def _has_branch(self) -> bool:
        return bool(await self._git(self.repository, "branch", "--list", self.branch))

    async def _git(self, folder: str, *arguments: str, variables: Mapping[str, str] | None = None) -> str:
        variables = variables or environment.inherited(os.environ)
        return await programs.run([self.git, "-C", folder, *arguments], variables, _SECONDS)
