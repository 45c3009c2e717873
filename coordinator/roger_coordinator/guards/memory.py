"""The guards' state for one transaction: read once, changed in memory, and written only where it changed."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar, cast

from roger_contract.guards.loops import Loop, Voice
from roger_contract.guards.pair import Pair
from roger_contract.guards.wakes import Rest
from roger_coordinator import topics
from roger_coordinator.database import Tx, columns

S = TypeVar("S")


@dataclass(frozen=True)
class Tally:
    """Posts that were refused, for the board."""

    count: int = 0


@dataclass(frozen=True)
class Promise:
    reminder: str | None = None  # the notice that waits for the agent's next turn


KINDS: dict[str, type[Any]] = {
    "pair": Pair,
    "loop": Loop,
    "voice": Voice,
    "wakes": Rest,
    "echo": Tally,
    "error": Tally,
    "commitment": Promise,
}

_LOAD = """
    SELECT a, b, guard, room, state FROM unnest($1::text[], $2::text[]) AS w(a, b) JOIN guard_states USING (a, b)
"""
_WRITE = """
    INSERT INTO guard_states (a, b, guard, room, state, holds, due_at)
    SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::jsonb[], $6::boolean[], $7::timestamptz[])
    ON CONFLICT (a, b, guard, room) DO UPDATE SET
        (state, holds, due_at, touched_at) = (excluded.state, excluded.holds, excluded.due_at, excluded.touched_at)
"""


class Key(NamedTuple):
    a: str
    b: str
    guard: str
    room: str


@lru_cache(maxsize=256)
def key(guard: str, one: str, other: str = "", room: str | None = None) -> Key:
    return Key(*_subject(one, other), guard, room or "")


def _subject(one: str, other: str) -> tuple[str, str]:
    return (other, one) if other and other < one else (one, other)


class Memory:
    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._states: dict[tuple[str, str], dict[Key, object]] = {}
        self._changed: dict[Key, object] = {}
        self.changes = 0

    async def load(self, pairs: Iterable[tuple[str, str]]) -> None:
        """All that is known of these pairs, and of each of their sessions."""
        wanted = {subject for one, other in pairs for subject in (_subject(one, other), (one, ""), (other, ""))}
        if wanted := wanted - self._states.keys() - {("", "")}:
            self.learn(wanted, await self._tx.db.fetch(_LOAD, *columns(list(wanted), 2)))

    def learn(self, subjects: Iterable[tuple[str, str]], rows: Iterable[Iterable[Any]]) -> None:
        self._states |= {subject: {} for subject in subjects}
        for a, b, guard, room, state in rows:
            self._states[a, b][Key(a, b, guard, room)] = KINDS[guard](**state)

    def get(self, kind: type[S], at: Key) -> S:
        return cast(S, self._states[at.a, at.b].get(at) or kind())

    def put(self, at: Key, state: object) -> None:
        if state != self.get(type(state), at):
            self._states[at.a, at.b][at] = self._changed[at] = state
            self.changes += 1

    def keys(self, guard: str, one: str, other: str = "") -> list[Key]:
        return [at for at in self._states[_subject(one, other)] if at.guard == guard]

    async def flush(self) -> None:
        rows = []
        for at, state in self._changed.items():
            due = state.cooling_until if isinstance(state, Pair) else state.until if isinstance(state, Rest) else None
            holds = bool(due or (isinstance(state, Loop) and state.stopped))
            rows.append((*at, vars(state), holds, due and datetime.fromtimestamp(due, UTC)))
            if due:
                self._tx.changed.add(topics.TIMERS)
            self._tx.changed.add(topics.BOARD)
        if rows:
            await self._tx.db.execute(_WRITE, *columns(rows, 7))
        self._changed = {}
