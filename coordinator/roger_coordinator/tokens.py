"""Sending with a token. No daemon stands behind one, so its script is registered here, for each send."""

from dataclasses import replace

from roger_contract import addresses, wire
from roger_contract.models.link import Registration
from roger_contract.models.messages import Send, Sent
from roger_coordinator import calls, presence, registration, sending
from roger_coordinator.database import Database, Origin, Tx
from roger_coordinator.wakeups import Wakeups


async def send(database: Database, wakeups: Wakeups, origin: Origin, request: Send) -> Sent:
    """The origin's session is only a script's name, so a token cannot speak as an agent or a person."""
    name = addresses.fold(origin.session or origin.host[:40])
    session, workspace = addresses.script_session(origin.host, name), origin.workspace or "default"
    script = wire.parse(Registration, {"session": session, "workspace": workspace, "kind": "script", "alias": name})
    origin = replace(origin, session=session, workspace=workspace)

    async def register(tx: Tx) -> None:
        await registration.register(tx, script)
        await presence.exited(tx, [session])  # it cannot read, so it must not pass for live

    await database.transact(register, origin)
    return await calls.perform(database, wakeups, sending.send, origin, request)
