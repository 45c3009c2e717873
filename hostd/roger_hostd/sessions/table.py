"""Holds this host's sessions by ID. Finished ones are archived as JSON, and loaded again when one is asked for. No I/O.

A host remembers a finished session for months. As objects, thousands of them would cost memory, and time in every
garbage collection and every loop over sessions.
"""

from collections.abc import Iterator, Mapping
from weakref import WeakValueDictionary

from roger_contract import wire
from roger_hostd.machine.processes import Process
from roger_hostd.sessions.session import Profile, Session

# A profile's JSON, when it was last used, its process's PID, and when that process took it up.
# This is a plain tuple because the garbage collector stops tracking those.
_Archived = tuple[bytes, float, int | None, float]


class SessionTable(Mapping[str, Session]):
    """Has all sessions, archived or not. `values` and `items` load every one, so prefer `loaded` or a search."""

    def __init__(self) -> None:
        self.active: dict[str, Session] = {}  # those that heartbeats and rounds look at
        self._loaded: dict[str, Session] = {}
        self._archived: dict[str, _Archived] = {}
        # A connection or a watch may still hold an archived session, and there must never be two objects for one.
        self._still_held: WeakValueDictionary[str, Session] = WeakValueDictionary()

    def __getitem__(self, name: str) -> Session:
        if name in self._archived:
            text, used_at, _, _ = self._archived.pop(name)
            session = self._still_held.pop(name, None) or Session(wire.load(Profile, text), used_at=used_at)
            self.active[name] = self._loaded[name] = session  # until the next round archives it again
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._loaded or name in self._archived

    def __iter__(self) -> Iterator[str]:
        return iter([*self._loaded, *self._archived])

    def __len__(self) -> int:
        return len(self._loaded) + len(self._archived)

    def activate(self, session: Session) -> None:
        if session.id not in self:
            self._loaded[session.id] = session
        self.active[session.id] = self[session.id]

    def archive(self, session: Session) -> None:
        """Keep only a session's profile and its last use, as a restart would."""
        self.remove(session)
        profile, text = session.profile, wire.encode(session.profile, without_defaults=True)
        pid = profile.process.pid if profile.process else None
        self._archived[session.id] = text, session.last_used_at, pid, profile.process_named_at
        self._still_held[session.id] = session

    def remove(self, session: Session) -> None:
        for sessions in (self.active, self._loaded, self._archived, self._still_held):
            sessions.pop(session.id, None)

    def is_archived(self, name: str) -> bool:
        return name in self._archived

    def is_archived_and_used_since(self, name: str, since: float) -> bool:
        return name in self._archived and self._archived[name][1] > since

    # Searches. Each loads only the archived sessions that it returns.

    def loaded(self) -> list[Session]:
        """List the sessions that are not archived, which includes all that have not exited."""
        return list(self._loaded.values())

    def used_since(self, since: float) -> list[Session]:
        """List the loaded sessions, and the archived ones that were used since this time."""
        names = [name for name, (_, used_at, _, _) in self._archived.items() if used_at > since]
        return [self[name] for name in (*self._loaded, *names)]

    def mentioning(self, value: str) -> list[Session]:
        """List the loaded sessions, and the archived ones that have this string anywhere in their profile."""
        quoted = wire.encode(value)
        names = [name for name, (text, _, _, _) in self._archived.items() if quoted in text]
        return [self[name] for name in (*self._loaded, *names)]

    def last_of_process(self, process: Process, besides: str | None) -> Session | None:
        """Find the session that a process took up last."""
        found = [(at, name) for name, (_, _, pid, at) in self._archived.items() if pid == process.pid]
        found += [(s.profile.process_named_at, s.id) for s in self.loaded() if process.same_as(s.profile.process)]
        latest_first = (self[name] for _, name in sorted(found, reverse=True) if name != besides)
        return next((session for session in latest_first if process.same_as(session.profile.process)), None)

    def last_named_at(self) -> float:
        """Return when a process last took up any session."""
        archived = (at for _, _, _, at in self._archived.values())
        return max([*archived, *(session.profile.process_named_at for session in self.loaded())])

    def profiles(self) -> Iterator[Profile]:
        """Yield every profile, for reading only. It loads no session."""
        yield from (session.profile for session in self.loaded())
        yield from (wire.load(Profile, text) for text, _, _, _ in self._archived.values())
