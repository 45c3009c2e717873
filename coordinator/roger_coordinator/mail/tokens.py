"""Sends with a token. No daemon stands behind one, so its script is registered here, before each send."""

from dataclasses import replace

from roger_contract import addresses, wire
from roger_contract.errors import RogerError
from roger_contract.models.link import Registration
from roger_contract.models.sending import Send, Sent
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Database, Origin, Tx
from roger_coordinator.mail import sending
from roger_coordinator.sessions import presence, registration

_USERS = "SELECT DISTINCT user_name FROM sessions JOIN hosts ON name = host WHERE NOT send_only LIMIT 2"
_JOIN_ROOM = "INSERT INTO members SELECT name, $2 FROM rooms WHERE name = $1 ON CONFLICT DO NOTHING"


async def register_script(database: Database, origin: Origin, request: Send) -> Origin:
    """Register the script that a token sends as, and return the origin that names it.

    The session that it asks for is only a script's name, so a token cannot speak as an agent or a person.
    """
    name = addresses.fold(origin.session or origin.host[:40])
    session, workspace = addresses.script_session(origin.host, name), origin.workspace or "default"
    # Nobody reads its mail, so it must never hold an alias that an agent will want.
    alias = f"token.{name}"[:40]
    script = wire.parse(Registration, {"session": session, "workspace": workspace, "kind": "script", "alias": alias})
    if request.claims:
        raise RogerError("forbidden", "A token can only send, so it has no claim to hand over. Nothing was sent.")
    origin = replace(origin, session=session, workspace=workspace)

    async def register(tx: Tx) -> None:
        if await tx.db.fetchval("SELECT host <> $2 FROM sessions WHERE id = $1", session, origin.host):
            raise RogerError("forbidden", f"{tx.address(session)} is another host's script. Use another name.")
        users = [row[0] for row in await tx.db.fetch(_USERS)]
        if len(users) > 1 and addresses.fold(request.to).removeprefix("@") == addresses.ME:
            raise RogerError("unknown_recipient", "This fleet has several users, and a token has none. Name one.")
        await registration.register(tx, replace(script, user=users[0]) if len(users) == 1 else script)
        # It cannot read, so it must not pass for live, nor collect broadcasts.
        await presence.mark_exited(tx, [session])
        await tx.db.execute("UPDATE sessions SET standing = 'archived' WHERE id = $1", session)

    await database.transact(register, origin)
    return origin


async def send(tx: Tx, request: Send) -> Sent | Blocked[Sent]:
    """Send as that script. It is a member of a room only within the transaction that posts there."""
    if not isinstance(room := addresses.parse(request.to), addresses.Room):
        return await sending.send(tx, request)
    await tx.db.execute(_JOIN_ROOM, room.name, tx.origin.session)
    sent = await sending.send(tx, request)
    await tx.db.execute("DELETE FROM members WHERE session = $1", tx.origin.session)
    return sent
