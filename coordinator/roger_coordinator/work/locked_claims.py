"""Locks claims, finds what stands in the way of a key, and grants or drops it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from roger_contract import envelope, globs, limits
from roger_contract.errors import RogerError
from roger_contract.jobs import Held, Wanted
from roger_contract.models.claims import Claim, Disk
from roger_contract.wire import invalid
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx, columns
from roger_coordinator.work import claim_changes, claim_history
from roger_coordinator.work.claim_history import Change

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
# The named claims that are asked for, and the path claims whose stem starts with, or is the start of, one that is.
_CANDIDATES = """
    WITH wanted AS (SELECT *, claim_stem(key) COLLATE "C" AS stem FROM unnest($1::text[], $2::text[]) AS w(scope, key)),
    starts AS (SELECT DISTINCT scope, left(stem, generate_series(1, length(stem) - 1)) AS stem
               FROM wanted WHERE scope <> ''),
    found AS (
        SELECT scope, key FROM wanted WHERE scope = ''
        UNION SELECT c.* FROM wanted w, LATERAL (
            SELECT scope, key FROM claims
            WHERE scope = w.scope AND scope <> '' AND stem >= w.stem AND stem < w.stem || chr(127) OFFSET 0) c
        UNION SELECT c.* FROM starts s, LATERAL (
            SELECT scope, key FROM claims WHERE scope = s.scope AND scope <> '' AND stem = s.stem OFFSET 0) c
    )
    SELECT c.*, expires_at > clock() AS active
    FROM found f, LATERAL (SELECT * FROM claim_states WHERE scope = f.scope AND key = f.key LIMIT 1) c
    ORDER BY scope, key
"""
_GRANT = """
    WITH fenced AS (
        UPDATE claim_scopes SET fence = f.fence
        FROM unnest($1::text[], $2::bigint[]) AS f(scope, fence) WHERE claim_scopes.scope = f.scope
    )
    INSERT INTO claims (scope, key, owner, note, fence, claimed_at, ttl, is_file, folding, was_free,
                        made_on, lender_ttl, task, earlier_tasks, grace, review_up)
    SELECT scope, key, owner, note, fence, claimed_at, ttl, is_file, folding, was_free, made_on, lender_ttl,
           tasks[cardinality(tasks)], tasks[:cardinality(tasks) - 1], $16, (SELECT uptime()) + $16
    FROM unnest($3::text[], $4::text[], $5::text[], $6::text[], $7::bigint[], $8::timestamptz[], $9::float8[],
                $10::boolean[], $11::text[], $12::boolean[], $13::text[], $14::float8[], $15::text[])
             AS g(scope, key, owner, note, fence, claimed_at, ttl, is_file, folding, was_free, made_on, lender_ttl,
                  listed),
         CAST(string_to_array(listed, ' ') AS uuid[]) AS tasks
    ON CONFLICT (scope, key) DO UPDATE SET
        (owner, note, fence, claimed_at, ttl, task, grace, renewed_at, renewed_up, review_up,
         is_file, folding, was_free, made_on, lender_ttl, earlier_tasks, stop) =
        (excluded.owner, excluded.note, excluded.fence, excluded.claimed_at, excluded.ttl, excluded.task,
         excluded.grace, excluded.renewed_at, excluded.renewed_up, excluded.review_up,
         excluded.is_file, excluded.folding, excluded.was_free, excluded.made_on, excluded.lender_ttl,
         excluded.earlier_tasks, CASE WHEN claims.task = excluded.task THEN claims.stop END)
"""
# What is stored of a grant as it is, in the order of _GRANT.
_KEPT = ("owner", "note", "fence", "claimed_at", "ttl", "is_file", "folding", "was_free", "made_on", "lender_ttl")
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
    """Expand and normalise keys, and give each its scope."""
    normal = dict.fromkeys(map(globs.normal_key, globs.expanded(keys)))
    if len(normal) > limits.CLAIM_KEYS:
        raise invalid(f"keys: with their braces expanded, these are over {limits.CLAIM_KEYS}. Use a wildcard.", "keys")
    return [ScopedKey(workspace if key.startswith(globs.PREFIX) else "", key) for key in normal]


def view(tx: Tx, row: Row) -> Claim:
    return Claim(
        **{name: row[name] for name in ("key", "host", "folder", "note", "fence", "claimed_at", "expires_at")},
        workspace=row["scope"] or None,
        owner=tx.address(row["owner"]),
        owner_alias=row["owner_alias"] or tx.address(row["owner"]),
        ttl=row["ttl"],
        job=row["job"],
        is_file=row["is_file"] or None,
        folding=row["folding"],
    )


@dataclass(frozen=True)
class Grant:
    owner: str
    note: str | None
    fence: int
    claimed_at: datetime
    ttl: float | None
    is_file: bool = False
    folding: globs.Folding | None = None
    tasks: tuple[str, ...] = ()  # that it has been handed over with, and must go back through
    was_free: bool = False  # before the first of those
    made_on: str | None = None  # the host, for a claim that a person made
    lender_ttl: float | None = None  # that it had before the first of its tasks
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
        self._changes: list[Change] = []

    @classmethod
    async def locking(cls, tx: Tx, wanted: list[ScopedKey]) -> "LockedClaims":
        locked, scopes = cls(tx), sorted({scope for scope, _ in wanted})
        if not scopes:
            return locked
        for scope, fence, now in await tx.db.fetch(_LOCK, scopes):
            locked._fences[scope], locked._now = fence, now
        for row in await tx.db.fetch(_CANDIDATES, *columns(wanted, 2)):
            scoped = ScopedKey(row["scope"], row["key"])
            if row["active"]:
                tasks = tuple(map(str, [*row["earlier_tasks"], row["task"]])) if row["task"] else ()
                locked.held[scoped] = Grant(**{name: row[name] for name in _KEPT}, tasks=tasks, stored=view(tx, row))
            else:  # or it would come back to life with its holder's next heartbeat
                locked._dropped.add(scoped)
                locked._changes.append(Change("expired", *scoped, row["owner"]))
        return locked

    def conflict(
        self, wanted: list[ScopedKey], owner: str, disk: Disk | None = None, *, giver: str | None = None
    ) -> RogerError | None:
        """Return what keeps `owner` from these keys. A `giver` yields those that it holds under the very same key."""
        comparison, asked = globs.Comparison(), {scoped: self._glob(scoped, disk) for scoped in wanted}
        for scoped, grant in self.held.items():
            is_own = grant.owner == owner and (giver or grant.made_on in (None, self._tx.origin.host))
            if is_own or (grant.owner == giver and scoped in asked):
                continue
            theirs = self._glob(scoped)
            for (scope, key), ours in asked.items():
                if scope == scoped.scope and comparison.conflict(ours, theirs):
                    return _conflict(self._tx, key, scoped.key, grant)
        return None

    def can_pass(self, wanted: list[ScopedKey], owner: str, *, giver: str) -> bool:
        """Whether nothing keeps `owner` from these keys. Globs too intricate to compare count as overlapping."""
        try:
            return not self.conflict(wanted, owner, giver=giver)
        except RogerError:
            return False

    def _glob(self, scoped: ScopedKey, disk: Disk | None = None) -> globs.Key:
        """Describe a key by what this disk says, or else by what was said when it was claimed."""
        if disk and scoped.scope:
            return disk.key(scoped.key)
        held = self.held.get(scoped)
        return globs.Key(scoped.key, held.is_file, held.folding) if held else globs.Key(scoped.key)

    def grant(
        self, scoped: ScopedKey, owner: str, note: str | None, ttl: float | None, disk: Disk | None = None
    ) -> None:
        """Grant or renew a claim. A renewal keeps its fence, and whatever is not said anew."""
        before, (_, is_file, folding) = self.held.get(scoped), self._glob(scoped, disk)
        if before and before.owner == owner:
            grant = replace(before, ttl=ttl or before.ttl)
        else:
            self._fences[scoped.scope] += 1
            grant = Grant(owner, before.note if before else None, self._fences[scoped.scope], self._now, ttl)
            self._changes.append(
                Change("passed", *scoped, owner, before.owner) if before else Change("claimed", *scoped, owner)
            )
        self.held[scoped] = replace(grant, note=grant.note if note is None else note, is_file=is_file, folding=folding)
        self._granted.add(scoped)

    def tie_to_host(self, scoped: ScopedKey) -> None:
        """Keep a person's claim from being renewed on another host, which would let a script's second run in."""
        self.held[scoped] = replace(self.held[scoped], made_on=self._tx.origin.host)

    def lend(self, scoped: ScopedKey, owner: str, task: str, disk: Disk | None) -> None:
        """Grant a claim for as long as a task is its owner's. One that the owner holds already stays its own."""
        before = self.held.get(scoped)
        self.grant(scoped, owner, None, None, disk)
        if before is None:
            self.held[scoped] = replace(self.held[scoped], tasks=(task,), was_free=True)
        elif before.owner != owner or before.tasks:
            tasks, ttl = (*before.tasks, task), before.lender_ttl if before.tasks else before.ttl
            self.held[scoped] = replace(self.held[scoped], tasks=tasks, was_free=before.was_free, lender_ttl=ttl)

    def lend_all(self, claims: Iterable[Wanted], owner: str, task: str) -> None:
        for scope, key, is_file, folding in claims:
            disk = Disk(files=[key] if is_file else [], folding=folding) if is_file or folding else None
            self.lend(ScopedKey(scope, key), owner, task, disk)

    def as_held(self) -> list[Held]:
        return [
            Held(Wanted(*scoped, grant.is_file, grant.folding), grant.owner, grant.tasks[-1] if grant.tasks else None)
            for scoped, grant in self.held.items()
        ]

    def give_back(self, scoped: ScopedKey, lender: str, tasks: tuple[str, ...]) -> None:
        """Return a claim to whoever lent it, who in turn had it with these tasks."""
        was_free, ttl = self.held[scoped].was_free and bool(tasks), self.held[scoped].lender_ttl
        self.grant(scoped, lender, None, None if tasks else ttl)
        self.held[scoped] = replace(self.held[scoped], tasks=tasks, was_free=was_free, lender_ttl=ttl)

    def drop(self, scoped: ScopedKey, *, broken_by: str | None = None) -> None:
        owner = self.held.pop(scoped).owner
        self._changes.append(Change("broken" if broken_by else "released", *scoped, owner, broken_by))
        self._granted.discard(scoped)
        self._dropped.add(scoped)

    async def flush(self) -> None:
        tx = self._tx
        if self._dropped:
            await tx.db.execute(_DROP, *columns(self._dropped, 2))
        if grants := [(scoped, self.held[scoped]) for scoped in sorted(self._granted)]:
            rows = [(*scoped, *(getattr(g, name) for name in _KEPT), " ".join(g.tasks)) for scoped, g in grants]
            fences = columns(self._fences.items(), 2)
            await tx.db.execute(_GRANT, *fences, *columns(rows, 13), tx.policy.claim_grace_seconds)
            tx.changed.add(topics.TIMERS)
        await claim_changes.announce(tx, self._granted | self._dropped)
        await claim_history.record(tx, self._changes)
        self._granted, self._dropped, self._changes = set(), set(), []


def _conflict(tx: Tx, key: str, held_key: str, grant: Grant) -> RogerError:
    details = {"key": held_key, "holder": tx.address(grant.owner)}
    text = f"{key} is claimed" if key == held_key else f"{key} overlaps {held_key}, which is claimed"
    if grant.stored and grant.stored.owner == details["holder"]:
        details["expiresAt"] = envelope.timestamp(grant.stored.expires_at)
        text += f" by {grant.stored.owner_alias} ({details['holder']}) until {details['expiresAt']}"
    else:
        text += f" by {details['holder']}"
    if grant.made_on:
        text += f", on the host {grant.made_on}"
    if grant.note:
        details["note"] = grant.note
        text += f", with the note {grant.note!r}"
    return RogerError("claim_conflict", f"{text}. Ask its holder, or wait: `roger claim --wait`.", details)
