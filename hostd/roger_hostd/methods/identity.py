"""Who a session is, and what it is doing."""

from roger_contract import operations as op
from roger_contract.models import local, sessions
from roger_contract.models.fields import Done
from roger_hostd.sessions.greeting import Caller


async def address(caller: Caller, _: object) -> local.Address:
    return caller.address()


async def whoami(caller: Caller, request: object) -> sessions.Identity:
    identity = await caller.forward(op.WHOAMI, request)
    await caller.host.roster.learn(caller.session, identity)
    return identity


async def identity(caller: Caller, request: sessions.IdentityChange) -> sessions.Identity:
    identity = await caller.forward(op.IDENTITY, request)
    if request.workspace:
        caller.session.profile.pinned, caller.workspace = True, None
    await caller.host.roster.learn(caller.session, identity)
    return identity


async def board_link(caller: Caller, request: object) -> sessions.BoardLink:
    """A coordinator does not know by what name, or through what proxy, this machine reaches it."""
    link = await caller.forward(op.BOARD_LINK, request)
    link.url = caller.host.settings.coordinator_url.rstrip("/") + link.url
    return link


async def activity(caller: Caller, request: local.ActivityChange) -> Done:
    await caller.host.pulse.set_activity(caller.session, request.activity)
    return Done()


async def leave(caller: Caller, _: object) -> Done:
    await caller.host.pulse.leave(caller.session)
    return Done()
