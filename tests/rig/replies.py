"""What a script can make the model do, in terms that suit every harness.

A script returns a string to say it, one of these, or a list of calls to make at once.
"""

import threading
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Call:
    """A tool call. `name` may leave out the harness's MCP prefix or namespace."""

    name: str
    arguments: dict | str = field(default_factory=dict)


@dataclass
class Shell:
    command: str


@dataclass
class Read:
    """Claude Code refuses to change an existing file that it has not read."""

    path: Path | str


@dataclass
class Write:
    path: Path | str
    text: str


@dataclass
class Edit:
    """Replace whole lines, which is all that Codex's patches can do."""

    path: Path | str
    old: str
    new: str


class Held:
    """A reply that keeps its session busy until the test releases it."""

    def __init__(self, reply="ok"):
        self.reply = reply
        self.released = threading.Event()

    def release(self):
        self.released.set()


def on(cue, *replies):
    """A script that gives these replies, one a request, from the first request with `cue` as news."""
    return cues({cue: replies})


def cues(table):
    """The same for several cues, each with a list of replies and each used once. All else gets "ok"."""
    waiting = dict(table)
    due = []

    def script(request):
        cue = next((cue for cue in waiting if request.is_new(cue)), None)
        if cue is not None:
            due[:0] = waiting.pop(cue)
        return due.pop(0) if due else "ok"

    return script
