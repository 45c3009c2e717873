"""Keeps a list of withdrawn secrets outside the database, so that no older copy of that brings them back.

`roger restore` has its own precautions. This is for Postgres's tools, which know nothing of revocations.
"""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from roger_contract.errors import RogerError
from roger_coordinator.db import topics
from roger_coordinator.db.database import Database, Tx
from roger_hostd.machine import disk

FILE = "revocations"  # a line for each: the secret's digest, and the moment from which it is refused

_SECRETS = """
    SELECT encode(digest, 'hex'), date_part('epoch', expires_at) FROM credentials
    UNION ALL SELECT encode(digest, 'hex'), date_part('epoch', expires_at) FROM invitations
"""
_APPLY = """
    WITH listed AS (
        SELECT digest, to_timestamp(min(at)) AS at FROM unnest($1::bytea[], $2::float8[]) AS l(digest, at) GROUP BY 1
    ), invitation AS (
        DELETE FROM invitations WHERE digest IN (SELECT digest FROM listed)
    ), revoked AS (
        DELETE FROM credentials c USING listed l WHERE c.digest = l.digest AND l.at <= clock() RETURNING true
    ), rotating AS (
        UPDATE credentials c SET expires_at = l.at FROM listed l
        WHERE c.digest = l.digest AND l.at > clock() AND l.at < c.expires_at
    )
    SELECT count(*) FROM revoked
"""


async def apply(tx: Tx, state_dir: str) -> None:
    """Withdraw again whichever of the listed secrets the database still has."""
    if (listed := _read(state_dir)) and await tx.db.fetchval(_APPLY, *zip(*listed, strict=True)):
        tx.changed.add(topics.CREDENTIALS)


@asynccontextmanager
async def recorded(db: Database, state_dir: str) -> AsyncIterator[None]:
    """Add to the list each secret that is deleted within the block, or given an earlier end."""
    await db.transact(lambda tx: apply(tx, state_dir))
    before = await db.transact(_secrets)
    yield
    after = await db.transact(_secrets)
    ends = {
        digest: after.get(digest, 0) for digest, end in before.items() if digest not in after or after[digest] < end
    }
    if ends and os.path.isdir(state_dir):  # with an external database, this need not be the coordinator's machine
        _append(os.path.join(state_dir, FILE), ends)


async def _secrets(tx: Tx) -> dict[str, float]:
    return {row[0]: row[1] for row in await tx.db.fetch(_SECRETS)}


def _read(state_dir: str) -> list[tuple[bytes, float]]:
    path, listed = os.path.join(state_dir, FILE), []
    if not os.path.exists(path):
        return []
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            for line in file:
                with suppress(ValueError):  # a line that a crash has torn
                    digest, end = line.split()
                    listed.append((bytes.fromhex(digest), float(end)))
    except OSError as error:
        raise RogerError("bad_config", f"Cannot read {path}: {error.strerror}. Run as its owner.") from None
    return listed


def _append(path: str, ends: dict[str, float]) -> None:
    try:
        with open(path, "a", encoding="ascii") as file:
            file.write("".join(f"\n{digest} {end}" for digest, end in ends.items()))
            file.flush()
            disk.sync(file.fileno())
        disk.sync_path(os.path.dirname(path))
    except OSError as error:
        raise RogerError(
            "bad_config",
            f"It is done, but {path} cannot be written: {error.strerror}. Do it again after any restore.",
        ) from None
