"""Reads beside a million retained messages, which are written straight into Postgres."""

import time
from collections.abc import Awaitable, Callable

import asyncpg

from benchmarks.figures import show_times
from benchmarks.traffic import session
from roger_contract.entities import entity_id
from roger_ops.local_fleet import LocalFleet
from roger_ops.postgres import cluster

_MESSAGES, _SESSIONS, _ROUNDS = 1_000_000, 50, 200

# All delivered. One in ten is a finished task, and every one mentions the same entity.
_HISTORY = """
    WITH made AS MATERIALIZED (
        SELECT n, (lpad(to_hex(n), 12, '0') || left(md5(n::text), 20))::uuid AS id,
               's' || n % $2 AS sender, 's' || (n + 1) % $2 AS recipient
        FROM generate_series(1, $1) AS n
    ), message AS (
        INSERT INTO messages (id, sender, subject, priority, sent_at, review_at, tail)
        SELECT id, sender, 'About [[Release]]', 'normal', now(), now() + interval '7 days',
               '"from":"fleet:' || sender || '","sentAt":"2026-01-01T00:00:00.000Z","fromAddress":"' || sender
               || '@bench","fromKind":"agent","body":"About [[Release]]"}'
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
    SELECT $3, 'message', sender, 'About [[Release]]', id FROM made
"""


async def reads(fleet: LocalFleet) -> None:
    clients = [await session(fleet, "ab"[n % 2], f"s{n}") for n in range(_SESSIONS)]
    me, other = clients[:2]
    for number in range(10):
        task = await other.send("s0", f"Task {number} of the [[Release]]", task=True)
        await clients[number].claim([f"path:part{number}/**"])
    calls: dict[str, Callable[[], Awaitable[object]]] = {
        "check": me.check,
        "board": me.board,
        "entity": lambda: me.entity("Release"),
        "status by short ID": lambda: me.status(task.id[-8:]),
    }
    await _measure(calls, "no history")
    with cluster.attached(str(fleet.folder)) as postgres:
        db = await asyncpg.connect(postgres.url)
        await db.execute("SET session_replication_role = replica")  # checking each foreign key would take minutes
        await db.execute(_HISTORY, _MESSAGES, _SESSIONS, entity_id("fleet", "Release"))
        await db.execute("UPDATE inboxes SET last_seq = $1", _MESSAGES)
        await db.execute("VACUUM ANALYZE")
        await db.execute("CHECKPOINT")
        retained = await db.fetchval("SELECT count(*) FROM messages")
        await db.close()
    await _measure(calls, f"{retained:,} messages")
    for client in clients:
        await client.close()


async def _measure(calls: dict[str, Callable[[], Awaitable[object]]], condition: str) -> None:
    for name, call in calls.items():
        times = []
        for _ in range(_ROUNDS + 10):
            began = time.perf_counter()
            await call()
            times.append(time.perf_counter() - began)
        show_times(f"{name}, {condition}", times[10:])
