"""The versions of Roger-Wilco that a run measures: this checkout, and perhaps an earlier commit beside it."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]


class Checkout(NamedTuple):
    name: str
    python: str  # the interpreter that has it installed


THIS = Checkout("Roger-Wilco", sys.executable)


@contextmanager
def installed(commit: str) -> Iterator[Checkout]:
    """Install a commit of this repository in a temporary folder, with the versions of the libraries that it pins."""
    short = _run("git", "rev-parse", "--verify", "--short", "--end-of-options", f"{commit}^{{commit}}").strip()
    with tempfile.TemporaryDirectory(prefix="roger-bench-") as folder:
        archive, source, python = (f"{folder}/{name}" for name in ("source.tar", "source", "venv/bin/python"))
        _run("git", "archive", "--prefix=source/", "--output", archive, short)
        _run("tar", "-xf", archive, "-C", folder)
        _run(sys.executable, "-m", "venv", f"{folder}/venv")
        _run(python, "-I", "-m", "pip", "install", "--constraint", f"{source}/constraints.txt", source)
        yield Checkout(f"{THIS.name} at {short}", python)


def _run(*command: str) -> str:
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"`{' '.join(command)}` failed:\n{done.stderr}")
    return done.stdout
