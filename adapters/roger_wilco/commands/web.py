"""`roger board --web`: prints a sign-in link, and opens it in a browser."""

from __future__ import annotations

import os
import sys

from roger_wilco import channel, environment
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
        _open(link["url"], command.args.config)
    return 0


def _open(url: str, config: str | None) -> None:
    """Open a link without putting it in a program's arguments, which the machine's other users can read."""
    import webbrowser

    if sys.platform == "darwin" and not os.environ.get("BROWSER"):
        webbrowser.open(url)  # which writes it to osascript's standard input
        return
    try:
        webbrowser.open(_write_redirect(url, config))
    except OSError as error:
        terminal.say_to_stderr(f"No browser was opened: {error}. Open the link yourself.")


def _write_redirect(url: str, config: str | None) -> str:
    """Write a page that leads to the link and that only its owner can read, and return the page's URL."""
    import html
    import tempfile
    from pathlib import Path

    # A browser that was installed as a snap can read neither a hidden folder nor /tmp.
    snaps = [Path.home() / "snap" / browser / "common" for browser in ("firefox", "chromium")]
    folder = next(filter(Path.is_dir, snaps), Path(channel.socket_path(config)).parent)
    descriptor, draft = tempfile.mkstemp(dir=folder)
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(f'<meta charset="utf-8"><meta http-equiv="refresh" content="0; url={html.escape(url)}">')
    return Path(draft).replace(folder / "roger-board.html").absolute().as_uri()


def _has_desktop() -> bool:
    """Whether there is a screen. Over SSH, `webbrowser` would start a text browser, which cannot run the page."""
    return sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
