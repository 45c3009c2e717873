"""Drives a tmux pane."""

import re
import time

from roger_hostd.doorbell import terminal
from roger_hostd.doorbell.obstacle import Obstacle
from roger_hostd.doorbell.screen import Screen
from roger_hostd.sessions.bell import Bell

_WATCHED = ("pane_pid", "pane_in_mode", "cursor_x", "cursor_y", "pane_current_command")  # only the last has spaces
_FACTS = ("pane_tty", "pane_dead", "pane_input_off", "pane_width", "cursor_flag", *_WATCHED)
_QUIET_SECONDS = 2  # since a person's last key


class Tmux:
    def __init__(self, bell: Bell) -> None:
        self._pane, self._tty = bell.pane, bell.program.tty
        self._seen: dict[str, str] = {}

    async def confirm(self) -> None:
        await self._capture()

    async def look(self) -> Screen:
        activity, picture = await self._capture()
        seen = self._seen
        if seen["pane_in_mode"] != "0":
            raise Obstacle("the pane is in copy mode")
        if seen["pane_input_off"] != "0":
            raise Obstacle("the pane's input is turned off")
        for pane, _, moment in (client.partition(" ") for client in activity):
            if pane == self._pane.id and moment.isdecimal() and abs(time.time() - int(moment)) < _QUIET_SECONDS:
                raise Obstacle("somebody is typing in the pane")
        cursor = (int(seen["cursor_x"]), int(seen["cursor_y"])) if seen["cursor_flag"] == "1" else None
        return Screen.styled(picture, cursor, int(seen["pane_width"]))

    async def paste(self, line: str) -> None:
        await self._put(f"'{line}'", "-p")

    async def press_enter(self) -> None:
        await self._put(r'"\n"', "")  # which a paste turns into a carriage return

    async def _put(self, quoted: str, flags: str) -> None:
        """Type into the pane through a buffer, since `send-keys` would also type into every synchronized pane.

        The server itself makes sure that the pane is as it was last seen, in the same step.
        """
        pane = self._pane.id
        watched = [name for name in _WATCHED if re.fullmatch(r"[\w.-]+", self._seen[name])]
        now, then = "/".join(f"#{{{name}}}" for name in watched), "/".join(self._seen[name] for name in watched)
        buffer = f"-b roger-{pane[1:]}"
        steps = f"set-buffer {buffer} {quoted} ; paste-buffer -d {flags} {buffer} -t '{pane}' ; display-message -p done"
        if (await self._run("if-shell", "-F", "-t", pane, f"#{{==:{now},{then}}}", steps)).strip() != "done":
            raise Obstacle("the pane has just changed")

    async def _capture(self) -> tuple[list[str], str]:
        """Return each client's pane and last activity, and the picture."""
        pane = self._pane.id
        answer = await self._run(
            *("list-clients", "-F", "#{pane_id} #{client_activity}", ";"),
            *("display-message", "-p", "-t", pane, "=" + " ".join(f"#{{{name}}}" for name in _FACTS), ";"),
            *("capture-pane", "-p", "-e", "-N", "-t", pane),
        )
        activity, _, rest = answer.partition("=")
        facts, _, picture = rest.partition("\n")
        self._seen = dict(zip(_FACTS, facts.split(" ", len(_FACTS) - 1), strict=False))
        # A new server counts its panes from %0 again.
        if len(self._seen) < len(_FACTS) or terminal.device(self._seen["pane_tty"]) != self._tty:
            raise Obstacle("its program is not in that pane", lasting=True)
        if self._seen["pane_dead"] != "0":
            raise Obstacle("the pane is dead", lasting=True)
        return activity.splitlines(), picture

    async def _run(self, *arguments: str) -> str:
        server = ["-S", self._pane.server] if self._pane.server else []
        return await terminal.run([self._pane.program or "tmux", "-u", *server, *arguments])
