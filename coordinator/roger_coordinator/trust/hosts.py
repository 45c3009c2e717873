"""Keeps hosts and their credentials. A token is a host that may only send."""

import hashlib
from contextlib import suppress
from typing import NoReturn

from roger_contract import addresses, trust
from roger_contract.errors import RogerError
from roger_contract.models.fields import Done
from roger_coordinator.db import topics
from roger_coordinator.db.database import Database, Row, Tx
from roger_coordinator.db.wakeups import Wakeups
from roger_coordinator.trust import daemons, revocations

# The expiry of a restored credential that waits for the operator. A backup keeps its own schema until a coordinator
# starts, so this cannot be a column; and every check that knows nothing of it refuses the credential.
UNCONFIRMED = "'-infinity'"

_HOLDER = f"""
    SELECT name, send_only, expires_at = {UNCONFIRMED} AS unconfirmed FROM credentials JOIN hosts ON name = host
    WHERE digest = $1 AND (expires_at > clock() OR expires_at = {UNCONFIRMED})
"""
_IS_UNCONFIRMED = f"SELECT true FROM credentials WHERE host = $1 AND expires_at = {UNCONFIRMED}"
_DROP_UNCONFIRMED = f"DELETE FROM credentials WHERE host = $1 AND expires_at = {UNCONFIRMED} RETURNING digest"
_CONFIRM_RESTORED = f"""
    UPDATE credentials SET expires_at = 'infinity' FROM hosts
    WHERE name = host AND name = coalesce($1, name) AND send_only = $2 AND expires_at = {UNCONFIRMED} RETURNING name
"""
_ACTIVE = "SELECT true FROM credentials WHERE host = $1 AND expires_at > clock()"
_RETIRE = """
    DELETE FROM credentials old USING credentials new
    WHERE new.digest = $1 AND old.host = new.host AND old.number < new.number RETURNING old.digest
"""
_LAPSE = """
    UPDATE credentials SET expires_at = least(expires_at, clock() + $2 * interval '1 second') WHERE host = $1
    RETURNING digest
"""
_LISTED = f"""
    SELECT name, extract(epoch FROM clock() - seen_at)::float8 AS silent, live_until > clock() AS live,
           held + restored = 0 AS revoked, restored > 0 AS unconfirmed, held > 1 AS rotating,
           (SELECT count(*) FROM inboxes WHERE host = name AND open) AS sessions
    FROM hosts, LATERAL (SELECT count(*) FILTER (WHERE expires_at > clock()),
                                count(*) FILTER (WHERE expires_at = {UNCONFIRMED})
                         FROM credentials WHERE host = name) AS c(held, restored)
    WHERE send_only = $1 AND name <> '{addresses.GUEST_HOST}' ORDER BY name
"""


def digest(secret: str) -> bytes:
    # A secret is 256 random bits, so a slow hash would add nothing but latency.
    return hashlib.sha256(secret.encode()).digest()


async def authenticate(database: Database, credential: str, *, token: bool = False) -> str:
    """Return the name of a credential's host. It must be a token if `token` is set, and otherwise must not."""
    async with database.connection() as db:
        holder = await db.fetchrow(_HOLDER, digest(credential))
    if holder is None:
        maker = "`roger token add NAME`" if token else "`roger host invite NAME` or `roger host add NAME`"
        raise RogerError(
            "unauthorized",
            f"The {'token' if token else 'credential'} is missing, wrong or revoked. "
            f"{maker}, on the coordinator's machine, makes a new one.",
        )
    if holder["unconfirmed"]:
        raise RogerError(
            "unauthorized",
            "The coordinator was restored from a backup, and cannot tell whether this credential was revoked since. "
            f"If it was not, run `roger {_noun(holder['send_only'])} confirm {holder['name']}` on its machine.",
        )
    if holder["send_only"] and not token:
        raise RogerError("forbidden", "A token can only send. For the rest, join this machine: `roger host invite`.")
    if token and not holder["send_only"]:
        raise RogerError("forbidden", "That is a host's credential, and no token. Send through its daemon.")
    return str(holder["name"])


async def revocation(database: Database, wakeups: Wakeups, name: str) -> NoReturn:
    """Wait until a host is revoked, and then raise. A rotation is no revocation, so a blocked request outlasts one."""
    with wakeups.watch(topics.CREDENTIALS) as watch:
        while True:
            await watch.next()
            with suppress(RogerError):  # the request itself will find that Postgres is away
                if not await database.transact(lambda tx: tx.db.fetchval(_ACTIVE, name)):
                    break
    raise RogerError("unauthorized", f"The credential of {name} was revoked while this request waited.")


async def add(tx: Tx, name: str) -> str:
    """Add a host and return its credential, which is never stored. A revoked one gets its sessions and mail back."""
    await require_vacant(tx, name)
    await grant(tx, name, credential := trust.new_credential())
    return credential


async def grant(tx: Tx, name: str, credential: str, *, token: bool = False) -> None:
    """Give a host one more credential. Those that it has stay valid, and any that was unconfirmed is gone."""
    await tx.db.execute("INSERT INTO hosts (name, send_only) VALUES ($1, $2) ON CONFLICT DO NOTHING", name, token)
    await _is_active(tx, name, token)
    await revocations.record(tx, await tx.db.fetch(_DROP_UNCONFIRMED, name))
    insert = "INSERT INTO credentials (digest, host) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING true"
    if not await tx.db.fetchval(insert, digest(credential), name):
        raise RogerError("already_exists", "That credential is in use. Make a new one, from random bytes.")
    tx.changed.add(topics.BOARD)


async def require_vacant(tx: Tx, name: str, *, token: bool = False) -> None:
    if await _is_active(tx, name, token):
        noun = _noun(token)
        raise RogerError(
            "already_exists",
            f"The {noun} {name} exists. Choose another name, or run `roger {noun} rotate {name}` "
            f"or `roger {noun} revoke {name}`.",
        )


async def require_active(tx: Tx, name: str, *, token: bool = False) -> None:
    if not (await _is_active(tx, name, token) or await tx.db.fetchval(_IS_UNCONFIRMED, name)):
        noun = _noun(token)
        raise RogerError("not_found", f"There is no {noun} {name}, or it is revoked. See `roger {noun} list`.")


async def confirm(tx: Tx, credential: str) -> Done:
    """End a rotation: this credential has reached its host, so the older ones go."""
    await revocations.record(tx, await tx.db.fetch(_RETIRE, digest(credential)))
    return Done()


async def confirm_restored(tx: Tx, name: str | None, *, token: bool = False) -> list[str]:
    """Let the restored credentials of one name, or of all, work again. Return the names that were waiting."""
    if name:
        await require_active(tx, name, token=token)
    tx.changed.add(topics.BOARD)
    return sorted({row[0] for row in await tx.db.fetch(_CONFIRM_RESTORED, name, token)})


async def lapse(tx: Tx, name: str, seconds: float) -> None:
    """Have the credentials that a name has now expire within so many seconds."""
    await revocations.record(tx, await tx.db.fetch(_LAPSE, name, seconds), seconds)


async def revoke(tx: Tx, name: str, *, token: bool = False) -> None:
    """Delete a host's credentials, and its invitation, which would let it back in."""
    invited = not token and await withdraw_invitation(tx, name)
    await daemons.lock(tx, name)
    known = await tx.db.fetchval("SELECT true FROM hosts WHERE name = $1 AND send_only = $2", name, token)
    if not (known or invited):
        noun = _noun(token)
        raise RogerError("not_found", f"There is no {noun} {name}. `roger {noun} list` shows them all.")
    if known:
        await revocations.record(
            tx, await tx.db.fetch("DELETE FROM credentials WHERE host = $1 RETURNING digest", name)
        )


async def withdraw_invitation(tx: Tx, name: str) -> bool:
    """Withdraw a host's invitation, and return whether it had one."""
    return await revocations.record(
        tx, await tx.db.fetch("DELETE FROM invitations WHERE host = $1 RETURNING digest", name)
    )


async def listed(tx: Tx, *, tokens: bool = False) -> list[Row]:
    return await tx.db.fetch(_LISTED, tokens)


async def _is_active(tx: Tx, name: str, token: bool) -> bool:
    """Whether a name has a valid credential. A host never turns into a token or back: it would inherit the sessions."""
    await daemons.lock(tx, name)
    if await tx.db.fetchval("SELECT true FROM hosts WHERE name = $1 AND send_only <> $2", name, token):
        raise RogerError("already_exists", f"{name} is the name of a {_noun(not token)}. Choose another.")
    return bool(await tx.db.fetchval(_ACTIVE, name))


def _noun(token: bool) -> str:
    return "token" if token else "host"
