"""What this replica last saw of the sessions that exchange direct mail, and so expects Postgres to hold.

It is never trusted: `express` has Postgres compare it with the rows, under lock, before anything is written.
"""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from roger_contract import limits
from roger_contract.models.fields import Kind

if TYPE_CHECKING:
    from roger_coordinator.guards.memory import States, Subject
    from roger_coordinator.inboxes import Inbox

# Beyond either of these it starts afresh.
_MOST = 20_000  # subjects and names, at about a kilobyte each
_LONGEST_SECONDS = 6 * limits.HOUR


class Profile(NamedTuple):
    """Of a session that is active, and has not been cleared."""

    kind: Kind
    workspace: str
    alias: str


@dataclass(slots=True)
class Seen:
    """What one transaction has read under lock. Its changes are made in these very objects."""

    profiles: dict[str, Profile] = field(default_factory=dict)
    inboxes: "dict[str, Inbox]" = field(default_factory=dict)
    guards: "list[dict[Subject, States]]" = field(default_factory=list)
    clock_ahead: float = -math.inf  # Postgres's, of the monotonic one


class Forecast:
    def __init__(self) -> None:
        self.profiles: dict[str, Profile] = {}
        self.holders: dict[tuple[str, str], str] = {}  # by workspace and alias
        self.inboxes: dict[str, Inbox] = {}
        self.guards: dict[Subject, States] = {}
        self._clock_ahead, self._since = -math.inf, 0.0

    def now(self) -> float | None:
        """By Postgres's clock, and never before a reading that has been learnt."""
        return round(time.monotonic() + self._clock_ahead, 6) if self._clock_ahead > -math.inf else None

    def doubt_the_time(self) -> None:
        self._clock_ahead = -math.inf

    def learn(self, seen: Seen) -> None:
        """After a commit."""
        self._clock_ahead = max(self._clock_ahead, seen.clock_ahead)
        now = self.now() or self._since
        if len(self.guards) + len(self.holders) > _MOST or abs(now - self._since) > _LONGEST_SECONDS:
            self.profiles, self.holders, self.inboxes, self.guards, self._since = {}, {}, {}, {}, now
        for session, profile in seen.profiles.items():
            self.profiles[session], self.holders[profile.workspace, profile.alias] = profile, session
        known = self.profiles
        self.inboxes |= {session: inbox for session, inbox in seen.inboxes.items() if session in known}
        for guards in seen.guards:
            self.guards |= {(a, b): states for (a, b), states in guards.items() if a in known and (b in known or not b)}

    def doubt(self, sessions: Iterable[str]) -> None:
        """Another transaction has to do with these, so a try would most likely be wasted."""
        for session in sessions:
            self.inboxes.pop(session, None)
