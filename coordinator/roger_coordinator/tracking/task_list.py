"""Lists tasks and queues: who is doing what, and what waits for what."""

from roger_contract.models.queues import ListedTask, Queue, Queues, TaskQuery, Tasks
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import workspaces
from roger_coordinator.tracking import holdups

_IN_WORKSPACE = """
    ($1::text IS NULL OR split_part(t.queue, '@', 2) = $1
     OR (SELECT true FROM sessions WHERE id = ANY(ARRAY[t.sender, t.owner]) AND workspace = $1 LIMIT 1))
"""
_TASKS = f"""
    WITH listed AS (
        (SELECT id, 1 AS part, row_number() OVER (ORDER BY opened_up, id) AS n FROM open_tasks t
         WHERE {_IN_WORKSPACE} ORDER BY n LIMIT $2)
        UNION ALL
        (SELECT id, 2, rank FROM backlog b
         WHERE $1 IS NULL OR (SELECT {_IN_WORKSPACE} FROM tasks t WHERE id = b.id) ORDER BY rank LIMIT $2)
        UNION ALL
        (SELECT id, 3, row_number() OVER (ORDER BY id DESC) FROM tasks t
         WHERE $3 AND state NOT IN ('waiting', 'open', 'accepted') AND {_IN_WORKSPACE} ORDER BY id DESC LIMIT $2)
        ORDER BY part, n LIMIT $2
    )
    SELECT t.id::text, t.state, t.sender, t.owner, t.queue, t.claims, t.reason, t.progress, t.deadline, t.lost_attempts,
           m.subject, m.sent_at, name_at(t.sender, named.at) AS sender_name, name_at(t.owner, named.at) AS owner_name,
           ARRAY(SELECT needs::text FROM dependencies WHERE task = t.id ORDER BY needs) AS after
    FROM listed l, LATERAL (SELECT * FROM tasks WHERE id = l.id LIMIT 1) t,
    LATERAL (SELECT subject, sent_at FROM messages WHERE id = l.id LIMIT 1) m,
    LATERAL (SELECT CASE WHEN part < 3 THEN clock()
                         ELSE coalesce((SELECT sent_at FROM messages WHERE id = t.last_move), m.sent_at) END) named(at)
    ORDER BY part, n
"""
_QUEUES = """
    SELECT queue, array_remove(array_agg(name ORDER BY name), NULL) AS members, count(*) FILTER (WHERE is_free) AS free,
           sum(waiting)::int AS waiting, sum(running)::int AS running, bool_or(session = $2) AS joined
    FROM (
        SELECT queue, session, name, state = 'free' AS is_free, 0 AS waiting, 0 AS running FROM member_states
        UNION ALL SELECT queue, NULL, NULL, false, count(*), 0 FROM backlog WHERE queue <> '' GROUP BY queue
        UNION ALL SELECT queue, NULL, NULL, false, 0, 1 FROM open_tasks WHERE queue IS NOT NULL
    ) AS parts WHERE queue = coalesce($1, queue) GROUP BY queue ORDER BY queue
"""


async def tasks(tx: Tx, query: TaskQuery) -> Tasks:
    if not (page := await read(tx, query)).tasks:
        await workspaces.require(tx, query.workspace)
    return page


async def read(tx: Tx, query: TaskQuery) -> Tasks:
    found = await tx.db.fetch(_TASKS, query.workspace, query.limit + 1, query.all)
    rows = found[: query.limit]
    why = await holdups.explain(tx, [row["id"] for row in rows if row["state"] == "waiting"])
    return Tasks(tasks=[_listed(tx, row, why.get(row["id"])) for row in rows], more=len(found) > query.limit)


def _listed(tx: Tx, row: Row, why: str | None) -> ListedTask:
    as_stored = ("id", "state", "sender_name", "owner_name", "subject", "sent_at", "queue", "progress", "deadline")
    return ListedTask(
        **{column: row[column] for column in as_stored},
        sender=tx.address(row["sender"]),
        owner=row["owner"] and tx.address(row["owner"]),
        after=row["after"] or None,
        claims=row["claims"] and [claim[1] for claim in row["claims"]],
        why=why or row["reason"],
        lost_attempts=row["lost_attempts"] or None,
    )


async def queues(tx: Tx, _: object = None) -> Queues:
    return Queues(queues=await _queues(tx, None))


async def queue(tx: Tx, name: str) -> Queue:
    return next(iter(await _queues(tx, name)), Queue(queue=name, members=[], free=0, waiting=0, running=0))


async def _queues(tx: Tx, name: str | None) -> list[Queue]:
    rows = await tx.db.fetch(_QUEUES, name, tx.origin.session)
    return [Queue(**{**row, "joined": row["joined"] or None}) for row in rows]
