"""Shows the board, whole or a page at a time: sessions, tasks, queues, claims and the guards that are active.

Pages go by what never changes, a session's ID and a claim's key, so that nothing slips between two of them.
"""

import hashlib

from roger_contract.models.queues import TaskQuery
from roger_contract.models.sessions import Board, BoardCursor, BoardQuery
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Tx
from roger_coordinator.directory import profiles, workspaces
from roger_coordinator.guards import listing
from roger_coordinator.tracking import task_list
from roger_coordinator.work import locked_claims

_TASKS = 20

# A workspace has its path claims, and the named claims of its sessions.
_CLAIMS = """
    claim_states WHERE expires_at > clock()
    AND ($1::text IS NULL OR coalesce(nullif(scope, ''), split_part(owner_alias, '@', 2)) = $1)
"""
_CLAIM_PAGE = f"SELECT * FROM {_CLAIMS} AND (scope, key) > ($2, $3) ORDER BY scope, key LIMIT $4"
_CLAIM_DIGEST = f"""
    SELECT sum(hashtextextended(
        (scope, key, owner, owner_alias, host, folder, note, fence, ttl, is_file, folding, job,
         CASE WHEN ttl IS NOT NULL THEN expires_at END)::text, 0))
    FROM {_CLAIMS}
"""
_SESSION_DIGEST = """
    SELECT sum(hashtextextended(
        (id, alias, workspace, display_name, kind, harness, evidence, host, folder, branch, rank, visibility, standing,
         presence, undelivered, wakes, wake_cap)::text, 0))
"""


async def watch(tx: Tx, query: BoardQuery) -> Board | Blocked[Board]:
    """Return the board. If it is still at the version `since`, block until more than its times has changed."""
    if query.after:
        return await _add_page(tx, query, Board(sessions=[], claims=[], guards=[]))
    board = await _heading(tx, query.workspace)
    if query.since or not query.limit:  # before the page, so that no version is newer than what comes with it
        board.version = await _version(tx, query, board)
    board = await _add_page(tx, query, board)
    if not (query.wait or board.sessions or board.claims or board.tasks):
        await workspaces.require(tx, query.workspace)
    return Blocked([topics.ANY], board, pause=0.2) if query.since and board.version == query.since else board


async def _heading(tx: Tx, workspace: str | None) -> Board:
    """Read all of the board but its sessions and claims."""
    tasks = await task_list.read(tx, TaskQuery(workspace=workspace, limit=_TASKS))
    return Board(
        sessions=[],
        claims=[],
        guards=[guard for _, guard in await listing.active(tx)],
        tasks=tasks.tasks,
        more_tasks=tasks.more or None,
        queues=(await task_list.queues(tx)).queues,
    ).of_workspace(workspace)


async def _add_page(tx: Tx, query: BoardQuery, board: Board) -> Board:
    after = query.after or BoardCursor()
    page = f"SELECT * FROM {_sessions(query)} AND id > $3 ORDER BY id LIMIT $4"
    sessions = await tx.db.fetch(page, query.workspace, query.all, after.session or "", query.limit)
    claims = await tx.db.fetch(_CLAIM_PAGE, query.workspace, after.workspace or "", after.key or "", query.limit)
    board.sessions = [profiles.view(tx, row) for row in sessions]
    board.claims = [locked_claims.view(tx, row) for row in claims]
    if query.limit in (len(sessions), len(claims)):
        last = board.claims[-1] if claims else after
        session = sessions[-1]["id"] if sessions else after.session
        board.next = BoardCursor(session=session, workspace=last.workspace, key=last.key)
    return board.in_order()


async def _version(tx: Tx, query: BoardQuery, heading: Board) -> str:
    """Sum up the whole board. Postgres does that for the long lists, so that the coordinator is free meanwhile."""
    sessions = await tx.db.fetchval(f"{_SESSION_DIGEST} FROM {_sessions(query)}", query.workspace, query.all)
    claims = await tx.db.fetchval(_CLAIM_DIGEST, query.workspace)
    return hashlib.blake2b(repr((sessions, claims, heading)).encode(), digest_size=8).hexdigest()


def _sessions(query: BoardQuery) -> str:
    """Select the board's sessions. With one text for both cases, a workspace's board would go through every session."""
    where = "workspace = $1" if query.workspace else "$1::text IS NULL"
    return f"session_states WHERE {where} AND standing <> 'ended' AND ($2 OR live AND standing = 'active')"
