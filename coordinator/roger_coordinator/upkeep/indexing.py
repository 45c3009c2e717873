"""Writes the search index, a segment at a time. No send waits for this: a search reads what is not indexed yet."""

import asyncio
from collections import defaultdict

from roger_contract.limits import MIB
from roger_coordinator.db.database import Row, Tx, columns
from roger_coordinator.search import index, words
from roger_coordinator.search.documents import Document
from roger_coordinator.tracking import log

_LOCK = 0x526F6765_00000019  # one replica writes at a time
_SEGMENT_BYTES = 2 * MIB
_POSTINGS_AT_ONCE = 10_000
_FLOOD = 100  # messages that arrive while one segment is written

# The next segment, once it is full: that is, once there is a message that it has no room for.
_NEXT = """
    SELECT min(position) AS first, max(position) FILTER (WHERE fits) AS last FROM (
        SELECT position, position < first_value(position) OVER so_far + $3
                         AND sum(bytes) OVER so_far - bytes < $4 AS fits
        FROM (SELECT position, octet_length(tail) AS bytes FROM messages
              WHERE position > $1 AND position <= coalesce($2, position) ORDER BY position LIMIT $3 + 1) AS next
        WINDOW so_far AS (ORDER BY position)
    ) AS sized
    HAVING NOT bool_and(fits)
"""
_MESSAGES = """
    SELECT position, id::text, sender, tail, sent_at, review_at,
           ARRAY(SELECT * FROM workspaces_of(id, sender, tail)) AS workspaces
    FROM messages WHERE position BETWEEN $1 AND $2
"""
_ADD_SEGMENT = "INSERT INTO search_segments VALUES ($1, $2, $3, greatest($4, clock()) + interval '1 hour')"
_ADD_POSTINGS = "INSERT INTO search_postings SELECT $1, * FROM unnest($2::text[], $3::bytea[])"
_DROP_DUE = """
    WITH segment AS (
        DELETE FROM search_segments
        WHERE first = (SELECT first FROM search_segments WHERE review_at <= clock() LIMIT 1) RETURNING first, last
    ), postings AS (DELETE FROM search_postings WHERE segment = (SELECT first FROM segment))
    SELECT * FROM segment
"""


async def extend(tx: Tx) -> int:
    """Index the next segment if it is full. Returns 1 to go on with another, which it does not in a flood of mail."""
    if not (await _lock(tx) and await _next_segment(tx, None)):
        return 0
    newest = await log.horizon(tx)  # or a message that commits late would be left out for good
    if segment := await _next_segment(tx, newest):
        await _write(tx, *segment)
    return int(await newest_position(tx) - newest < _FLOOD)


async def prune(tx: Tx) -> int:
    """Rewrite one segment whose messages may have been deleted, so that a message's words do not outlast it."""
    if segment := await _lock(tx) and await tx.db.fetchrow(_DROP_DUE):
        await _write(tx, *segment)
    return int(bool(segment))


async def newest_position(tx: Tx) -> int:
    return int(await tx.db.fetchval("SELECT coalesce(max(position), 0) FROM messages"))


async def _lock(tx: Tx) -> bool:
    return bool(await tx.db.fetchval("SELECT pg_try_advisory_xact_lock($1)", _LOCK))


async def _next_segment(tx: Tx, until: int | None) -> Row | None:
    row: Row | None = await tx.db.fetchrow(_NEXT, await index.end(tx), until, index.SEGMENT_POSITIONS, _SEGMENT_BYTES)
    return row


async def _write(tx: Tx, first: int, last: int) -> None:
    if not (rows := await tx.db.fetch(_MESSAGES, first, last)):
        return
    # Odd text on a slow machine may take longer than the usual limit, and no lock that mail needs is held.
    await tx.db.execute("SET LOCAL idle_in_transaction_session_timeout = '2min'")
    postings = await asyncio.to_thread(_postings, rows, first)
    for start in range(0, len(postings), _POSTINGS_AT_ONCE):
        await tx.db.execute(_ADD_POSTINGS, first, *columns(postings[start : start + _POSTINGS_AT_ONCE], 2))
    latest, review_at = max(row["sent_at"] for row in rows), min(row["review_at"] for row in rows)
    await tx.db.execute(_ADD_SEGMENT, first, last, latest, review_at)


def _postings(rows: list[Row], first: int) -> list[tuple[str, bytes]]:
    """Return each key with its packed bitmap. A chunk is taken apart once, however many messages have it."""
    by_chunk: dict[str, int] = defaultdict(int)
    by_key: dict[str, int] = defaultdict(int)
    for row in rows:
        document, bit = Document.of(row), 1 << row["position"] - first
        for chunk in set(document.text.split()):
            by_chunk[chunk] |= bit
        for key in (document.short_id, *document.labels):
            by_key[key] |= bit
    for chunk, bitmap in by_chunk.items():
        for key in words.keys_of(chunk):
            by_key[key] |= bitmap
    return [(key, index.pack(by_key[key])) for key in sorted(by_key)]
