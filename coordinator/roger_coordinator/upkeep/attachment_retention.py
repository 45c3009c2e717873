"""Removes old attachments, and then the files that no message names. Each step returns how much it found."""

from roger_coordinator.db.database import Tx, columns

_ATTACHMENTS_BATCH = 500
_FILES_BATCH = 4  # each may have 64 MiB to delete

# The time runs from when the message has settled, and the task that it opens or answers has ended.
_DUE = """
    SELECT a.message_id, a.name, clock() AS now, $1 * interval '1 second' + greatest(
        m.sent_at,
        (SELECT max(coalesce(settled_at, clock())) FROM deliveries WHERE message_id = m.id),
        (SELECT max(CASE WHEN state IN ('done', 'declined', 'failed', 'cancelled')
                         THEN clock() + (moved_up - uptime()) * interval '1 second' ELSE clock() END)
         FROM tasks WHERE id = ANY(ARRAY[m.id, m.re, m.thread]))
    ) AS keep_until
    FROM (SELECT message_id, name FROM attachments WHERE review_at <= clock() ORDER BY review_at LIMIT $2
          FOR UPDATE SKIP LOCKED) a
    JOIN messages m ON m.id = a.message_id
"""
_KEEP = """
    UPDATE attachments a SET review_at = k.until
    FROM unnest($1::uuid[], $2::text[], $3::timestamptz[]) AS k(id, name, until)
    WHERE (a.message_id, a.name) = (k.id, k.name)
"""
_REMOVE = """
    DELETE FROM attachments a USING unnest($1::uuid[], $2::text[]) AS r(id, name)
    WHERE (a.message_id, a.name) = (r.id, r.name)
"""
_DUE_FILES = "SELECT id FROM files WHERE review_at <= clock() ORDER BY review_at LIMIT $1 FOR UPDATE SKIP LOCKED"
_DROP_FILES = """
    DELETE FROM files WHERE id = ANY($1) AND (SELECT true FROM attachments WHERE file = id LIMIT 1) IS NULL
"""


async def remove_attachments(tx: Tx) -> int:
    rows = await tx.db.fetch(_DUE, float(tx.policy.attachment_seconds), _ATTACHMENTS_BATCH)
    if kept := [(r["message_id"], r["name"], r["keep_until"]) for r in rows if r["keep_until"] > r["now"]]:
        await tx.db.execute(_KEEP, *columns(kept, 3))
    if old := [(r["message_id"], r["name"]) for r in rows if r["keep_until"] <= r["now"]]:
        await tx.db.execute(_REMOVE, *columns(old, 2))
    return len(rows)


async def drop_files(tx: Tx) -> int:
    """Delete the files that no message names, uploads that were cut off too. The others get another day."""
    if due := [row["id"] for row in await tx.db.fetch(_DUE_FILES, _FILES_BATCH)]:
        await tx.db.execute(_DROP_FILES, due)
        await tx.db.execute("UPDATE files SET review_at = DEFAULT WHERE id = ANY($1)", due)
    return len(due)
