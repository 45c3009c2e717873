"""Issues invitations, and exchanges each once, before it expires, for one host's credential."""

from datetime import datetime

from roger_contract.errors import RogerError
from roger_contract.trust import Join, Joined
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.trust import hosts

_ISSUE = """
    INSERT INTO invitations VALUES ($1, $2, clock() + $3 * interval '1 second')
    ON CONFLICT (host) DO UPDATE SET (digest, expires_at, used_for) = (excluded.digest, excluded.expires_at, NULL)
    RETURNING expires_at
"""
_FIND = "SELECT host, used_for, expires_at <= clock() AS expired FROM invitations WHERE digest = $1 FOR UPDATE"
_OPEN = """
    SELECT host, extract(epoch FROM expires_at - clock())::float8 AS remaining FROM invitations
    WHERE used_for IS NULL AND expires_at > clock() ORDER BY host
"""


async def issue(tx: Tx, name: str, code: str, seconds: float) -> datetime:
    await hosts.withdraw_invitation(tx, name)
    expires_at: datetime = await tx.db.fetchval(_ISSUE, name, hosts.digest(code), seconds)
    return expires_at


async def find(tx: Tx, code: str) -> Row:
    invitation: Row | None = await tx.db.fetchrow(_FIND, hosts.digest(code))
    if invitation is None:
        raise _refusal("is unknown here, or was withdrawn or replaced")
    return invitation


async def redeem(tx: Tx, code: str, request: Join) -> Joined:
    invitation, credential = await find(tx, code), hosts.digest(request.credential)
    if invitation["used_for"] is None:
        if invitation["expired"]:
            raise _refusal("has expired")
        await hosts.grant(tx, invitation["host"], request.credential)
        await tx.db.execute("UPDATE invitations SET used_for = $2 WHERE host = $1", invitation["host"], credential)
    elif invitation["used_for"] != credential:
        raise _refusal(f"has been used. If that was not you, run `roger host revoke {invitation['host']}`")
    return Joined(host_id=invitation["host"], namespace=tx.namespace)


async def listed(tx: Tx) -> list[Row]:
    return await tx.db.fetch(_OPEN)


def _refusal(cause: str) -> RogerError:
    advice = "`roger host invite NAME`, on the coordinator's machine, makes another."
    return RogerError("unauthorized", f"The invitation {cause}. {advice}")
