"""Hosts and their credentials."""

import hashlib
import secrets

from roger_contract.errors import RogerError
from roger_coordinator import topics
from roger_coordinator.database import Database, Row, Tx


def _digest(credential: str) -> bytes:
    # A credential is 256 random bits, so a slow hash would add nothing but latency.
    return hashlib.sha256(credential.encode()).digest()


async def authenticate(database: Database, credential: str) -> str:
    async with database.connection() as db:
        host: str | None = await db.fetchval("SELECT host FROM credentials WHERE digest = $1", _digest(credential))
    if host is None:
        raise RogerError(
            "unauthorized",
            "The credential is missing, wrong or revoked. "
            "`roger host add NAME`, on the coordinator's machine, makes a new one.",
        )
    return host


async def add(tx: Tx, name: str) -> str:
    """A new credential, which is never stored. A revoked host gets its sessions and their mail back."""
    await tx.db.execute(
        "INSERT INTO hosts (name) VALUES ($1) ON CONFLICT (name) DO UPDATE SET name = excluded.name", name
    )
    if await tx.db.fetchval("SELECT true FROM credentials WHERE host = $1", name):
        raise RogerError(
            "key_conflict",
            f"The host {name} exists. Choose another name, or run `roger host revoke {name}` first.",
        )
    credential = "rw_" + secrets.token_urlsafe(32)
    await tx.db.execute("INSERT INTO credentials (digest, host) VALUES ($1, $2)", _digest(credential), name)
    return credential


async def revoke(tx: Tx, name: str) -> None:
    if not await tx.db.fetchval("SELECT true FROM hosts WHERE name = $1", name):
        raise RogerError("not_found", f"There is no host {name}. `roger host list` shows them all.")
    await tx.db.execute("DELETE FROM credentials WHERE host = $1", name)
    tx.changed.add(topics.CREDENTIALS)


async def listed(tx: Tx) -> list[Row]:
    return await tx.db.fetch(
        """
        SELECT name, extract(epoch FROM clock() - seen_at)::float8 AS silent, live_until > clock() AS live,
               NOT EXISTS (SELECT FROM credentials WHERE host = name) AS revoked,
               (SELECT count(*) FROM inboxes WHERE host = name AND open) AS sessions
        FROM hosts ORDER BY name
        """
    )
