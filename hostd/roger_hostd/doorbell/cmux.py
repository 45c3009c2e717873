"""Drives a cmux surface. That shows no cursor or style, and does not say what it runs, but its ID is never reused."""

import re

from roger_hostd.doorbell import terminal
from roger_hostd.doorbell.obstacle import Obstacle
from roger_hostd.doorbell.screen import Screen
from roger_hostd.sessions.bell import Bell

# Some versions hang up on a stranger before its command has written, which then reports only that.
_ACCESS_DENIED = re.compile("access denied|broken pipe", re.IGNORECASE)
_HOW_TO_ALLOW = (
    "cmux refuses the daemon, since by default it admits only processes that were started inside it. "
    "Choose Automation mode for the socket in cmux's settings, or start the daemon in a cmux terminal"
)


class Cmux:
    def __init__(self, bell: Bell) -> None:
        self._pane, self._workspace = bell.pane, bell.pane.workspace

    async def confirm(self) -> None:
        await self.look()

    async def look(self) -> Screen:
        try:
            return Screen.plain(await self._run("read-screen"))
        except terminal.Failed:
            if not self._workspace:
                raise
        # The surface may have been moved to another workspace, where newer versions find it by its ID alone.
        self._workspace = None
        return await self.look()

    async def paste(self, line: str) -> None:
        await self._run("send", line)

    async def press_enter(self) -> None:
        await self._run("send-key", "Enter")

    async def _run(self, command: str, *arguments: str) -> str:
        pane = self._pane
        target = [*(["--workspace", self._workspace] if self._workspace else []), "--surface", pane.id]
        server = {"CMUX_SOCKET_PATH": pane.server} if pane.server else None
        try:
            return await terminal.run([pane.program or "cmux", command, *target, *arguments], server)
        except terminal.Failed as failure:
            if _ACCESS_DENIED.search(failure.complaint):
                raise Obstacle(_HOW_TO_ALLOW) from None
            raise
