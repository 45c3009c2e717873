"""Finds the files that Gemini CLI may take an edit's path to mean. It corrects a path only after our hook has run."""

from __future__ import annotations

import os

_MAX_FOLDERS = 5_000  # it searches 50, but does not count those that git ignores


def candidates(path: str, cwd: str, *, searches: bool) -> list[str]:
    """Return the path, and its corrections if no such file exists: without a leading `@`, or further down in `cwd`."""
    if os.path.isabs(path) or os.path.exists(os.path.join(cwd, path)):
        return [path]
    bare = path.removeprefix("@").lstrip("/")
    found = _ending_with(bare, cwd) if searches and not os.path.exists(os.path.join(cwd, bare)) else []
    return list(dict.fromkeys([path, bare, *found]))


def _ending_with(path: str, cwd: str) -> list[str]:
    """Search the nearest folders first, as it does, so that a huge tree cannot hold up the hook."""
    folders, found, name = [cwd], [], os.path.basename(path)
    for folder in folders:
        _, subfolders, files = next(os.walk(folder), (folder, [], []))
        if name in files and (file := os.path.join(folder, name)).endswith(path):
            found.append(file)
        below = [os.path.join(folder, each) for each in subfolders if each not in (".git", "node_modules")]
        folders += [each for each in below if not os.path.islink(each)][: _MAX_FOLDERS - len(folders)]
    return found
