"""Retained messages, written straight into Postgres, because sending a million would take minutes."""

import asyncio
from typing import Any

import asyncpg

from benchmarks import bodies
from benchmarks.stage import Stage
from roger_contract.entities import entity_id
from roger_coordinator.db import topics
from roger_coordinator.search.index import SEGMENT_POSITIONS

ENTITY = "Release"

# All delivered, among the sessions s0, s1 and so on. One in ten is a finished task, and mentions the entity.
_HISTORY = """
    WITH made AS MATERIALIZED (
        SELECT n, (lpad(to_hex(n), 12, '0') || left(md5(n::text), 20))::uuid AS id,
               's' || n % $2 AS sender, 's' || (n + 1) % $2 AS recipient
        FROM generate_series(1, $1) AS n
    ), message AS (
        INSERT INTO messages (id, sender, subject, priority, sent_at, review_at, tail)
        SELECT id, sender, left($4, 80), 'normal', now(), now() + interval '7 days',
               '"from":"fleet:' || sender || '","sentAt":"2026-01-01T00:00:00.000Z","fromAddress":"' || sender
               || '@bench","fromKind":"agent","body":"' || $4 || '"}'
        FROM made
    ), delivery AS (
        INSERT INTO deliveries (message_id, recipient, seq, state, priority, alert, settled_at, evidence, head)
        SELECT id, recipient, n, 'delivered', 'normal', false, now(), 'transcript',
               '{"id":"' || id || '","to":"fleet:' || recipient || '",'
        FROM made
    ), send AS (
        INSERT INTO sends (id, sender, fingerprint, message_id) SELECT id, sender, uuid_send(id), id FROM made
    ), task AS (
        INSERT INTO tasks (id, thread, sender, owner, state, opened_up, moved_up)
        SELECT id, id, sender, recipient, 'done', 0, 0 FROM made WHERE n % 10 = 0
    )
    INSERT INTO mentions (entity, kind, session, text, message_id)
    SELECT $3, 'message', sender, left($4, 80), id FROM made WHERE n % 10 = 0
"""
_UNINDEXED = """
    SELECT coalesce(max(position) - min(position), 0) FROM messages
    WHERE position > (SELECT coalesce(max(last), 0) FROM search_segments)
"""
_SEGMENT_SECONDS = 120


async def retain(stage: Stage, messages: int, sessions: int) -> None:
    async with stage.database() as db:
        await db.execute("SET session_replication_role = replica")  # checking each foreign key would take minutes
        await db.execute(_HISTORY, messages, sessions, entity_id("fleet", ENTITY), next(bodies.endless()))
        await db.execute("UPDATE inboxes SET (last_seq, cursor) = ($1, $1) WHERE session ~ '^s[0-9]+$'", messages)
        await wait_for_index(db)
        await db.execute("VACUUM ANALYZE")
        await db.execute("CHECKPOINT")


async def wait_for_index(db: "asyncpg.Connection[Any]") -> None:
    """Have the coordinator index all that it will, so that nothing is timed while it does."""
    await db.execute("SELECT pg_notify($1, $2)", topics.CHANNEL, topics.INDEX)
    while (behind := await db.fetchval(_UNINDEXED)) >= SEGMENT_POSITIONS:
        async with asyncio.timeout(_SEGMENT_SECONDS):
            while await db.fetchval(_UNINDEXED) == behind:
                await asyncio.sleep(0.2)
