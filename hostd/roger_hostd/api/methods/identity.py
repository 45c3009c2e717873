"""The methods about who a session is, and what it is doing."""

from roger_contract import operations as op
from roger_contract.models import local, sessions
from roger_contract.models.fields import Done
from roger_hostd.api.caller import SocketCaller


async def address(caller: SocketCaller, _: object) -> local.Address:
    return caller.address()


async def whoami(caller: SocketCaller, request: object) -> sessions.Identity:
    identity = await caller.forward(op.WHOAMI, request)
    await caller.host.roster.learn(caller.session, identity)
    return identity


async def identity(caller: SocketCaller, request: sessions.IdentityChange) -> sessions.Identity:
    if request.take and request.alias:
        await caller.host.roster.call_roll(request.workspace or caller.session.profile.workspace, request.alias)
    identity = await caller.forward(op.IDENTITY, request)
    if request.workspace:
        caller.session.profile.pinned, caller.workspace = True, None
    await caller.host.roster.learn(caller.session, identity)
    return identity


async def board_link(caller: SocketCaller, request: object) -> sessions.BoardLink:
    """Complete the board's link. The coordinator does not know by what name this machine reaches it."""
    link = await caller.forward(op.BOARD_LINK, request)
    link.url = caller.host.settings.coordinator_url.rstrip("/") + link.url
    return link


async def activity(caller: SocketCaller, request: local.ActivityChange) -> Done:
    await caller.host.heartbeat.set_activity(caller.session, request.activity)
    return Done()


async def leave(caller: SocketCaller, _: object) -> Done:
    await caller.host.heartbeat.leave(caller.session)
    return Done()
