"""What a doorbell needs of a terminal program, and how to run one that may hang."""

import asyncio
import os
import signal
import tempfile
from contextlib import suppress
from typing import Protocol

from roger_hostd.doorbell.obstacle import Obstacle
from roger_hostd.doorbell.screen import Screen

TIMEOUT_SECONDS = 5.0
# The daemon may have been started in a pane, which must not be taken for the one that it rings.
_PANE_VARIABLES = ("TMUX", "CMUX_SURFACE", "CMUX_WORKSPACE", "CMUX_TAB", "CMUX_PANEL")


class Failed(Obstacle):
    """A program ran, and exited with an error."""

    def __init__(self, name: str, errors: bytes) -> None:
        self.complaint = errors.decode(errors="replace").strip().rpartition("\n")[2][:200]
        super().__init__(f"{name} cannot reach the pane" + (f" ({self.complaint})" if self.complaint else ""))


class Terminal(Protocol):
    """One pane. Each method raises `Obstacle` if it did not do its job."""

    async def confirm(self) -> None:
        """Check that the pane exists, and is the program's."""

    async def look(self) -> Screen: ...

    async def paste(self, line: str) -> None: ...

    async def press_enter(self) -> None: ...


async def run(argv: list[str], variables: dict[str, str] | None = None) -> str:
    name = os.path.basename(argv[0])
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(_PANE_VARIABLES)}
    try:
        # Not a pipe: tmux hands its output to the server, and a hung server would hold that open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = await asyncio.create_subprocess_exec(
                *argv,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                env=inherited | (variables or {}),
                start_new_session=True,
            )
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    if await process.wait():
                        errors.seek(0)
                        raise Failed(name, errors.read())
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a zombie
                        os.killpg(process.pid, signal.SIGKILL)
            output.seek(0)
            return output.read().decode(errors="replace")
    except TimeoutError:
        raise Obstacle(f"{name} does not answer") from None
    except OSError as error:
        raise Obstacle(f"{name} cannot be run: {error.strerror}") from None


def device(path: str) -> int:
    try:
        return os.stat(path).st_rdev
    except OSError:
        return 0
