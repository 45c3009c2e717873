"""Holds the guards' states for one transaction: read once, changed in memory, and written where they changed."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from roger_contract.guards.loops import Loop, VectorClock
from roger_contract.guards.pair import Pair
from roger_contract.guards.wakes import WakePause
from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx, columns

S = TypeVar("S")


@dataclass(frozen=True)
class RefusalCount:
    """Counts the posts that were refused, for the board."""

    count: int = 0


@dataclass(frozen=True)
class Commitment:
    reminder: str | None = None  # the notice that waits for the agent's next turn


KINDS: dict[str, type[Any]] = {
    "pair": Pair,
    "loop": Loop,
    "voice": VectorClock,
    "wakes": WakePause,
    "echo": RefusalCount,
    "error": RefusalCount,
    "commitment": Commitment,
}
_INITIAL = {kind: kind() for kind in KINDS.values()}

_LOAD = """
    SELECT a, b, guard, room, state FROM unnest($1::text[], $2::text[]) AS w(a, b) JOIN guard_states USING (a, b)
"""
_WRITE = """
    INSERT INTO guard_states (a, b, guard, room, state, holds, due_at)
    SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::jsonb[], $6::boolean[], $7::timestamptz[])
    ON CONFLICT (a, b, guard, room) DO UPDATE SET
        (state, holds, due_at, touched_at) = (excluded.state, excluded.holds, excluded.due_at, excluded.touched_at),
        told = guard_states.told AND excluded.holds
"""


class Key(NamedTuple):
    """The primary key of `guard_states`: two sessions in order, or one and ''; and a room, or '' for none."""

    a: str
    b: str
    guard: str
    room: str


_Sessions = tuple[str, str]  # two sessions in order, or one and ''


@lru_cache(maxsize=1024)  # every message of a batch asks for the same few, several times
def key(guard: str, one: str, other: str = "", room: str | None = None) -> Key:
    return Key(*_ordered(one, other), guard, room or "")


def _ordered(one: str, other: str) -> _Sessions:
    return (other, one) if other and other < one else (one, other)


class GuardStates:
    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._loaded: dict[_Sessions, dict[Key, Any]] = {}
        self._changed: dict[Key, object] = {}

    async def load(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Load the states of these pairs, and of each of their sessions. Their inboxes must be locked."""
        wanted = {about for one, other in pairs for about in (_ordered(one, other), (one, ""), (other, ""))}
        if wanted := wanted - self._loaded.keys() - {("", "")}:
            self._loaded |= {about: {} for about in wanted}
            for a, b, guard, room, state in await self._tx.db.fetch(_LOAD, *columns(wanted, 2)):
                self._loaded[a, b][Key(a, b, guard, room)] = KINDS[guard](**state)

    def get(self, kind: type[S], at: Key) -> S:
        state: S = self._loaded[at.a, at.b].get(at) or _INITIAL[kind]
        return state

    def put(self, at: Key, state: object) -> None:
        before = self.get(type(state), at)
        if state is not before and state != before:  # the rules return the same object for most messages
            self._loaded[at.a, at.b][at] = self._changed[at] = state

    def keys(self, guard: str, one: str, other: str = "") -> list[Key]:
        return [at for at in self._loaded[_ordered(one, other)] if at.guard == guard]

    async def flush(self) -> None:
        rows = []
        for at, state in self._changed.items():
            due = self._holds_until(state)
            rows.append((*at, vars(state), bool(due), due and datetime.fromtimestamp(due, UTC)))
            if due:
                self._tx.changed.add(topics.TIMERS)
        if rows:
            await self._tx.db.execute(_WRITE, *columns(rows, 7))
            self._tx.changed.add(topics.BOARD)
        self._changed = {}

    def _holds_until(self, state: object) -> float | None:
        match state:
            case Pair(cooling_until=until) | WakePause(until=until):
                return until
            case Loop(stopped=True):
                return state.at + self._tx.policy.loop_hold_seconds
        return None
