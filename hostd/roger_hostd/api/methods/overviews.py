"""The methods for `board`, `peers` and `check`.

While the coordinator is away, `board` and `check` answer from what this host last knew.
"""

from dataclasses import replace

from roger_contract import limits
from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models.sessions import Board, BoardCursor, BoardQuery, PeerQuery, Peers, Session
from roger_contract.models.tracking import Agenda
from roger_hostd.api.caller import SocketCaller
from roger_hostd.host import Host

_NO_VERSION = "none"  # no board has it, so the answer comes at once, with the true one


async def board(caller: SocketCaller, query: BoardQuery) -> Board:
    last_known, is_whole = caller.host.last_known, not (query.limit or query.after)
    try:
        answer = await (_whole_board(caller, query) if is_whole else caller.forward(op.BOARD, query))
    except RogerError as error:
        # A watcher has a board already, and must not spin. Nor can a copy go on from the coordinator's page.
        if not _is_outage(caller.host, error) or query.since or query.after:
            raise
        return last_known.board(query).of_workspace(query.workspace)
    if is_whole and not query.workspace:
        last_known.keep_board(answer, store=not query.since)
    return answer


async def _whole_board(caller: SocketCaller, query: BoardQuery) -> Board:
    """Fetch the board page by page, so that a large one keeps the coordinator from nothing else."""
    paged = BoardQuery(all=query.all, workspace=query.workspace, limit=limits.PAGE_ITEMS)
    whole = await caller.forward(op.BOARD, replace(paged, since=query.since or _NO_VERSION, wait=query.wait))
    while whole.next:
        page = await caller.forward(op.BOARD, replace(paged, after=whole.next))
        whole.sessions += page.sessions
        whole.claims += page.claims
        whole.next = page.next
    return whole.in_order()


async def peers(caller: SocketCaller, query: PeerQuery) -> Peers:
    """List a workspace's peers in one request, and those of the whole fleet from the board's pages."""
    if not query.all:
        return await caller.forward(op.PEERS, query)
    active: list[Session] = []
    after: BoardCursor | None = BoardCursor()
    while after:
        page = await caller.forward(op.BOARD, BoardQuery(all=True, limit=limits.PAGE_ITEMS, after=after))
        active += [session for session in page.sessions if session.standing == "active"]
        after = page.next if page.sessions else None  # any further pages have only claims
    return Peers(sessions=sorted(active, key=lambda peer: (peer.workspace, not peer.live, peer.alias or "")))


async def check(caller: SocketCaller, request: object) -> Agenda:
    host, session = caller.host, caller.session
    await host.evidence.check(session)
    asked_at = host.clock()
    try:
        answer = await caller.forward(op.CHECK, request)
    except RogerError as error:
        if not _is_outage(host, error):
            raise
        return await host.last_known.agenda(session)
    host.last_known.keep_agenda(session.id, answer, asked_at)
    return answer


def _is_outage(host: Host, error: RogerError) -> bool:
    """Tell whether a copy is the better answer. A host that has never got through has none, and needs the cause."""
    return error.code == "unavailable" and (
        host.known_claims.at is not None or any(profile.alias for profile in host.roster.sessions.profiles())
    )
