"""Claims and releases work and files."""

import asyncio

from roger_contract import globs
from roger_contract.errors import RogerError
from roger_contract.models.claims import (
    Claim,
    Claimed,
    ClaimRequest,
    Conflict,
    Conflicts,
    PathCheck,
    PathClaims,
    PathClaimsQuery,
    Release,
    Released,
)
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Row, Tx, columns
from roger_coordinator.directory import callers
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.directory.entities import Mentions, referred_to
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.work.locked_claims import LockedClaims, ScopedKey, scoped_keys, view

_END = "timezone('UTC', renewed_at) + ttl * interval '1 second'"  # as its index has it
NEXT_DUE = f"""
    (SELECT timezone('UTC', min({_END})) FROM claims WHERE ttl IS NOT NULL),
    (SELECT clock() + (min(review_up) - uptime()) * interval '1 second' FROM claims WHERE ttl IS NULL)
"""
_DUE = f"""
    (SELECT scope, key FROM claims WHERE ttl IS NOT NULL AND {_END} <= timezone('UTC', clock()) LIMIT 500)
    UNION ALL
    (SELECT scope, key FROM claims WHERE ttl IS NULL AND review_up <= (SELECT uptime()) LIMIT 500)
"""
_OWN = """
    SELECT c.* FROM unnest($2::text[]) AS w(key),
    LATERAL (SELECT key, scope FROM claims WHERE owner = $1 AND key = w.key OFFSET 0) c ORDER BY scope = $3
"""
# A holder that is live may exit at any moment, so only the grace is certain.
_POSTPONE = """
    UPDATE claims c SET review_up = grace + greatest(
        renewed_up, (SELECT least(live_until_up, uptime()) FROM presence WHERE session = owner))
    FROM unnest($1::text[], $2::text[]) AS d(scope, key) WHERE (c.scope, c.key) = (d.scope, d.key) AND ttl IS NULL
"""


async def held_by(tx: Tx, owner: str) -> list[Claim]:
    return await _active(tx, "owner = $1", owner)


async def in_workspaces(tx: Tx, workspaces: list[str]) -> list[Claim]:
    """List the path claims of these workspaces."""
    return await _active(tx, "scope = ANY($1)", workspaces)


async def _active(tx: Tx, condition: str, *values: object) -> list[Claim]:
    query = f"SELECT * FROM claim_states WHERE expires_at > clock() AND {condition}"
    rows = await tx.db.fetch(query, *values)  # with ORDER BY, Postgres would walk the primary key of all claims
    return [view(tx, row) for row in sorted(rows, key=lambda row: (row["scope"], row["key"]))]


async def claim(tx: Tx, request: ClaimRequest) -> Claimed | Blocked[Claimed]:
    me = await callers.active(tx)
    wanted = scoped_keys(request.keys, me.workspace)
    locked, mentions = await LockedClaims.locking(tx, wanted), Mentions(tx)
    if conflict := locked.conflict(wanted, me.id, request.disk):
        return Blocked([topics.CLAIMS], conflict)
    renewed = [scoped.key for scoped in wanted if scoped in locked.held]
    for scoped in wanted:
        before = locked.held.get(scoped)
        if before is None:
            mentions.add("claim", me.id, scoped.key, [scoped.key, request.note])
        elif request.note != before.note:  # a plain renewal is a replay, and applies nothing
            mentions.add("claim", me.id, scoped.key, request.note)
        locked.grant(scoped, me.id, request.note, request.ttl, request.disk)
        if me.kind == "person":
            locked.tie_to_host(scoped)
    await locked.flush()
    await mentions.apply()
    mine = {(claim.workspace or "", claim.key): claim for claim in await _stored(tx, wanted)}
    granted = [mine[scoped] for scoped in wanted]
    return Claimed(claims=granted, renewed=renewed, entities=await referred_to(tx, [(c.key, c.note) for c in granted]))


async def _stored(tx: Tx, wanted: list[ScopedKey]) -> list[Claim]:
    rows = await tx.db.fetch(
        "SELECT c.* FROM unnest($1::text[], $2::text[]) AS w(scope, key) JOIN claim_states c USING (scope, key)",
        *columns(wanted, 2),
    )
    return [view(tx, row) for row in rows]


async def release(tx: Tx, request: Release) -> Released:
    me = await callers.current(tx)
    own = await _own(tx, me, request)
    scopes = {} if request.force else {row["key"]: row["scope"] for row in own}

    def placed(keys: list[str]) -> list[ScopedKey]:
        return [ScopedKey(scopes.get(key, scope), key) for scope, key in scoped_keys(keys, me.workspace)]

    spellings = {scoped: placed(more) for key, more in (request.spellings or {}).items() for scoped in placed([key])}
    asked = [ScopedKey(row["scope"], row["key"]) for row in own] if request.all else placed(request.keys or [])
    locked = await LockedClaims.locking(tx, [*asked, *(scoped for more in spellings.values() for scoped in more)])
    if request.all:
        meant = [scoped for scoped, grant in locked.held.items() if grant.owner == me.current_id]
    else:
        meant = [
            held for scoped in asked for held in _meant(locked, [scoped, *spellings.get(scoped, [])], request.fence)
        ]
    holders = {scoped: locked.held[scoped].owner for scoped in meant}
    others = {scoped: owner for scoped, owner in holders.items() if owner != me.current_id}
    if others and not request.force:
        (_, key), owner = others.popitem()
        raise RogerError(
            "forbidden",
            f"{key} is claimed by {tx.address(owner)}. Ask its holder, or break it: `roger release --force`.",
        )
    inboxes, mentions = await LockedInboxes.locking(tx, others.values()), Mentions(tx)
    for scoped in holders:
        locked.drop(scoped, broken_by=me.id if scoped in others else None)
        mentions.add("release", me.id, scoped.key, scoped.key)
    for (_, key), owner in others.items():
        inboxes.add_notice(owner, "claim_broken", f"{me.name} broke your claim {key!r}. You no longer hold it.")
    await locked.flush()
    await mentions.apply()
    await inboxes.flush()
    keys = [key for _, key in holders]
    return Released(released=keys, entities=await referred_to(tx, keys))


async def _own(tx: Tx, me: CallingSession, request: Release) -> list[Row]:
    """Find the caller's claims that a release may mean. One on a path stays in the workspace where it was made."""
    if request.all:
        return await tx.db.fetch("SELECT key, scope FROM claims WHERE owner = $1", me.current_id)
    written = [request.keys or [], *(request.spellings or {}).values()]
    keys = [key for some in written for _, key in scoped_keys(some, me.workspace)]
    return await tx.db.fetch(_OWN, me.current_id, keys, me.workspace)


def _meant(locked: LockedClaims, spellings: list[ScopedKey], fence: int | None) -> list[ScopedKey]:
    """Find the claims that one key of a release means: those that a single holder has under any of its spellings."""
    found = [held for scoped in spellings if (held := _held_as(locked, scoped))]
    key = spellings[0].key
    if not found:
        raise RogerError("not_found", f"Nobody holds {key!r}. A release needs the exact key: see `roger board`.")
    first = locked.held[found[0]]
    if fence not in (None, first.fence):
        raise RogerError("not_found", f"{key!r} has changed hands since the fence {fence}, and was left alone.")
    return [held for held in found if locked.held[held].owner == first.owner]


def _held_as(locked: LockedClaims, scoped: ScopedKey) -> ScopedKey | None:
    """Find a held key as its disk compares names, and with or without its last slash: folders come and go."""
    if scoped in locked.held:
        return scoped
    for held, grant in locked.held.items() if scoped.scope else ():
        ours, theirs = (globs.fold(key, grant.folding).rstrip("/") for key in (scoped.key, held.key))
        if (held.scope, theirs) == (scoped.scope, ours):
            return held
    return None


async def of_others(tx: Tx, query: PathClaimsQuery) -> PathClaims:
    """List the path claims that others hold in a workspace."""
    me = await callers.current(tx)
    theirs = await _active(tx, "scope = $1 AND owner <> $2", query.workspace or me.workspace, me.current_id)
    return PathClaims(claims=theirs)


async def conflicts(tx: Tx, request: PathCheck) -> Conflicts:
    theirs, paths = (await of_others(tx, PathClaimsQuery())).claims, filter(None, map(globs.normal_path, request.paths))
    found = await asyncio.to_thread(globs.covering, [claim.glob for claim in theirs], paths)
    return Conflicts(conflicts=[Conflict(path=path, claim=theirs[index]) for path, index in found])


async def lapse(tx: Tx) -> int:
    """Look at a batch of claims that may have run out, drop those that have, and return the size of the batch."""
    if due := [ScopedKey(*row) for row in await tx.db.fetch(_DUE)]:
        await (await LockedClaims.locking(tx, due)).flush()
        await tx.db.execute(_POSTPONE, *columns(due, 2))
    return len(due)
