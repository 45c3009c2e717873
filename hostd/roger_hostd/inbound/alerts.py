"""Runs the host's `notifyCommand` for the user's own mail and for stalls, with the envelope on standard input."""

import asyncio
import logging
import os
import signal
from contextlib import suppress

from roger_contract.models.link import Incoming

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 30
_BACKLOG = 1000


class Alerts:
    def __init__(self, command: str | list[str] | None) -> None:
        self._command = ["/bin/sh", "-c", command] if isinstance(command, str) else command
        self._waiting: asyncio.Queue[str] = asyncio.Queue(_BACKLOG)

    def consider(self, deliveries: list[Incoming]) -> None:
        for delivery in deliveries:
            if delivery.alert and self._command:
                with suppress(asyncio.QueueFull):  # the mail itself is safe in the inbox
                    self._waiting.put_nowait(delivery.envelope)

    async def run(self) -> None:
        while True:
            line = await self._waiting.get()
            try:
                if status := await self._execute(line):
                    log.warning("notifyCommand exited with status %d", status)
            except TimeoutError:
                log.warning("notifyCommand was ended after %d s", _TIMEOUT_SECONDS)
            except OSError as error:
                log.warning("notifyCommand cannot be run: %s", error)

    async def _execute(self, line: str) -> int | None:
        assert self._command
        # Its output is dropped: it may repeat the body, which has no place in our log.
        process = await asyncio.create_subprocess_exec(
            *self._command,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            with suppress(RuntimeError):  # uvloop's way to say that it exited without reading
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    await process.communicate(line.encode() + b"\n")
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                return await process.wait()
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a zombie
                    os.killpg(process.pid, signal.SIGKILL)
