"""Rings a doorbell once: it looks, pastes, looks again, and only then presses Enter."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from roger_contract.models.fields import Activity
from roger_contract.models.link import RingOutcome
from roger_hostd.doorbell import line, occupant
from roger_hostd.doorbell.cmux import Cmux
from roger_hostd.doorbell.obstacle import Obstacle
from roger_hostd.doorbell.screen import Screen
from roger_hostd.doorbell.terminal import Terminal
from roger_hostd.doorbell.tmux import Tmux
from roger_hostd.sessions.bell import Bell

TERMINALS: dict[str, Callable[[Bell], Terminal]] = {"tmux": Tmux, "cmux": Cmux}

# The pauses before each look for the line. Even the first is long: some programs take an Enter that
# comes right after a burst of keys for a part of the paste.
ECHO_SECONDS = (0.2, 0.2, 0.4, 0.8, 1.6)


async def ring(bell: Bell, text: str, activity: Callable[[], Activity | None]) -> RingOutcome:
    """Type this line into the pane, and submit it. Raise `Obstacle` if nothing was typed."""
    terminal = TERMINALS[bell.pane.terminal](bell)
    screen = await _look(bell, terminal)
    check_activity(activity())  # a turn may have begun meanwhile
    if screen.is_empty(bell.prompt):
        await terminal.paste(text)
    elif not screen.holds(line.ANY, bell.prompt):  # a line that was never submitted does as well as a new one
        raise Obstacle("the pane shows no empty input: it has a draft, a dialog, or a prompt that needs --prompt")
    for pause in ECHO_SECONDS:
        await asyncio.sleep(pause)
        with suppress(Obstacle):
            screen = await _look(bell, terminal)
            if screen.holds(line.ANY, bell.prompt) and not screen.is_empty(bell.prompt) and activity() != "waiting":
                await terminal.press_enter()
                return "submitted"
    return "pasted_not_submitted"


async def _look(bell: Bell, terminal: Terminal) -> Screen:
    await occupant.check(bell.program)  # which tells an exit from a terminal that is merely away
    screen = await terminal.look()
    await occupant.check(bell.program)  # the terminal may have been slow
    return screen


def check_activity(activity: Activity | None) -> None:
    """Refuse to type during a turn, when an empty input may be that of a question which the line would answer."""
    if activity == "waiting":
        raise Obstacle("the session is waiting for a person")
    if activity == "working":
        raise Obstacle("the session is working")
