"""Finds and runs the programs that workers need: tmux, git and the harnesses. No shell comes between."""

import asyncio
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping

from roger_contract.errors import RogerError


class Failed(RogerError):
    """A program could not be run, hung, or exited with an error."""

    def __init__(self, program: str, complaint: str) -> None:
        self.complaint = " ".join(complaint.split())[-400:].rstrip(".")
        super().__init__("unavailable", f"{os.path.basename(program)} failed: {self.complaint}.")


def find(name: str, *environments: Mapping[str, str]) -> str | None:
    """Return a program's path, from the first of these environments that has it on its PATH."""
    folders = (folder for variables in environments for folder in os.get_exec_path(variables))
    return shutil.which(name, path=os.pathsep.join(filter(os.path.isabs, folders)))


async def run(argv: list[str], variables: Mapping[str, str], seconds: float) -> str:
    """Run a program to its end, and return its output."""
    return await asyncio.to_thread(_run, argv, variables, seconds)


def _run(argv: list[str], variables: Mapping[str, str], seconds: float) -> str:
    # Not pipes: tmux hands its output to its server, and a hook of git's may leave a child that holds them open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            done = subprocess.run(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                env=variables,
                cwd="/",
                timeout=seconds,
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            raise Failed(argv[0], f"it did not finish in {seconds:.0f} s") from None
        except OSError as error:
            raise Failed(argv[0], str(error.strerror)) from None
        answer = errors if done.returncode else output
        answer.seek(0)
        text = answer.read().decode(errors="replace")
    if done.returncode:
        raise Failed(argv[0], text or f"it exited with status {done.returncode}")
    return text
