"""Claiming and releasing work and files."""

from roger_contract import globs
from roger_contract.errors import RogerError
from roger_contract.models.claims import Claim, Claimed, ClaimRequest, Conflict, Conflicts, PathCheck, Release, Released
from roger_coordinator import callers, topics
from roger_coordinator.calls import Later
from roger_coordinator.database import Tx, columns
from roger_coordinator.entities import Mentions, referred_to
from roger_coordinator.inboxes import Mailbag
from roger_coordinator.work.claim_table import ClaimTable, Slot, slots, view


async def active(tx: Tx, *, owner: str | None = None, paths_only: bool = False) -> list[Claim]:
    rows = await tx.db.fetch(
        """
        SELECT * FROM claim_states
        WHERE expires_at > clock() AND owner = coalesce($1, owner) AND NOT ($2 AND scope = '')
        ORDER BY scope, key
        """,
        *(owner, paths_only),
    )
    return [view(tx, row) for row in rows]


async def claim(tx: Tx, request: ClaimRequest) -> Claimed | Later[Claimed]:
    me = await callers.active(tx)
    wanted = slots(request.keys, me.workspace)
    table, mentions = await ClaimTable.locking(tx, wanted), Mentions(tx)
    if conflict := table.conflict(wanted, me.id):
        return Later([topics.CLAIMS], conflict)
    renewed = [key for scope, key in wanted if (scope, key) in table.held]
    for slot in wanted:
        before = table.held.get(slot)
        if before is None:
            mentions.add("claim", me.id, slot[1], [slot[1], request.note])
        elif request.note != before.note:  # a plain renewal is a replay, and applies nothing
            mentions.add("claim", me.id, slot[1], request.note)
        table.grant(slot, me.id, request.note, request.ttl)
    await table.flush()
    await mentions.apply()
    mine = {(claim.workspace or "", claim.key): claim for claim in await _stored(tx, wanted)}
    granted = [mine[slot] for slot in wanted]
    return Claimed(claims=granted, renewed=renewed, entities=await referred_to(tx, [(c.key, c.note) for c in granted]))


async def _stored(tx: Tx, wanted: list[Slot]) -> list[Claim]:
    rows = await tx.db.fetch(
        "SELECT c.* FROM unnest($1::text[], $2::text[]) AS w(scope, key) JOIN claim_states c USING (scope, key)",
        *columns(wanted, 2),
    )
    return [view(tx, row) for row in rows]


async def release(tx: Tx, request: Release) -> Released:
    me = await callers.current(tx)
    # A path claim stays in the workspace where it was made, though its holder may have moved on.
    own = await tx.db.fetch("SELECT key, scope FROM claims WHERE owner = $1 ORDER BY scope = $2", me.heir, me.workspace)
    scopes = {} if request.force else {row["key"]: row["scope"] for row in own}
    asked = [(scopes.get(key, scope), key) for scope, key in slots(request.keys, me.workspace)]
    table = await ClaimTable.locking(tx, asked)
    holders = {slot: table.held[slot].owner for slot in (_spelling(table, slot) for slot in asked)}
    others = {slot: owner for slot, owner in holders.items() if owner != me.heir}
    if others and not request.force:
        (_, key), owner = others.popitem()
        raise RogerError(
            "forbidden",
            f"{key} is claimed by {tx.address(owner)}. Ask its holder, or break it: `roger release --force`.",
        )
    bag, mentions = await Mailbag.locking(tx, others.values()), Mentions(tx)
    for slot in holders:
        table.drop(slot)
        mentions.add("release", me.id, slot[1], slot[1])
    for (_, key), owner in others.items():
        bag.notice(owner, "claim_broken", f"{me.name} broke your claim {key!r}. You no longer hold it.")
    await table.flush()
    await mentions.apply()
    await bag.flush()
    keys = [key for _, key in holders]
    return Released(released=keys, entities=await referred_to(tx, keys))


def _spelling(table: ClaimTable, slot: Slot) -> Slot:
    """`v1.2` and `v1.2/` are one folder, which may have been made or removed since it was claimed."""
    scope, key = slot
    for spelling in (key, key + "/", key.removesuffix("/")) if scope else (key,):
        if (scope, spelling) in table.held:
            return scope, spelling
    raise RogerError("not_found", f"Nobody holds {key!r}. A release needs the exact key: see `roger board`.")


async def conflicts(tx: Tx, request: PathCheck) -> Conflicts:
    me = await callers.current(tx)
    rows = await tx.db.fetch(
        "SELECT * FROM claim_states WHERE scope = $1 AND owner <> $2 AND expires_at > clock()",
        *(me.workspace, me.heir),
    )
    comparison = globs.Comparison()
    return Conflicts(
        conflicts=[
            Conflict(path=path, claim=view(tx, row))
            for path in map(globs.normal_path, request.paths)
            for row in rows
            if path and comparison.covers(row["key"], path)
        ]
    )


async def lapse(tx: Tx) -> int:
    lapsed = await tx.db.fetch("SELECT scope, key FROM claim_states WHERE expires_at <= clock() LIMIT 500")
    table = await ClaimTable.locking(tx, [(scope, key) for scope, key in lapsed])
    await table.flush()
    return len(lapsed)
