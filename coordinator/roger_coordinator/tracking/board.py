"""Shows the board: sessions, claims and the guards that are active."""

import hashlib

from roger_contract.models.sessions import Board, BoardQuery
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Tx
from roger_coordinator.directory import profiles
from roger_coordinator.guards import listing
from roger_coordinator.work import claims


async def _read(tx: Tx, query: BoardQuery) -> Board:
    rows = await tx.db.fetch(
        """
        SELECT * FROM session_states WHERE standing <> 'ended' AND ($1 OR live AND standing = 'active')
        ORDER BY live DESC, rank NULLS LAST, workspace, alias
        """,
        query.all,
    )
    return Board(
        sessions=[profiles.view(tx, row) for row in rows],
        claims=await claims.active(tx),
        guards=[guard for _, guard in await listing.active(tx)],
    )


async def watch(tx: Tx, query: BoardQuery) -> Board | Blocked[Board]:
    """Return the board. If it is still at the version `since`, block until more than its times has changed."""
    now = (await _read(tx, query)).of_workspace(query.workspace)
    steady: list[object] = [[{**vars(s), "last_seen_at": None} for s in now.sessions], now.guards]
    steady += [[{**vars(c), "expires_at": c.ttl and c.expires_at} for c in now.claims]]
    now.version = hashlib.blake2b(repr(steady).encode(), digest_size=8).hexdigest()
    return Blocked([topics.ANY], now, pause=0.2) if now.version == query.since else now
