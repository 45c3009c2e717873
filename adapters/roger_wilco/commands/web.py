"""`roger board --web`: prints a sign-in link, and opens it in a browser."""

from __future__ import annotations

import os
import sys

from roger_wilco import environment
from roger_wilco.commands import terminal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.commands.command import Command


def open_board(command: Command) -> int:
    # It is the user who sits at the browser, even if this runs in a pipe. The daemon refuses an agent's shell.
    command.channel.close()
    command.channel.hello = environment.hello(person=True)
    link = command.channel.call("board_link")
    if command.args.json:
        terminal.say_json(link)
        return 0
    terminal.say(terminal.safe(link["url"]))
    terminal.say_to_stderr("This link signs one browser in as you. It works once, within 5 minutes.")
    if sys.stdout.isatty() and _has_desktop():
        import webbrowser

        webbrowser.open(link["url"])
    return 0


def _has_desktop() -> bool:
    """Whether there is a screen. Over SSH, `webbrowser` would start a text browser, which cannot run the page."""
    return sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
