"""Gives out aliases. One that a session has had stays reserved for as long as that session is retained."""

import hashlib
from collections.abc import Iterator
from itertools import count

from roger_contract import addresses, limits
from roger_contract.errors import RogerError
from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import former_names
from roger_coordinator.work import claim_changes

_FIRST = (
    "amber azure bold brave brisk calm clear coral crisp deft eager fair fleet gentle golden hardy "
    "ivory jade keen lively lucid merry nimble olive proud quick rapid silver steady sunny swift vivid"
)
_SECOND = (
    "badger bison crane dingo egret falcon ferret finch gecko heron ibis jackal kestrel koala lemur lynx "
    "marten moose newt ocelot osprey otter panda puffin quail raven robin stoat tapir vole walrus wren"
)
# Absence goes by uptime, so that an outage of the coordinator makes nobody absent.
_HOLDER = f"""
    SELECT s.*, p.exited, least(p.live_until_up, h.reachable_until_up + {limits.GONE_SECONDS}) <= uptime() AS is_absent
    FROM aliases a JOIN session_states s ON s.id = a.session
    JOIN presence p ON p.session = s.id JOIN hosts h ON h.name = s.host
    WHERE a.workspace = $1 AND a.name = $2
"""
_IS_PERSON = "SELECT true FROM sessions WHERE id IN ($1, $2) AND (id = $1 OR user_name = $3) LIMIT 1"


async def holder(tx: Tx, workspace: str, name: str) -> Row | None:
    """Lock an alias and return its holder, so that of two sessions that take it at once, the second sees the first."""
    await tx.db.execute("SELECT FROM aliases WHERE workspace = $1 AND name = $2 FOR UPDATE", workspace, name)
    return await tx.db.fetchrow(_HOLDER, workspace, name)


async def reservation(tx: Tx, session: str, name: str) -> RogerError | None:
    """Return the refusal of a name that would pass a session off as the coordinator or a person, in any workspace."""
    person = addresses.person_session(name)
    if session == person:
        return None
    if name in (addresses.ME, addresses.COORDINATOR):
        return RogerError("alias_conflict", f"The alias {name} is reserved. Choose another.")
    if await tx.db.fetchval(_IS_PERSON, person, session, name):
        return RogerError("alias_conflict", f"{name} is the name of a person. Choose another alias.")
    return None


def conflict(tx: Tx, session: str, workspace: str, name: str, held_by: Row | None) -> RogerError | None:
    if held_by is None or held_by["id"] == session or held_by["standing"] == "ended":
        return None
    address = tx.address(held_by["id"])
    how = "belongs to" if (held_by["alias"], held_by["workspace"]) == (name, workspace) else "is reserved by"
    advice = (
        f"which is no longer live. Choose another, or take it: `roger identity --alias {name} --take`"
        if held_by["is_absent"]
        else "which is live. Choose another"
    )
    return RogerError("alias_conflict", f"{name}@{workspace} {how} {address}, {advice}.", {"holder": address})


async def assign(tx: Tx, session: str, workspace: str, name: str, held_by: Row | None) -> None:
    if held_by is None:  # whoever loses a race for a new alias breaks its key, and is run again
        await tx.db.execute("INSERT INTO aliases VALUES ($1, $2, $3)", workspace, name, session)
    elif held_by["id"] != session:
        # Mail that was queued after its holder had ended was never meant for that one.
        free_since = held_by["seen_at"] if held_by["standing"] == "ended" else held_by["now"]
        await tx.db.execute(
            "UPDATE aliases SET session = $3, changed_hands_at = $4 WHERE workspace = $1 AND name = $2",
            *(workspace, name, session, free_since),
        )
    await former_names.record(tx, [session])
    rename = "UPDATE sessions SET workspace = $2, alias = $3 WHERE id = $1 RETURNING host"
    host = await tx.db.fetchval(rename, session, workspace, name)
    tx.changed.update((topics.NAMES, topics.workspaces(host)))
    await claim_changes.announce_held_by(tx, session)


async def try_assign(tx: Tx, session: str, workspace: str, name: str) -> RogerError | None:
    held_by = await holder(tx, workspace, name)
    if not (refusal := await reservation(tx, session, name) or conflict(tx, session, workspace, name, held_by)):
        await assign(tx, session, workspace, name, held_by)
    return refusal


async def assign_any(tx: Tx, session: str, workspace: str) -> str:
    for name in _readable_names(session):
        held_by = await holder(tx, workspace, name)
        if held_by is None or held_by["id"] == session:
            await assign(tx, session, workspace, name, held_by)
            return name
    raise AssertionError("the names are endless")


def _readable_names(session: str) -> Iterator[str]:
    """Yield names that follow from a session's ID, so that it tends to get the same one from a restored database."""
    first, second = _FIRST.split(), _SECOND.split()
    for attempt in count():
        a, b, *rest = hashlib.sha256(f"{session}/{attempt}".encode()).digest()
        suffix = f"-{int.from_bytes(rest) % 1000}" if attempt >= 3 else ""
        yield f"{first[a % len(first)]}-{second[b % len(second)]}{suffix}"
