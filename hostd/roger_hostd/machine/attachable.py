"""Decides which files an agent may attach through its tools.

The daemon reads them, so the harness's permissions never see it. Without this rule, a message could talk an agent into
mailing a key that its harness would not let it read.
"""

import os
import subprocess
import tempfile
from pathlib import PurePath

from roger_contract.errors import RogerError
from roger_hostd.machine import own_secrets, source_files
from roger_hostd.machine.workdirs import Workdir

_GIT_SECONDS = 10


def check(path: str, checkout: Workdir | None, copies: str) -> None:
    """Refuse a file unless it is in this checkout or the temporary folder, and git does not ignore it. It blocks.

    A copy of an earlier attachment may be passed on too, since any session can read all mail.
    """
    real = PurePath(os.path.realpath(path))
    if _is_in(real, copies):
        return
    home = PurePath(os.path.realpath(os.path.expanduser("~")))
    # An agent that was started in its user's home has no checkout, even if the dotfiles there are in git.
    if checkout and checkout.git_dir and _is_in(real, checkout.root) and not _is_in(home, checkout.root):
        top = checkout.root
    elif any(_is_temporary(real, folder, home) for folder in (tempfile.gettempdir(), "/tmp")):
        top = None
    else:
        raise _refusal(path, "is outside your checkout and the temporary folder")
    source_files.check(path)
    if own_secrets.is_in_state_folder(real) or ".git" in map(str.lower, real.relative_to(top or "/").parts):
        raise _refusal(path, "is among git's or Roger-Wilco's own files")
    if own_secrets.holds_secrets(real):
        raise source_files.refusal(path, "holds Roger-Wilco's own credentials or keys. Leave it out", "forbidden")
    # A repository within another may be ignored there as a whole.
    while str(real) != top and (repository := Workdir.of(str(real.parent))).git_dir and real != real.parent:
        if problem := _ask_git(repository.root, str(real)):
            raise _refusal(path, problem)
        real = PurePath(repository.root)


def _is_in(path: PurePath, folder: str) -> bool:
    return path.is_relative_to(os.path.realpath(folder))


def _is_temporary(path: PurePath, folder: str, home: PurePath) -> bool:
    """Tell whether a file is in this temporary folder. A home within it, as in a container, is still a home."""
    is_in_home = path.is_relative_to(home) and PurePath(os.path.realpath(folder)) in home.parents
    return _is_in(path, folder) and not is_in_home


def _ask_git(root: str, path: str) -> str | None:
    """Return what git has against a path. If it cannot say, that counts against it too."""
    command = ["git", "-C", root, "-c", "core.fsmonitor=false", "check-ignore", "--quiet", "--", path]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        status = subprocess.run(
            command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS, check=False
        ).returncode
    except (OSError, subprocess.TimeoutExpired):
        status = -1
    return {0: "is ignored by git", 1: None}.get(status, "may be ignored by git, which could not be asked")


def _refusal(path: str, problem: str) -> RogerError:
    advice = f"If it holds no secret, copy it to {tempfile.gettempdir()}, and attach the copy"
    return source_files.refusal(path, f"{problem}. {advice}", "forbidden")
