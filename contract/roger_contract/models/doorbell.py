"""Waking an agent through its terminal pane."""

from dataclasses import KW_ONLY
from typing import Literal

from roger_contract.models.fields import Flag, Name, Path, ProcessId
from roger_contract.models.link import RingOutcome
from roger_contract.wire import request, response


@request
class Pane:
    terminal: Literal["tmux", "cmux"]
    id: Name
    """A tmux pane's ID, or a cmux surface's."""
    server: Path | None = None
    """The terminal's socket."""
    instance: Name | None = None
    """What tells this run of the terminal from the next, which may use the same socket and IDs."""
    program: Path | None = None
    """The terminal's own command, which the daemon's PATH may lack."""
    workspace: Name | None = None
    """The cmux workspace that holds the surface."""


@request
class Doorbell:
    """With nothing in it, it asks how things stand."""

    _: KW_ONLY
    pane: Pane | None = None
    pid: ProcessId | None = None
    """The agent's process, which runs in the pane."""
    prompt: Name | None = None
    """What the agent's input line shows while it is empty, if that is more than a mark like >."""
    hooked: Flag = False
    """A hook adds the mail to each prompt, so the line need not tell the agent to fetch it."""
    ring: Flag = False
    """Ring a hooked doorbell now, for a note or for mail whose ring went unheard."""
    off: Flag = False
    """Remove the doorbell."""


@response
class DoorbellState:
    address: str | None = None
    alias: str | None = None
    terminal: str | None = None
    pane: str | None = None
    """Absent if the session has no doorbell."""
    program: str | None = None
    """The name of the agent's process."""
    pid: int | None = None
    last_outcome: RingOutcome | None = None
    obstacle: str | None = None
    """What keeps it from ringing for mail that is waiting."""
