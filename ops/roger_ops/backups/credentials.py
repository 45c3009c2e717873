"""Decides which of a backup's credentials still hold, so that a restore revives none that was revoked.

The database that the backup replaces knows, if it can still be read. Otherwise all of them wait for the operator.
"""

from dataclasses import dataclass
from datetime import datetime

from roger_contract.errors import RogerError
from roger_coordinator.db import driver
from roger_coordinator.db.database import Row
from roger_coordinator.trust import hosts
from roger_ops.backups import introspection
from roger_ops.backups.archive import Manifest

_SEQUENCE = "credentials_number_seq"
# As text, because `datetime` has no infinity.
_CURRENT = """
    SELECT digest, host, number, c.added_at, expires_at::text, send_only FROM credentials c JOIN hosts ON name = host
"""
# A backup that seems to be from the future was made while the clock was ahead, so then uptime decides.
_IS_AS_RECENT = "SELECT fleet = $1 AND (ticked_at <= $2 OR ticked_at > clock() AND uptime <= $3) FROM coordinator"
_ADD = """
    WITH host AS (INSERT INTO hosts (name, send_only) VALUES ($2, $6) ON CONFLICT DO NOTHING)
    INSERT INTO credentials (digest, host, number, added_at, expires_at) OVERRIDING SYSTEM VALUE
    VALUES ($1, $2, $3, $4, $5::text::timestamptz)
"""
# One that was being rotated away is dropped: confirming it would make it last for ever.
_SUSPEND = f"""
    WITH retired AS (DELETE FROM credentials WHERE isfinite(expires_at))
    UPDATE credentials SET expires_at = {hosts.UNCONFIRMED} WHERE NOT isfinite(expires_at)
"""
_UNCONFIRMED = f"""
    SELECT DISTINCT name, send_only FROM credentials JOIN hosts ON name = host
    WHERE expires_at = {hosts.UNCONFIRMED} ORDER BY name
"""


@dataclass(frozen=True)
class Current:
    """The credentials of the database that is being replaced."""

    fleet: str
    last_used_at: datetime
    uptime: float
    rows: list[Row]


@dataclass(frozen=True)
class Unconfirmed:
    hosts: list[str]
    tokens: list[str]


async def read_current(url: str) -> Current | None:
    """Read a database's credentials. Return None if it cannot be reached, or is not a coordinator's."""
    try:
        async with introspection.connected(url) as db:
            if not (row := await db.fetchrow("SELECT fleet, ticked_at, uptime FROM coordinator")):
                return None
            return Current(row["fleet"], row["ticked_at"], row["uptime"], await db.fetch(_CURRENT))
    except RogerError:
        return None


async def settle(db: driver.Connection, manifest: Manifest, current: Current | None) -> Unconfirmed:
    """Replace the credentials that were just loaded with the current ones, or else suspend them."""
    # A database that fell out of use before the backup was made has missed revocations itself.
    if current and await db.fetchval(_IS_AS_RECENT, current.fleet, current.last_used_at, current.uptime):
        await _carry_over(db, current, manifest.sequences.get(_SEQUENCE, 0))
    else:
        await db.execute(_SUSPEND)
    rows = await db.fetch(_UNCONFIRMED)
    return Unconfirmed([name for name, token in rows if not token], [name for name, token in rows if token])


async def _carry_over(db: driver.Connection, current: Current, last_number: int) -> None:
    """Keep the current credentials, but for any that the backup shows to have been revoked."""
    restored = {row[0] for row in await db.fetch("DELETE FROM credentials RETURNING digest")}
    kept = [row for row in current.rows if row["digest"] in restored or row["number"] > last_number]
    await db.executemany(_ADD, map(tuple, kept))
    if (highest := max((row["number"] for row in kept), default=0)) > last_number:
        await db.execute("SELECT setval($1::text, $2)", _SEQUENCE, highest)
