"""Locks claims, finds what stands in the way of a key, and grants or drops it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from roger_contract import envelope, globs
from roger_contract.errors import RogerError
from roger_contract.models.claims import Claim
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx, columns

# Two transactions could both pass the check for overlaps, so each locks the scope before it looks.
# Fences keep pace with the clock even once they are ahead of it, or a restore from backup would reuse them.
_LOCK = """
    INSERT INTO claim_scopes AS s SELECT unnest($1::text[]), next_after(0)
    ON CONFLICT (scope) DO UPDATE SET (fence, ahead) = (
        SELECT greatest(now + s.ahead, s.fence + 1), greatest(s.ahead, s.fence + 1 - now)
        FROM CAST(next_after(0) + 1000000 * extract(epoch FROM clock_timestamp() - statement_timestamp()) AS bigint) now
    )
    RETURNING scope, fence, clock()
"""
_CANDIDATES = """
    SELECT *, expires_at > clock() AS active FROM claim_states WHERE scope = ANY($1)
    UNION ALL
    SELECT *, expires_at > clock() FROM claim_states WHERE scope = '' AND key = ANY($2)
"""
_GRANT = """
    WITH fenced AS (
        UPDATE claim_scopes SET fence = f.fence
        FROM unnest($1::text[], $2::bigint[]) AS f(scope, fence) WHERE claim_scopes.scope = f.scope
    )
    INSERT INTO claims (scope, key, owner, note, fence, claimed_at, ttl, task, grace)
    SELECT g.*, $11 FROM unnest($3::text[], $4::text[], $5::text[], $6::text[], $7::bigint[],
                                $8::timestamptz[], $9::float8[], $10::uuid[]) AS g
    ON CONFLICT (scope, key) DO UPDATE SET
        (owner, note, fence, claimed_at, ttl, task, grace, renewed_at, renewed_up) =
        (excluded.owner, excluded.note, excluded.fence, excluded.claimed_at, excluded.ttl, excluded.task,
         excluded.grace, excluded.renewed_at, excluded.renewed_up)
"""
# An agent is told of a claim that ran out. Nobody would read that on a script's behalf.
_DROP = """
    WITH lapsed AS (
        INSERT INTO lapses (session, kind, name)
        SELECT owner, 'claim', key FROM unnest($1::text[], $2::text[]) AS d(scope, key)
        JOIN claim_states USING (scope, key)
        WHERE expires_at <= clock() AND (SELECT kind FROM sessions WHERE id = owner) = 'agent'
        ON CONFLICT DO NOTHING
    )
    DELETE FROM claims WHERE (scope, key) IN (SELECT * FROM unnest($1::text[], $2::text[]))
"""


class ScopedKey(NamedTuple):
    scope: str  # the workspace for a path, and '' for any other key
    key: str


def scoped_keys(keys: Iterable[str], workspace: str) -> list[ScopedKey]:
    """Normalise keys, and give each its scope."""
    normal = dict.fromkeys(map(globs.normal_key, keys))
    return [ScopedKey(workspace if key.startswith(globs.PREFIX) else "", key) for key in normal]


def announce(tx: Tx, scopes: Iterable[str]) -> None:
    for scope in scopes:
        tx.changed.update((topics.CLAIMS, topics.PATH_CLAIMS) if scope else (topics.CLAIMS,))


def view(tx: Tx, row: Row) -> Claim:
    return Claim(
        **{name: row[name] for name in ("key", "host", "folder", "note", "fence", "claimed_at", "expires_at")},
        workspace=row["scope"] or None,
        owner=tx.address(row["owner"]),
        owner_alias=row["owner_alias"] or tx.address(row["owner"]),
        ttl=row["ttl"],
    )


@dataclass(frozen=True)
class Grant:
    owner: str
    note: str | None
    fence: int
    claimed_at: datetime
    ttl: float | None
    task: str | None
    stored: Claim | None = None


class LockedClaims:
    """Every claim that could stand in the way of some keys, under lock, and the changes to them."""

    _now: datetime

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self.held: dict[ScopedKey, Grant] = {}
        self._fences: dict[str, int] = {}
        self._granted: set[ScopedKey] = set()
        self._dropped: set[ScopedKey] = set()

    @classmethod
    async def locking(cls, tx: Tx, wanted: list[ScopedKey]) -> "LockedClaims":
        locked, scopes = cls(tx), sorted({scope for scope, _ in wanted})
        if not scopes:
            return locked
        for scope, fence, now in await tx.db.fetch(_LOCK, scopes):
            locked._fences[scope], locked._now = fence, now
        literals = [key for scope, key in wanted if not scope]
        for row in await tx.db.fetch(_CANDIDATES, list(filter(None, scopes)), literals):
            scoped = ScopedKey(row["scope"], row["key"])
            if row["active"]:
                kept = {column: row[column] for column in ("owner", "note", "fence", "claimed_at", "ttl")}
                locked.held[scoped] = Grant(**kept, task=row["task"] and str(row["task"]), stored=view(tx, row))
            else:  # or it would come back to life with its holder's next heartbeat
                locked._dropped.add(scoped)
        return locked

    def conflict(self, wanted: list[ScopedKey], owner: str, *, giver: str | None = None) -> RogerError | None:
        """Return what keeps `owner` from these keys. A `giver` yields those that it holds under the very same key."""
        comparison, asked = globs.Comparison(), set(wanted)
        for scoped, grant in self.held.items():
            if grant.owner == owner or (grant.owner == giver and scoped in asked):
                continue
            for scope, key in wanted:
                if scope == scoped.scope and comparison.conflict(key, scoped.key):
                    return _conflict(self._tx, key, scoped.key, grant)
        return None

    def grant(
        self, scoped: ScopedKey, owner: str, note: str | None, ttl: float | None, task: str | None = None
    ) -> None:
        """Grant or renew a claim. A renewal keeps its fence, and whatever is not said anew."""
        before = self.held.get(scoped)
        if before and before.owner == owner:
            grant = replace(before, ttl=ttl or before.ttl, task=task or before.task)
        else:
            self._fences[scoped.scope] += 1
            grant = Grant(owner, before.note if before else None, self._fences[scoped.scope], self._now, ttl, task)
        self.held[scoped] = grant if note is None else replace(grant, note=note)
        self._granted.add(scoped)

    def drop(self, scoped: ScopedKey) -> None:
        del self.held[scoped]
        self._granted.discard(scoped)
        self._dropped.add(scoped)

    async def flush(self) -> None:
        tx = self._tx
        if self._dropped:
            await tx.db.execute(_DROP, *columns(self._dropped, 2))
        if grants := [(scoped, self.held[scoped]) for scoped in sorted(self._granted)]:
            rows = [(*scoped, g.owner, g.note, g.fence, g.claimed_at, g.ttl, g.task) for scoped, g in grants]
            fences = columns(self._fences.items(), 2)
            await tx.db.execute(_GRANT, *fences, *columns(rows, 8), tx.policy.claim_grace_seconds)
            tx.changed.add(topics.TIMERS)
        announce(tx, (scope for scope, _ in self._granted | self._dropped))


def _conflict(tx: Tx, key: str, held_key: str, grant: Grant) -> RogerError:
    details = {"key": held_key, "holder": tx.address(grant.owner)}
    text = f"{key} is claimed" if key == held_key else f"{key} overlaps {held_key}, which is claimed"
    if grant.stored and grant.stored.owner == details["holder"]:
        details["expiresAt"] = envelope.timestamp(grant.stored.expires_at)
        text += f" by {grant.stored.owner_alias} ({details['holder']}) until {details['expiresAt']}"
    else:
        text += f" by {details['holder']}"
    if grant.note:
        details["note"] = grant.note
        text += f", with the note {grant.note!r}"
    return RogerError("claim_conflict", f"{text}. Ask its holder, or wait: `roger claim --wait`.", details)
