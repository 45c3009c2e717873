"""Makes real repositories."""

import subprocess

from tests.rig import programs


def command(folder, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    return [programs.path("git"), "-C", folder, *identity, *arguments]


def git(folder, *arguments):
    return subprocess.run(command(folder, *arguments), check=True, capture_output=True, text=True).stdout.strip()


def repository(folder, *files, origin=None):
    """Make a project with a history of its own, and these files in its first commit."""
    folder.mkdir(parents=True)
    git(folder, "init", "-b", "main")
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "-m", str(folder))
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder
