"""Tells one project from another, by its origin and its root commit."""

import hashlib
import os
import re
import subprocess
from contextlib import suppress

from roger_contract import addresses
from roger_contract.models.link import Project
from roger_hostd.machine.workdirs import Workdir

_GIT_SECONDS = 20
_URL = re.compile(r"(?!file:)[\w+.-]+://(?:[^/]*@)?(?P<host>\[.*?\]|[^/:]*)(?::\d*)?(?P<path>.*)")
_SCP = re.compile(r"(?!file:)(?:[^/:]*@)?(?P<host>[^/:]+):(?P<path>.*)")


def describe(workdir: Workdir) -> Project | None:
    """Describe a checkout's project, or return None if it has neither an origin nor a commit. This runs git."""
    origin, root = workdir.origin and normal_origin(workdir.origin, workdir.root), _root_commit(workdir)
    if not (origin or root):
        return None
    mark = origin and hashlib.sha256(os.fsencode(origin)).hexdigest()
    owners = (origin or workdir.root).split("/")[:-1]
    longer = ["-".join([*owners[-depth:], workdir.workspace]) for depth in (1, 2)]
    names = [workdir.workspace, *longer, f"{workdir.workspace[:50]}-{(mark or root or '')[:8]}"]
    return Project(names=list(map(addresses.workspace_named_after, names)), origin=mark, root=root)


def normal_origin(origin: str, root: str) -> str:
    """Spell an origin without its scheme, user, password, port, letter case and `.git`."""
    if found := _URL.fullmatch(origin) or _SCP.fullmatch(origin):
        origin = f"{found['host']}/{found['path'].strip('/')}".lower()
    else:
        origin = os.path.realpath(os.path.join(root, origin.removeprefix("file://")))
    return origin.removesuffix(".git").rstrip("/")


def _root_commit(workdir: Workdir) -> str | None:
    """Ask git for the first commit. A shallow clone does not have it."""
    if os.path.exists(os.path.join(workdir.shared_dir or "", "shallow")):
        return None
    command = ["git", f"--git-dir={workdir.git_dir}", "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(
            command,
            env=environment | {"GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        )
        return done.stdout.decode().strip() or None
    return None
