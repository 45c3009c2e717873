"""Detects slow loops: agents that keep waking each other, however long each turn takes.

An exchange is a message that wakes somebody whose own words led to it, directly or through others.
Each agent carries the turns that it has heard of, as in a vector clock, and passes them on with what
it says. So a ring counts just as a pair does, and a pipeline, where nothing comes back, never does.
"""

from dataclasses import dataclass, field, replace

from roger_contract.limits import HOUR

LONGEST_RING = 16  # the most agents that one clock keeps track of
EXCUSES = 3  # the most tasks that a stopped loop lets through
_FORGOTTEN_AFTER = HOUR


@dataclass(frozen=True)
class VectorClock:
    """One agent's vector clock. It spans all rooms and direct mail, since an answer may come back by another route."""

    turn: float = 0
    woken: bool = True  # since it last spoke
    heard: dict[str, float] = field(default_factory=dict)  # others' latest turns that have reached it
    warned_at: float = 0


@dataclass(frozen=True)
class Loop:
    """The exchanges of two agents, in one room or in their direct messages."""

    returns: dict[str, int] = field(default_factory=dict)  # how often each has come back to the other
    answered: dict[str, float] = field(default_factory=dict)  # the other's turn that each last came back to
    at: float = 0  # of the last exchange, or when it was stopped
    stopped: bool = False
    excused: int = 0  # tasks let through since it stopped, because they do as the agents were told

    @property
    def exchanges(self) -> int:
        return max(self.returns.values(), default=0)


def after_send(clock: VectorClock, now: float) -> VectorClock:
    """Record that the agent sent something. All that it says between two wakes is one turn."""
    return replace(clock, turn=max(now, clock.turn + 0.001), woken=False) if clock.woken else clock


def after_receive(listener: VectorClock, speaker: VectorClock, speaker_name: str, listener_name: str) -> VectorClock:
    """Merge the speaker's clock into the listener's, and mark the listener as woken."""
    heard = dict(listener.heard)
    for name, turn in (*speaker.heard.items(), (speaker_name, speaker.turn)):
        if name != listener_name:
            heard[name] = max(turn, heard.get(name, 0))
    if len(heard) > LONGEST_RING:
        heard = dict(sorted(heard.items(), key=lambda item: item[1])[-LONGEST_RING:])
    return listener if listener.woken and heard == listener.heard else replace(listener, woken=True, heard=heard)


def after_wake(loop: Loop, speaker: VectorClock, speaker_name: str, listener_name: str, now: float, most: int) -> Loop:
    """Count an exchange if the speaker answers a new turn of the listener's, and stop the loop after `most`."""
    if loop.stopped:
        return loop
    if loop.at and now - loop.at > _FORGOTTEN_AFTER:
        loop = after_progress(loop)
    if loop.exchanges >= most:
        return replace(loop, stopped=True, at=now)
    turn = speaker.heard.get(listener_name, 0)
    if turn <= loop.answered.get(speaker_name, 0):
        return loop
    returns = loop.returns | {speaker_name: loop.returns.get(speaker_name, 0) + 1}
    return replace(loop, returns=returns, answered=loop.answered | {speaker_name: turn}, at=now)


def after_progress(loop: Loop) -> Loop:
    """Start the count afresh. Turns that have been answered do not count again."""
    return Loop(answered=loop.answered)


def needs_warning(clock: VectorClock, now: float) -> bool:
    """Whether the agent has not been warned lately. In a ring, each is in two loops, and is told once."""
    return now - clock.warned_at > _FORGOTTEN_AFTER
