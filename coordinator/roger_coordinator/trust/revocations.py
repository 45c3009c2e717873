"""Lists the secrets that were withdrawn, so that a copy of the list can withdraw them again from an older database."""

from collections.abc import Iterable

from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx

Revocations = dict[bytes, float]  # for each digest, the moment from which it is refused

_KEEP_EARLIEST = "ON CONFLICT (digest) DO UPDATE SET at = excluded.at WHERE excluded.at < r.at"
_RECORD = f"""
    INSERT INTO revocations AS r SELECT unnest($1::bytea[]), clock() + $2 * interval '1 second' {_KEEP_EARLIEST}
"""
_APPLY = f"""
    WITH listed AS (
        INSERT INTO revocations AS r
        SELECT digest, to_timestamp(at) FROM unnest($1::bytea[], $2::float8[]) AS l(digest, at)
        {_KEEP_EARLIEST} RETURNING digest, at
    ), invitation AS (
        DELETE FROM invitations WHERE digest IN (SELECT digest FROM listed)
    ), sign_in AS (
        DELETE FROM sign_ins WHERE digest IN (SELECT digest FROM listed)
    ), revoked AS (
        DELETE FROM credentials c USING listed l WHERE c.digest = l.digest AND l.at <= clock()
    ), rotating AS (
        UPDATE credentials c SET expires_at = l.at FROM listed l
        WHERE c.digest = l.digest AND l.at > clock() AND l.at < c.expires_at
    )
    SELECT count(*) FROM listed
"""


async def record(tx: Tx, withdrawn: Iterable[Row], in_seconds: float = 0) -> bool:
    """List the secrets of these rows, which each have a `digest`. Return whether there were any."""
    if digests := [row["digest"] for row in withdrawn]:
        await tx.db.execute(_RECORD, digests, float(in_seconds))
        tx.changed.add(topics.CREDENTIALS)
    return bool(digests)


async def merge(tx: Tx, copy: Revocations) -> Revocations:
    """Withdraw again what a copy has and the database has forgotten. Return what the copy lacks."""
    if await tx.db.fetchval(_APPLY, list(copy), list(copy.values())):
        tx.changed.update((topics.CREDENTIALS, topics.BOARD))
    rows = await tx.db.fetch("SELECT digest, floor(date_part('epoch', at)) FROM revocations")
    return {digest: at for digest, at in rows if digest not in copy or at < copy[digest]}
