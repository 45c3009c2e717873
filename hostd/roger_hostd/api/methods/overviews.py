"""The methods for `board` and `check`. While the coordinator is away, they answer from what this host last knew."""

from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models.messages import Agenda
from roger_contract.models.sessions import Board, BoardQuery
from roger_hostd.api.caller import SocketCaller
from roger_hostd.host import Host


async def board(caller: SocketCaller, query: BoardQuery) -> Board:
    last_known = caller.host.last_known
    try:
        answer = await caller.forward(op.BOARD, query)
    except RogerError as error:
        if not _is_outage(caller.host, error) or query.since:  # a watcher has a board already, and must not spin
            raise
        return last_known.board(query, caller.host.intake).of_workspace(query.workspace)
    if not query.workspace:
        last_known.keep_board(answer, store=not query.since)
    return answer


async def check(caller: SocketCaller, request: object) -> Agenda:
    host, session = caller.host, caller.session
    await host.evidence.check(session)
    asked_at = host.clock()
    try:
        answer = await caller.forward(op.CHECK, request)
    except RogerError as error:
        if not _is_outage(host, error):
            raise
        return await host.last_known.agenda(session, host.intake)
    host.last_known.keep_agenda(session.id, answer, asked_at)
    return answer


def _is_outage(host: Host, error: RogerError) -> bool:
    """Tell whether a copy is the better answer. A host that has never got through has none, and needs the cause."""
    return error.code == "unavailable" and (
        host.intake.claims_at is not None or any(session.profile.alias for session in host.roster.sessions.values())
    )
