"""Keeps the host's copy of its workspaces' path claims, also on disk, for a start while the coordinator is away."""

from contextlib import suppress
from dataclasses import field

from roger_contract import wire
from roger_contract.errors import RogerError
from roger_contract.models.claims import Claim
from roger_contract.models.link import Event
from roger_hostd.storage.store import Db, Store
from roger_hostd.timing import Clock

_Place = tuple[str | None, str]  # a workspace and a key


@wire.response
class _Coverage:
    workspaces: list[str] = field(default_factory=list)
    at: float | None = None


class KnownClaims:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self.workspaces: set[str] = set()  # the copy has all their claims, and no others
        self.at: float | None = None  # when it was last known to be current
        self._claims: dict[_Place, Claim] = {}
        self._unsaved: set[_Place] = set()

    @property
    def claims(self) -> list[Claim]:
        return list(self._claims.values())

    async def load(self) -> None:
        coverage, claims = await self._store.read(_load)
        self.workspaces = {*coverage.workspaces, *(claim.workspace for claim in claims if claim.workspace)}
        self.at, self._claims = coverage.at, _by_place(claims)

    def apply(self, event: Event) -> bool:
        """Take over what an event says about claims, and return whether it said anything."""
        if event.claims is None and not event.changed_claims and not event.ended_claims:
            return False
        if event.claims is not None:
            self._unsaved.update(self._claims)
            self.workspaces, self._claims = set(event.workspaces or ()), {}
        granted = _by_place(event.claims or event.changed_claims or [])
        ended = [(claim.workspace, claim.key) for claim in event.ended_claims or ()]
        self._claims.update(granted)
        for place in ended:
            self._claims.pop(place, None)
        self._unsaved.update(granted, ended)
        self.at = self._clock()
        return True

    async def save(self) -> None:
        """Store what has changed. On a full disk the copy in memory still serves, and the next save catches up."""
        changes = {place: self._claims.get(place) for place in self._unsaved}
        with suppress(RogerError):
            await self._store.write(_save, _Coverage(workspaces=sorted(self.workspaces), at=self.at), changes)
            self._unsaved.difference_update(changes)


def _by_place(claims: list[Claim]) -> dict[_Place, Claim]:
    return {(claim.workspace, claim.key): claim for claim in claims}


def _load(db: Db) -> tuple[_Coverage, list[Claim]]:
    row = db.execute("SELECT value FROM facts WHERE name = 'claims'").fetchone()
    claims = [wire.load(Claim, text) for (text,) in db.execute("SELECT claim FROM claims")]
    return wire.load(_Coverage, row[0]) if row else _Coverage(), claims


def _save(db: Db, coverage: _Coverage, changes: dict[_Place, Claim | None]) -> None:
    db.execute("REPLACE INTO facts VALUES ('claims', ?)", [wire.encode(coverage).decode()])
    for place, claim in changes.items():
        if claim:
            db.execute("REPLACE INTO claims VALUES (?, ?, ?)", [*place, wire.encode(claim).decode()])
        else:
            db.execute("DELETE FROM claims WHERE workspace = ? AND key = ?", place)
