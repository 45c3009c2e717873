"""Runs one round in a new process, so that an earlier commit is measured through its own client.

That process has the other commit's packages. What it imports from here may use only the public client.
"""

import asyncio
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import uvloop

from benchmarks.figures import require

P = ParamSpec("P")
R = TypeVar("R")


async def run(python: str, function: Callable[P, Coroutine[Any, Any, R]], *args: P.args, **kwargs: P.kwargs) -> R:
    """Return what `function` gives when that interpreter runs it."""
    with tempfile.TemporaryDirectory() as folder:
        # This package alone: its parent folder also holds this checkout's `roger_ops`.
        os.symlink(Path(__file__).parent, Path(folder, __package__))
        pipe, environment = asyncio.subprocess.PIPE, os.environ | {"PYTHONPATH": folder}
        process = await asyncio.create_subprocess_exec(python, "-m", __name__, stdin=pipe, stdout=pipe, env=environment)
        output, _ = await process.communicate(pickle.dumps((function, args, kwargs)))
    require(process.returncode == 0, "the round runs to its end")
    result: R = pickle.loads(output)
    return result


if __name__ == "__main__":
    function, args, kwargs = pickle.load(sys.stdin.buffer)
    pickle.dump(uvloop.run(function(*args, **kwargs)), sys.stdout.buffer)
