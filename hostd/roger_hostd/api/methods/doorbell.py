"""The method that registers, removes or describes a session's doorbell."""

from roger_contract.models.doorbell import Doorbell, DoorbellState
from roger_contract.wire import invalid
from roger_hostd.api.caller import SocketCaller
from roger_hostd.doorbell import panes


async def doorbell(caller: SocketCaller, request: Doorbell) -> DoorbellState:
    host, session = caller.host, caller.session
    profile, registers = session.profile, bool(request.pane or request.pid or request.prompt)
    if request.off and registers:
        raise invalid("Either register a doorbell or turn it off.", "off")
    if request.off:
        profile.doorbell = None
    elif registers:
        process = (await panes.register(host.roster, session, request)).program.process
        if not (profile.process and profile.process.exists()):  # so that it is live while its agent runs
            profile.process, profile.process_named_at = process, host.clock()
            host.heartbeat.exits.watch(process.pid)
        host.ringer.schedule(session, afresh=True)
    elif request.ring and profile.doorbell and profile.doorbell.is_hooked:
        host.ringer.ask(session)
    await host.roster.save(session)
    if not (bell := profile.doorbell):
        return DoorbellState(address=host.roster.address(session), alias=profile.alias)
    return DoorbellState(
        address=host.roster.address(session),
        alias=profile.alias,
        terminal=bell.pane.terminal,
        pane=bell.pane.id,
        program=bell.program.name,
        pid=bell.program.process.pid,
        last_outcome=bell.last_outcome,
        obstacle=host.ringer.obstacle(session),
    )
