"""Reads claims' keys and paths as a checkout's file system does: its links, files, folders and letter case."""

import os
import re
import sys
from contextlib import suppress
from itertools import takewhile

from roger_contract import globs, limits
from roger_contract.errors import RogerError
from roger_contract.models.claims import Disk
from roger_contract.wire import invalid
from roger_hostd.machine.workdirs import Workdir


def to_claim(workdir: Workdir, keys: list[str]) -> tuple[list[str], Disk]:
    """Return the normal keys that these stand for, and what the disk says about them."""
    found: list[str] = []
    for key in globs.expanded(keys):
        found += _path_keys(workdir, key) if key.startswith(globs.PREFIX) else [key, *_named_by(workdir, key)]
    if len(found := list(dict.fromkeys(found))) > limits.CLAIM_KEYS:
        raise invalid(
            f"keys: these stand for {len(found)}, and the most is {limits.CLAIM_KEYS}. Use a wildcard.", "keys"
        )
    paths = {key: key.removeprefix(globs.PREFIX) for key in found if key.startswith(globs.PREFIX)}
    files = [key for key, path in paths.items() if os.path.isfile(os.path.join(workdir.root, path))]
    return found, Disk(files=files, folding=folding(workdir))


def to_release(workdir: Workdir, keys: list[str]) -> dict[str, list[str]]:
    """Map each of the normal keys that these stand for to the others that claiming it may have taken."""
    spellings = {}
    for key in globs.expanded(keys):
        is_path = key.startswith(globs.PREFIX)
        first, *others = _path_keys(workdir, key) if is_path else [key, *_named_by(workdir, key, may_be_gone=True)]
        spellings[first] = others
    return spellings


def names(workdir: Workdir, path: str) -> list[str]:
    """List a file's names from the root: as it is written, and where its links lead. Outside the root it has none."""
    whole = os.path.join(workdir.root, path)
    if not os.path.isabs(path):
        written: str | None = globs.normal_path(path)
    elif os.path.normpath(path).startswith(workdir.root + "/"):
        written = os.path.relpath(path, workdir.root)
    else:
        folder = workdir.relative(os.path.dirname(path))
        written = folder and os.path.join(folder, os.path.basename(path))
    found = (os.path.normpath(name) for name in (written, workdir.relative(whole)) if name is not None)
    return list(dict.fromkeys(found))


def folding(workdir: Workdir) -> globs.Folding | None:
    """Find what the checkout's file system ignores in a name: by what git found, or else by trying another spelling."""
    folder, name = (workdir.root, ".git") if workdir.git_dir else os.path.split(workdir.root)
    with suppress(OSError):
        spellings = (os.lstat(os.path.join(folder, spelling)) for spelling in (name, name.swapcase()))
        if workdir.is_set("ignorecase") or (name != name.swapcase() and os.path.samestat(*spellings)):
            return "case"
    return "form" if sys.platform == "darwin" or workdir.is_set("precomposeunicode") else None


def _path_keys(workdir: Workdir, key: str) -> list[str]:
    """Normalise a path claim's key. Through a link it is two: as it is written, and where the link leads."""
    written = key.removeprefix(globs.PREFIX)
    if not os.path.isabs(written):
        globs.normal_key(key)  # which refuses what is no glob
    segments = written.split("/")
    literal = list(takewhile(lambda segment: not re.search(r"[*?]", segment), segments))
    start = "/".join(literal) or ("/" if os.path.isabs(written) else ".")
    if not (starts := names(workdir, start)):
        raise invalid(f"{written[:80]} is outside the repository, {workdir.root}.", "keys")
    paths = ["/".join([name, *segments[len(literal) :]]) for name in starts]
    is_folder = written.endswith("/") or os.path.isdir(os.path.join(workdir.root, paths[0]))
    return list(dict.fromkeys(globs.normal_key(globs.PREFIX + path + "/" * is_folder) for path in paths))


def _named_by(workdir: Workdir, text: str, *, may_be_gone: bool = False) -> list[str]:
    """Return the path claims that go with a plain key, if it names files from the root or from the current folder."""
    for start in (text, os.path.normpath(text).partition("/")[0]):  # the file, or the folder of a new one or a glob
        for folder in (workdir.root, workdir.folder):
            if os.path.lexists(os.path.join(folder, start)):
                return _if_paths(workdir, os.path.join(folder, text))
    looks_like_one = re.fullmatch(r"\*\S*\.\S+", text) or (may_be_gone and re.search(r"[./]", text))
    return _if_paths(workdir, os.path.join(workdir.root, text)) if looks_like_one else []


def _if_paths(workdir: Workdir, path: str) -> list[str]:
    try:
        return [key for each in globs.alternatives(globs.PREFIX + path) for key in _path_keys(workdir, each)]
    except RogerError:  # it is outside the repository, or no glob
        return []
