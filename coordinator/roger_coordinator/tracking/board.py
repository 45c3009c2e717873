"""Shows the board: sessions, tasks, queues, claims and the guards that are active."""

import hashlib

from roger_contract.models.queues import TaskQuery
from roger_contract.models.sessions import Board, BoardQuery
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Tx
from roger_coordinator.directory import profiles, workspaces
from roger_coordinator.guards import listing
from roger_coordinator.tracking import task_list
from roger_coordinator.work import claims

_TASKS = 20


async def _read(tx: Tx, query: BoardQuery) -> Board:
    rows = await tx.db.fetch(
        """
        SELECT * FROM session_states WHERE standing <> 'ended' AND ($1 OR live AND standing = 'active')
        ORDER BY live DESC, rank NULLS LAST, workspace, alias
        """,
        query.all,
    )
    tasks = await task_list.read(tx, TaskQuery(workspace=query.workspace, limit=_TASKS))
    return Board(
        sessions=[profiles.view(tx, row) for row in rows],
        claims=await claims.active(tx),
        guards=[guard for _, guard in await listing.active(tx)],
        tasks=tasks.tasks,
        more_tasks=tasks.more or None,
        queues=(await task_list.queues(tx)).queues,
    )


async def watch(tx: Tx, query: BoardQuery) -> Board | Blocked[Board]:
    """Return the board. If it is still at the version `since`, block until more than its times has changed."""
    now = (await _read(tx, query)).of_workspace(query.workspace)
    if not (query.since or now.sessions or now.claims or now.tasks):
        await workspaces.require(tx, query.workspace)
    steady: list[object] = [[{**vars(s), "last_seen_at": None} for s in now.sessions], now.guards]
    steady += [[{**vars(c), "expires_at": c.ttl and c.expires_at} for c in now.claims], now.tasks, now.queues]
    now.version = hashlib.blake2b(repr(steady).encode(), digest_size=8).hexdigest()
    return Blocked([topics.ANY], now, pause=0.2) if now.version == query.since else now
