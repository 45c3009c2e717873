"""Announces changes to claims, and numbers those to path claims, so that a stream reads only what is new to it."""

from collections.abc import Iterable

from roger_contract import limits
from roger_coordinator.db import topics
from roger_coordinator.db.database import Tx, columns

_BATCH = 500

# A scope's row stays locked until the commit, so its versions commit in order, and a cursor skips none.
_RECORD = """
    WITH scope AS (UPDATE claim_scopes SET version = version + 1 WHERE scope = ANY($1) RETURNING scope, version)
    INSERT INTO claim_changes (scope, key, version)
    SELECT scope, key, version FROM unnest($1::text[], $2::text[]) AS c(scope, key) JOIN scope USING (scope)
    ON CONFLICT (scope, key) DO UPDATE SET (version, at_up) = (excluded.version, excluded.at_up)
"""
_DROP_OLD = f"""
    DELETE FROM claim_changes WHERE at_up < (SELECT uptime()) - {limits.DAY} AND (scope, key) IN (
        SELECT scope, key FROM claim_changes WHERE at_up < (SELECT uptime()) - {limits.DAY} LIMIT {_BATCH}
    )
    RETURNING true
"""


async def announce(tx: Tx, changed: Iterable[tuple[str, str]]) -> None:
    """Wake whoever waits for these claims, each a scope and a key, and the streams that follow their workspaces."""
    if keys := sorted(set(changed)):
        tx.changed.update((topics.CLAIMS, topics.JOB_CLAIMS))
    if paths := [(scope, key) for scope, key in keys if scope]:
        await tx.db.execute(_RECORD, *columns(paths, 2))
        tx.changed.update(topics.path_claims(scope) for scope, _ in paths)


async def announce_held_by(tx: Tx, session: str) -> None:
    """Announce a session's path claims, which name its alias, host and folder, after one of those has changed."""
    held = await tx.db.fetch("SELECT scope, key FROM claims WHERE owner = $1 AND scope <> ''", session)
    await announce(tx, map(tuple, held))


async def drop_old(tx: Tx) -> int:
    """Delete a batch of changes that every open stream has read long ago. A new stream starts with all claims."""
    return len(await tx.db.fetch(_DROP_OLD))
