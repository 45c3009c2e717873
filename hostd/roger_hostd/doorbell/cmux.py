"""A cmux surface. It shows no cursor or style, and does not say what it runs, but its ID is never reused."""

from roger_hostd.doorbell import terminal
from roger_hostd.doorbell.screen import Screen
from roger_hostd.sessions.bell import Bell


class Cmux:
    def __init__(self, bell: Bell) -> None:
        self._pane = bell.pane

    async def confirm(self) -> None:
        await self.look()

    async def look(self) -> Screen:
        return Screen.plain(await self._run("read-screen"))

    async def paste(self, line: str) -> None:
        await self._run("send", line)

    async def press_enter(self) -> None:
        await self._run("send-key", "Enter")

    async def _run(self, command: str, *arguments: str) -> str:
        pane = self._pane
        server = {"CMUX_SOCKET_PATH": pane.server} if pane.server else None
        return await terminal.run([pane.program or "cmux", command, "--surface", pane.id, *arguments], server)
