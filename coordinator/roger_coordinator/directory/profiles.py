"""Describes sessions: one, several, or all the peers in a workspace."""

from typing import Any

from roger_contract.errors import RogerError
from roger_contract.guards import wakes
from roger_contract.models.sessions import Find, Identity, PeerQuery, Peers, Session
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import callers, lookup, workspaces
from roger_coordinator.directory.entities import referred_to

_AS_STORED = (
    *("alias", "workspace", "display_name", "kind", "harness", "evidence", "host", "folder", "branch"),
    *("rank", "visibility", "standing", "live", "presence", "undelivered", "wake_cap"),
)
# Two queries, because one plan for both would go through every session.
_PEERS = "SELECT * FROM session_states WHERE standing = 'active' ORDER BY workspace, live DESC, alias"
_PEERS_HERE = "SELECT * FROM session_states WHERE standing = 'active' AND workspace = $1 ORDER BY live DESC, alias"


def _fields(tx: Tx, row: Row) -> dict[str, Any]:
    return {
        "address": tx.address(row["id"]),
        "last_seen_at": row["seen_at"],
        "wakes": wakes.count(row["wakes"], row["now"].timestamp()),
    } | {c: row[c] for c in _AS_STORED}


def view(tx: Tx, row: Row) -> Session:
    """Turn a row of `session_states` into the wire's model."""
    return Session(**_fields(tx, row))


async def _row(tx: Tx, session: str) -> Row:
    row: Row | None = await tx.db.fetchrow("SELECT * FROM session_states WHERE id = $1", session)
    if row is None:
        raise RogerError("unknown_recipient", f"The registration of {tx.address(session)} has just expired.")
    return row


async def session(tx: Tx, session_id: str) -> Session:
    return view(tx, await _row(tx, session_id))


async def sessions(tx: Tx, session_ids: list[str]) -> list[Session]:
    rows = await tx.db.fetch("SELECT * FROM session_states WHERE id = ANY($1) ORDER BY workspace, alias", session_ids)
    return [view(tx, row) for row in rows]


async def identity(tx: Tx, session_id: str) -> Identity:
    row = await _row(tx, session_id)
    held = await tx.db.fetch("SELECT workspace, name FROM aliases WHERE session = $1 ORDER BY 1, 2", session_id)
    return Identity(
        **_fields(tx, row),
        former_aliases=[
            name if workspace == row["workspace"] else f"{name}@{workspace}"
            for workspace, name in held
            if (workspace, name) != (row["workspace"], row["alias"])
        ],
        entities=await referred_to(tx, row["display_name"]),
    )


async def whoami(tx: Tx, _: object) -> Identity:
    return await identity(tx, (await callers.current(tx)).id)


async def peers(tx: Tx, query: PeerQuery) -> Peers:
    if query.all:
        rows = await tx.db.fetch(_PEERS)
    else:
        rows = await tx.db.fetch(_PEERS_HERE, query.workspace or (await callers.current(tx)).workspace)
    if not rows:
        await workspaces.require(tx, query.workspace)
    return Peers(sessions=[view(tx, row) for row in rows])


async def find(tx: Tx, query: Find) -> Session | Blocked[Session]:
    try:
        return await session(tx, await lookup.resolve(tx, query.who, await callers.optional(tx)))
    except RogerError as error:
        return wait_for_recipient(error)


def wait_for_recipient(error: RogerError) -> Blocked[Any]:
    """Block until names change, if this error is about a recipient that may yet start.

    Any other is final. It is returned and not raised, so that what a guard has noted of it is committed.
    """
    return Blocked([topics.NAMES] if error.code in ("unknown_recipient", "recipient_ended") else [], error)
