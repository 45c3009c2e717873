"""Keeps what sessions used to be called, so that history shows the names of its time. SQL's `name_at` reads them."""

from collections.abc import Collection

from roger_coordinator.db.database import Tx

_BATCH = 500

_RECORD = """
    INSERT INTO former_names (session, name)
    SELECT id, alias || '@' || workspace FROM sessions WHERE id = ANY($1) AND alias IS NOT NULL ON CONFLICT DO NOTHING
"""
_DROP_OLD = """
    DELETE FROM former_names WHERE (session, until) IN (
        SELECT session, until FROM former_names WHERE until <= clock() - $1 * interval '1 second' LIMIT $2)
    RETURNING true
"""


async def record(tx: Tx, sessions: Collection[str]) -> None:
    """Keep the present names of sessions that are about to lose or change them."""
    await tx.db.execute(_RECORD, sessions)


async def drop_old(tx: Tx) -> int:
    """Delete names after twice the time that mail is kept, which is counted only from when it settles."""
    return len(await tx.db.fetch(_DROP_OLD, 2.0 * tx.policy.retention_seconds, _BATCH))
