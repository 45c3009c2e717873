"""Remembers which queued sends are not to be tried for a while. No I/O."""

from dataclasses import dataclass, field

from roger_contract import limits
from roger_hostd.timing import Clock


@dataclass
class Deferral:
    """Sends of one session that are tried again together, and so keep their order."""

    session: str
    until: float
    why: str
    lanes: set[str] | None = None  # where they go, in the coordinator's words. With None, all the session's sends wait
    ids: set[str] = field(default_factory=set)


class Deferrals:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._all: list[Deferral] = []

    def add_session(self, session: str, seconds: float, why: str) -> None:
        """Leave all of a session's sends in the queue for so long."""
        self._all = [d for d in self._all if d.session != session or d.lanes]
        self._all.append(Deferral(session, self._clock() + seconds, why))

    def add_send(self, session: str, message_id: str, lanes: list[str], seconds: float, why: str) -> None:
        """Leave one send in the queue, for at least so long, and as long as those that share a lane with it."""
        shared = [d for d in self._all if d.session == session and d.lanes and not d.lanes.isdisjoint(lanes)]
        if not shared:
            self._all.append(Deferral(session, self._clock() + (seconds or 1), why, set(lanes), {message_id}))
            return
        first, *others = shared
        first.lanes = set(lanes).union(*(d.lanes or () for d in shared))
        first.ids.update([message_id], *(d.ids for d in others))
        first.until = max(self._clock() + seconds, *(d.until for d in shared))
        for merged in others:
            self._all.remove(merged)

    def current(self) -> list[Deferral]:
        """Return those that still hold. One that ends well over a minute from now shows a clock that went back."""
        now = self._clock()
        self._all = [d for d in self._all if 0 < d.until - now <= limits.MINUTE + 1]
        return list(self._all)

    def why(self, session: str, message_id: str) -> str | None:
        return next((d.why for d in self._all if d.session == session and (not d.lanes or message_id in d.ids)), None)
