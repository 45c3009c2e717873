"""Reads the search index, which `upkeep/indexing.py` writes.

The log is cut into *segments* of about a thousand positions. For each key and segment, one row of `search_postings`
has a bit for each message with that key. So a search goes from the newest segment to the oldest and stops with its
page, and words that never meet cost it a row for each thousand messages. GIN would go through every match, unordered.

The messages after the last segment are not indexed yet, and each is a candidate for every search.
"""

import struct
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterator
from datetime import datetime
from functools import reduce
from itertools import islice
from operator import and_

from roger_coordinator.db import topics
from roger_coordinator.db.database import Row, Tx

SEGMENT_POSITIONS = 1024
_BITMAP_BYTES = SEGMENT_POSITIONS // 8
_SEGMENTS_AT_ONCE = 256
_CANDIDATES_AT_ONCE = 128

_UNINDEXED = "SELECT position FROM messages WHERE position > $1 AND position < $2 ORDER BY position DESC LIMIT $3"
_SEGMENTS = """
    SELECT first FROM search_segments WHERE first < $1 AND latest_sent_at >= coalesce($2, latest_sent_at)
    ORDER BY first DESC LIMIT $3
"""
_POSTINGS = "SELECT key, segment, offsets FROM search_postings WHERE key = ANY($1) AND segment BETWEEN $2 AND $3"
_STRETCHES = """
    SELECT first - 1, last FROM search_segments
    WHERE last > $1 AND last <= $2 AND latest_sent_at >= coalesce($3, latest_sent_at)
      AND ($4::text IS NULL OR (SELECT true FROM search_postings WHERE key = $4 AND segment = first))
    ORDER BY first
"""


def pack(bitmap: int) -> bytes:
    """Store a bitmap as it is, or as a list of two-byte offsets if that is shorter. For most keys it is."""
    if 2 * (count := bitmap.bit_count()) < _BITMAP_BYTES:
        return struct.pack(f"<{count}H", *_offsets(bitmap))
    return bitmap.to_bytes(_BITMAP_BYTES, "little")


def _unpack(packed: bytes) -> int:
    if len(packed) < _BITMAP_BYTES:
        return sum(1 << offset for (offset,) in struct.iter_unpack("<H", packed))
    return int.from_bytes(packed, "little")


def _offsets(bitmap: int) -> Iterator[int]:
    """Yield the bits that are set, highest first."""
    while bitmap:
        yield (highest := bitmap.bit_length() - 1)
        bitmap ^= 1 << highest


async def end(tx: Tx) -> int:
    """Return the last position that is indexed."""
    return await tx.db.fetchval("SELECT last FROM search_segments ORDER BY first DESC LIMIT 1") or 0


async def candidates(tx: Tx, wanted: list[set[str]], before: int, since: datetime | None) -> AsyncGenerator[list[int]]:
    """Yield the positions of messages that may have a key from each of these sets, in batches, newest first."""
    indexed = await end(tx)
    while rows := await tx.db.fetch(_UNINDEXED, indexed, before, _CANDIDATES_AT_ONCE):
        if rows[0][0] - indexed > 2 * SEGMENT_POSITIONS:
            tx.changed.add(topics.INDEX)
        yield [row[0] for row in rows]
        before = rows[-1][0]
    before = min(before, indexed + 1)
    while segments := [row[0] for row in await tx.db.fetch(_SEGMENTS, before, since, _SEGMENTS_AT_ONCE)]:
        postings = await tx.db.fetch(_POSTINGS, set().union(*wanted), segments[-1], segments[0])
        positions = _intersect(postings, wanted, segments, before)
        while batch := list(islice(positions, _CANDIDATES_AT_ONCE)):
            yield batch
        before = segments[-1]


def _intersect(postings: list[Row], wanted: list[set[str]], segments: list[int], before: int) -> Iterator[int]:
    bitmaps: dict[int, list[int]] = defaultdict(lambda: [0] * len(wanted))  # by segment: one for each set
    sets_with = {key: [n for n, keys in enumerate(wanted) if key in keys] for key in set().union(*wanted)}
    for key, segment, packed in postings:
        for n in sets_with[key]:
            bitmaps[segment][n] |= _unpack(packed)
    for first in segments:
        yield from (first + offset for offset in _offsets(reduce(and_, bitmaps[first])) if first + offset < before)


async def stretches(tx: Tx, after: int, until: int, key: str | None, since: datetime | None) -> list[tuple[int, int]]:
    """Narrow the positions after `after`, and up to `until`, to the stretches that may have this key since then."""
    indexed = await end(tx) if key or since else 0
    found = await tx.db.fetch(_STRETCHES, after, indexed, since, key) if indexed > after else []
    return [*((max(low, after), min(high, until)) for low, high in found), (max(indexed, after), until)]
