"""Runs git for the demo, apart from the user's own settings, hooks and repository."""

import os
import subprocess
from pathlib import Path

from roger_contract.errors import RogerError

_IDENTITY = ("-c", "user.name=Demo", "-c", "user.email=demo@example.invalid")


def git(folder: Path, *arguments: str | Path) -> str:
    variables = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", "-C", folder, *_IDENTITY, *arguments], env=variables, capture_output=True, text=True)
    if done.returncode:
        raise RogerError("unavailable", f"`git {arguments[0]}` failed:\n{done.stderr}")
    return done.stdout.strip()
