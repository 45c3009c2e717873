"""Runs a program that shows a notification."""

import asyncio
import os
import signal
from contextlib import suppress

_TIMEOUT_SECONDS = 30


async def run(name: str, words: list[str], text: str = "") -> str | None:
    """Run a program with this standard input, and return how it failed, if it did. Raises if it cannot be started."""
    # Its output is dropped: it may repeat the body, which has no place in our log.
    process = await asyncio.create_subprocess_exec(
        *words,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            with suppress(RuntimeError):  # uvloop's way to say that it exited without reading
                await process.communicate(text.encode())
            status = await process.wait()
    except TimeoutError:
        return f"{name} was ended after {_TIMEOUT_SECONDS} s"
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a zombie
                os.killpg(process.pid, signal.SIGKILL)
    return f"{name} exited with status {status}" if status else None
