"""`roger board`: shows the board once, live in the terminal, or in a browser."""

from __future__ import annotations

import sys
import time

from roger_contract import durations, limits, offline
from roger_contract.errors import RogerError
from roger_wilco.commands import arguments, terminal
from roger_wilco.commands.command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_ENTER, _LEAVE = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"  # the alternate screen, with no cursor
_PAUSE_SECONDS = 0.2  # a busy fleet changes faster than anybody reads


class _Resized(Exception):
    pass


class Board(Command):
    hidden = ("since", "wait", "limit", "after")

    def extend(self, parser: arguments.Parser) -> None:
        where = parser.add_mutually_exclusive_group()
        where.add_argument("--watch", action="store_true", help="Keep it up to date. With --json, a board a line.")
        where.add_argument("--web", action="store_true", help="Open it in a browser, through a single-use link.")

    def only_looks(self, hello: Json) -> bool:
        return not self.args.web  # which signs the person in

    def perform(self, params: Json) -> int:
        if self.args.web:
            from roger_wilco.commands.web import open_board

            return open_board(self)
        if not self.args.watch:
            return super().perform(params)
        import signal  # which builds enums, and every command imports this module

        self._board = self.channel.call("board", params)
        self._heard_at = time.time() - self._board.get("staleFor", 0)
        self._on_screen = sys.stdout.isatty() and not self.args.json
        self._waiting = self._is_resized = False
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        signal.signal(signal.SIGWINCH, self._resized)
        try:
            terminal.write(_ENTER if self._on_screen else "")
            caveat = offline.caveat(self._board.get("staleFor"), self._board.get("partial"))
            self._draw(caveat if "offline" in self._board else None)
            while True:
                self._follow(params)
        except KeyboardInterrupt:
            return 0
        finally:
            terminal.write(_LEAVE if self._on_screen else "")

    def _resized(self, *_: object) -> None:
        self._is_resized = self._on_screen
        if self._waiting:
            self._waiting = False
            raise _Resized

    def _follow(self, params: Json) -> None:
        before, problem = self._board["version"], None
        try:
            try:
                self._waiting = True
                if self._is_resized:  # during the pause
                    raise _Resized
                # It also ends in time, because presence lapses and ages grow with no commit.
                self._board = self.channel.call("board", params | {"since": before, "wait": limits.PING_SECONDS})
                self._heard_at = time.time()
            finally:
                self._waiting = False
        except _Resized:
            pass
        except RogerError as error:
            if not error.transient:
                raise
            problem = f"Out of date by {durations.rough(time.time() - self._heard_at)}. {error.message}"
        if self._on_screen or self._board["version"] != before:
            self._draw(problem)
        time.sleep(1 if problem else _PAUSE_SECONDS)

    def _draw(self, problem: str | None) -> None:
        self._is_resized = False
        if not self._on_screen:
            self.show("board", self._board)
            return
        from roger_wilco.commands.views import sessions

        columns, rows = terminal.size()
        lines = sessions.board(self._board)
        if len(lines) > rows - 2:
            lines[rows - 3 :] = [f"… and {len(lines) - rows + 3} more lines"]
        status = terminal.clip(terminal.safe(problem or "Live. Ctrl-C ends it."), columns)
        terminal.write("\x1b[H" + "".join(f"\x1b[2K{line}\n" for line in [*lines, ""]) + f"\x1b[J{status}")
