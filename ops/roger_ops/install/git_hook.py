"""`roger install git`: adds the check of claims to the current repository's pre-commit hook, and takes it out.

The check is a script in the repository's own git folder. The hook gets one line, which runs that script if it is
there. So a hook that is tracked, or that other repositories share, does nothing new anywhere else.
"""

import difflib
import os
import re
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from roger_contract.errors import RogerError
from roger_ops import atomic_files, pre_commit
from roger_ops.install.harnesses import Setup

NAME, TITLE = "git", "Git"

_CHECK = "roger-pre-commit"
_LINE = f'roger_check="$(git rev-parse --git-common-dir)/{_CHECK}"; [ ! -x "$roger_check" ] || "$roger_check" || exit 1'
_MARK = "  # roger install git"
_SHELL_SCRIPT = re.compile(rb"#! *\S*/(env +)?(ba|da|z|k)?sh\b.*\n")
_ASIDE = ".before-roger"
# The hooks that we write ourselves, before the line is put in.
_EMPTY = b"#!/bin/sh\n# Made by `roger install git`.\n"
_CHAIN = _EMPTY + f'former="$(dirname "$0"){_ASIDE}/pre-commit"; [ ! -x "$former" ] || exec "$former" "$@"\n'.encode()


@dataclass
class _Plan:
    files: list[dict[str, str]] = field(default_factory=list)
    steps: list[Callable[[], None]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def write(self, path: Path, before: bytes | None, after: bytes | None, mode: int = 0o755) -> None:
        """Plan to create, change or delete a file."""
        if before != after:
            old, new = ((text or b"").decode(errors="replace").splitlines() for text in (before, after))
            diff = "\n".join(difflib.unified_diff(old, new, str(path), str(path), n=0, lineterm=""))
            action = "create" if before is None else "remove" if after is None else "change"
            self.files.append({"path": str(path), "action": action, "diff": diff})
            self.steps.append(path.unlink if after is None else partial(_write, path, after, mode))


def execute(setup: Setup | None, *, dry_run: bool) -> dict[str, Any]:
    """Install `setup`, or uninstall if there is none, and return the outcome as --json shows it."""
    plan = _Plan()
    try:
        common = Path(_git(".", "rev-parse", "--git-common-dir")).resolve()
        with atomic_files.errors_explained(str(common / _CHECK)):
            for hook, is_shared in _hooks(common).items():
                line = os.fsencode(_LINE + _MARK + (f", for {str(common)!a}" if is_shared else "") + "\n")
                (_add if setup else _remove)(plan, hook, line)
                if setup and not hook.is_relative_to(common) and plan.files:
                    plan.notes.append(f"core.hooksPath names {hook.parent}. The line does nothing in any other clone.")
            plan.write(common / _CHECK, _read(common / _CHECK), _check(setup) if setup else None)
            for step in () if dry_run else plan.steps:
                step()
    except RogerError as error:
        return {"name": NAME, "changed": False, "files": [], "notes": []} | error.to_wire()
    files = [{key: value for key, value in file.items() if dry_run or key != "diff"} for file in plan.files]
    return {"name": NAME, "changed": bool(files), "files": files, "notes": plan.notes}


def is_installed() -> bool:
    try:
        return Path(_git(".", "rev-parse", "--git-common-dir"), _CHECK).exists()
    except RogerError:
        return False


def _hooks(common: Path) -> dict[Path, bool]:
    """Find the hook of each worktree, since core.hooksPath may be relative, and whether it is outside them all."""
    listed = _git(".", "worktree", "list", "--porcelain").splitlines()
    trees = [Path(line.removeprefix("worktree ")).resolve() for line in listed if line.startswith("worktree ")]
    folders = [(tree / _git(tree, "rev-parse", "--git-path", "hooks")).resolve() for tree in trees if tree.is_dir()]
    return {folder / "pre-commit": not any(map(folder.is_relative_to, (common, *trees))) for folder in folders}


def _add(plan: _Plan, hook: Path, line: bytes) -> None:
    if hook.parent.exists() and not hook.parent.is_dir():
        raise RogerError("bad_config", f"core.hooksPath is {hook.parent}, so git runs no hooks here. Unset it first.")
    text = _read(hook)
    if text and line in text:
        return
    if not os.path.lexists(hook):
        plan.write(hook, None, _with_line(_EMPTY, line))
    elif text and _SHELL_SCRIPT.match(text) and os.access(hook, os.X_OK) and not hook.is_symlink():
        plan.write(hook, text, _with_line(text, line), hook.stat().st_mode & 0o7777)
    elif os.path.lexists(aside := _aside(hook)):
        raise RogerError("already_exists", f"{aside} is from an earlier install. Delete its folder, and try again.")
    else:
        plan.steps.append(partial(_move_aside, hook))
        plan.write(hook, b"", _with_line(_CHAIN, line))
        plan.notes.append(f"The hook that was there is now {aside}, and runs after the check.")


def _remove(plan: _Plan, hook: Path, line: bytes) -> None:
    if not (text := _read(hook)) or line not in text:
        return
    rest = text.replace(line, b"")
    plan.write(hook, text, None if rest in (_EMPTY, _CHAIN) else rest, hook.stat().st_mode & 0o7777)
    if rest == _CHAIN and os.path.lexists(_aside(hook)):
        plan.files[-1]["action"] = "change"
        plan.steps.append(partial(_move_back, hook))


def _with_line(script: bytes, line: bytes) -> bytes:
    """Put the line first, since a hook may end in `exec` or `exit`."""
    shebang, _, rest = script.partition(b"\n")
    return shebang + b"\n" + line + rest


def _aside(hook: Path) -> Path:
    return hook.parent.with_name(hook.parent.name + _ASIDE) / hook.name


def _move_aside(hook: Path) -> None:
    """Move a hook that cannot take the line to where it has the same name, depth and neighbours: it may go by those."""
    aside = _aside(hook)
    aside.parent.mkdir(exist_ok=True)
    for neighbour in hook.parent.iterdir():
        if neighbour != hook and not os.path.lexists(link := aside.with_name(neighbour.name)):
            link.symlink_to(Path("..", hook.parent.name, neighbour.name))
    hook.rename(aside)


def _move_back(hook: Path) -> None:
    aside = _aside(hook)
    aside.rename(hook)
    for link in filter(Path.is_symlink, list(aside.parent.iterdir())):
        link.unlink()
    if not any(aside.parent.iterdir()):
        aside.parent.rmdir()


def _check(setup: Setup) -> bytes:
    command = [*setup.roger, "hook", "git", *(["--config", setup.config] if setup.config else [])]
    return os.fsencode(
        "#!/bin/sh\n"
        "# Stops a commit of files that somebody else has claimed. `roger uninstall git` takes this out.\n"
        f"[ -x {shlex.quote(command[0])} ] || exit 0\n"
        f"{shlex.join(command)}\n"
        f"[ $? -ne {pre_commit.REFUSED} ]\n"
    )


def _git(folder: str | Path, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise RogerError("bad_config", f"Cannot run git: {error.strerror}. Install it first.") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise RogerError("not_found", f"Run this inside a repository. git says: {said}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _write(path: Path, text: bytes, mode: int) -> None:
    with atomic_files.writing(str(path), mode) as file:
        file.write(text)
