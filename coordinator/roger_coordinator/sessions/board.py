"""Who is there: the board, lists, and single sessions."""

import hashlib
from typing import Any

from roger_contract.errors import RogerError
from roger_contract.guards import wakes
from roger_contract.models.sessions import Board, BoardQuery, Find, Identity, PeerQuery, Peers, Session
from roger_coordinator import callers, topics
from roger_coordinator.calls import Later
from roger_coordinator.database import Row, Tx
from roger_coordinator.entities import referred_to
from roger_coordinator.guards import listing
from roger_coordinator.sessions import directory
from roger_coordinator.work import claims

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


async def _row(tx: Tx, session: str) -> Row:
    row: Row | None = await tx.db.fetchrow("SELECT * FROM session_states WHERE id = $1", session)
    if row is None:
        raise RogerError("unknown_recipient", f"The registration of {tx.address(session)} has just expired.")
    return row


async def session(tx: Tx, session_id: str) -> Session:
    return Session(**_fields(tx, await _row(tx, session_id)))


async def sessions(tx: Tx, session_ids: list[str]) -> list[Session]:
    rows = await tx.db.fetch("SELECT * FROM session_states WHERE id = ANY($1) ORDER BY workspace, alias", session_ids)
    return [Session(**_fields(tx, row)) for row in rows]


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


async def board(tx: Tx, query: BoardQuery) -> Board:
    rows = await tx.db.fetch(
        """
        SELECT * FROM session_states WHERE standing <> 'ended' AND ($1 OR live AND standing = 'active')
        ORDER BY live DESC, rank NULLS LAST, workspace, alias
        """,
        query.all,
    )
    return Board(
        sessions=[Session(**_fields(tx, row)) for row in rows],
        claims=await claims.active(tx),
        guards=[guard for _, guard in await listing.active(tx)],
    )


async def watch(tx: Tx, query: BoardQuery) -> Board | Later[Board]:
    now = await board(tx, query)
    steady: list[object] = [[{**vars(s), "last_seen_at": None} for s in now.sessions], now.guards]
    steady += [[{**vars(c), "expires_at": c.ttl and c.expires_at} for c in now.claims]]
    now.version = hashlib.blake2b(repr(steady).encode(), digest_size=8).hexdigest()
    return Later([topics.ANY], now, pause=0.2) if now.version == query.since else now


async def peers(tx: Tx, query: PeerQuery) -> Peers:
    if query.all:
        rows = await tx.db.fetch(_PEERS)
    else:
        rows = await tx.db.fetch(_PEERS_HERE, query.workspace or (await callers.current(tx)).workspace)
    return Peers(sessions=[Session(**_fields(tx, row)) for row in rows])


async def find(tx: Tx, query: Find) -> Session | Later[Session]:
    try:
        return await session(tx, await directory.resolve(tx, query.who, await callers.optional(tx)))
    except RogerError as error:
        return until_it_starts(error)


def until_it_starts(error: RogerError) -> Later[Any]:
    """Any other refusal is final. It is not raised, so that what a guard has noted of it is committed."""
    return Later([topics.NAMES] if error.code in ("unknown_recipient", "recipient_ended") else [], error)
