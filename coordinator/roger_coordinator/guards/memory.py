"""The guards' state for one transaction: read once, changed in memory, and written only where it changed."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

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
_AT_FIRST = {kind: kind() for kind in KINDS.values()}

_LOAD = """
    SELECT a, b, guard, room, state FROM unnest($1::text[], $2::text[]) AS w(a, b) JOIN guard_states USING (a, b)
"""


class Key(NamedTuple):
    a: str
    b: str
    guard: str
    room: str


Subject = tuple[str, str]  # two sessions in order, or one and ''
States = dict[Key, Any]


@lru_cache(maxsize=256)
def key(guard: str, one: str, other: str = "", room: str | None = None) -> Key:
    return Key(*subject(one, other), guard, room or "")


def subject(one: str, other: str) -> Subject:
    return (other, one) if other and other < one else (one, other)


class Memory:
    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self.states: dict[Subject, States] = {}
        tx.seen.guards.append(self.states)
        self._changed: dict[Key, object] = {}
        self.changes = 0

    async def load(self, pairs: Iterable[tuple[str, str]]) -> None:
        """All that is known of these pairs, and of each of their sessions."""
        wanted = {about for one, other in pairs for about in (subject(one, other), (one, ""), (other, ""))}
        if wanted := wanted - self.states.keys() - {("", "")}:
            self.learn(wanted, await self._tx.db.fetch(_LOAD, *columns(list(wanted), 2)))

    def learn(self, subjects: Iterable[Subject], rows: Iterable[Iterable[Any]]) -> None:
        self.states |= {about: {} for about in subjects}
        for a, b, guard, room, state in rows:
            self.states[a, b][Key(a, b, guard, room)] = KINDS[guard](**state)

    def get(self, kind: type[S], at: Key) -> S:
        state: S = self.states[at.a, at.b].get(at) or _AT_FIRST[kind]
        return state

    def put(self, at: Key, state: object) -> None:
        states = self.states[at.a, at.b]
        if state is not (before := states.get(at) or _AT_FIRST[type(state)]) and state != before:
            states[at] = self._changed[at] = state
            self.changes += 1

    def keys(self, guard: str, one: str, other: str = "") -> list[Key]:
        return [at for at in self.states[subject(one, other)] if at.guard == guard]

    async def flush(self) -> None:
        if rows := self.rows():
            await self._tx.db.execute("SELECT write_guards($1)", rows)

    def rows(self) -> list[tuple[object, ...]]:
        """What has changed since the last call."""
        rows: list[tuple[object, ...]] = []
        for at, state in self._changed.items():
            due = state.cooling_until if isinstance(state, Pair) else state.until if isinstance(state, Rest) else None
            holds = bool(due or (isinstance(state, Loop) and state.stopped))
            rows.append((*at, json.dumps(vars(state)), holds, due and datetime.fromtimestamp(due, UTC)))
            if due:
                self._tx.changed.add(topics.TIMERS)
            self._tx.changed.add(topics.BOARD)
        self._changed = {}
        return rows
