"""Runs git so that it only reads: it takes no lock, fetches nothing, and runs no program that a config names."""

import asyncio
import os
import signal
from contextlib import suppress
from dataclasses import dataclass, field

_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",  # or `status` would lock the index, and the agent's own `git add` fail
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",  # stops a partial clone's fetches where git is too old for the above
}
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}  # by the kind of an entry in `status --porcelain=v2`


class NoAnswer(Exception):
    """git did not answer. The text says why, in words that a result's reader is shown."""


@dataclass
class Status:
    branch: str | None = None
    commit: str | None = None
    dirty: set[str] = field(default_factory=set)  # staged, modified, deleted or untracked, and not ignored


async def status(root: str) -> Status:
    """Read a checkout's status. A submodule counts only by its commit, since looking inside would use its config."""
    options = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all"]
    found = Status()
    for entry in await _run(root, *await _without_filters(root), "status", *options, "--ignore-submodules=dirty"):
        match entry.split(" ", _FIELDS_BEFORE_PATH.get(entry[0], 2)):
            case "#", "branch.oid", commit if commit != "(initial)":
                found.commit = commit
            case "#", "branch.head", branch if branch != "(detached)":
                found.branch = branch
            case kind, *_, path if kind in _FIELDS_BEFORE_PATH:
                found.dirty.add(path.removesuffix("/"))
    return found


async def commit_of(root: str, revision: str) -> str:
    """Return the commit that a branch, a tag or a name such as HEAD~1 stands for."""
    lines = await _run(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return "".join(lines).strip()


async def is_pushed(root: str, commit: str) -> bool:
    """Tell whether any remote-tracking branch holds this commit."""
    return not await _run(root, "rev-list", "--max-count=1", commit, "--not", "--remotes", "--")


async def differences(root: str, steps: list[tuple[str | None, str]]) -> set[str]:
    """List the files that differ in any of these steps, each from one commit to another.

    A step with no start is from its commit's parents, so a merge has only the files that differ from all of them.
    """
    lines = "".join(f"{new} {old}\n" if old else f"{new}\n" for old, new in steps)
    options = ["--stdin", "-r", "-z", "-c", "--root", "--name-only", "--no-commit-id", "--no-renames"]
    return set(await _run(root, "diff-tree", *options, given=lines)) if steps else set()


async def files(root: str, commit: str) -> set[str]:
    return set(await _run(root, "ls-tree", "-r", "-z", "--name-only", commit))


async def _without_filters(root: str) -> list[str]:
    """Return the options that turn off each content filter, which `status` would run on a file that was touched."""
    keys = await _run(root, "config", "--list", "--name-only", "-z")
    filters = {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}
    if any("=" in name for name in filters):  # which `-c` cannot spell
        raise NoAnswer("git has a filter that cannot be turned off")
    settings = (f"{name}.{setting}" for name in filters for setting in ("clean=", "process=", "required=false"))
    return [word for setting in settings for word in ("-c", setting)]


async def _run(root: str, *arguments: str, given: str = "") -> list[str]:
    """Run git, and return its output, split at each NUL. If this is cancelled, git is killed."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        process = await asyncio.create_subprocess_exec(
            *("git", "-C", root, "-c", "core.fsmonitor=", *arguments),
            env=inherited | _ENVIRONMENT | {"GIT_CEILING_DIRECTORIES": os.path.dirname(root)},
            stdin=asyncio.subprocess.PIPE if given else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError:
        raise NoAnswer("git could not be run") from None
    try:
        output, _ = await process.communicate(given.encode() or None)
    except RuntimeError:  # how uvloop reports a git that has exited before it was given its input
        raise NoAnswer("git failed") from None
    finally:
        if process.returncode is None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise NoAnswer("git failed")
    return [os.fsdecode(entry) for entry in output.split(b"\0") if entry]
