"""Reads what every open board shows. It takes no lock, and its cost does not grow with history.

Sessions and claims are read a page at a time, so that the coordinator does other work in between.
"""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from roger_contract import limits, wire
from roger_contract.models.queues import TaskQuery
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.guards import listing
from roger_coordinator.rooms import membership
from roger_coordinator.tracking import task_list
from roger_coordinator.trust import daemons, hosts
from roger_coordinator.web import traffic
from roger_coordinator.work import locked_claims

LISTED = 500  # of tasks, dead letters and entities: more than anybody scrolls through
_ENDED_TASKS = 20
_MENTIONS = 2000

_HOSTS = f"""
    SELECT name, live_until > clock() AS live, CASE WHEN live_until <= clock() THEN seen_at END AS seen_at,
           NOT EXISTS (SELECT FROM credentials WHERE host = name) AS revoked,
           EXISTS (SELECT FROM credentials WHERE host = name AND expires_at = {hosts.UNCONFIRMED}) AS unconfirmed
    FROM hosts WHERE NOT send_only ORDER BY name
"""
# A live session's time is left out, or every heartbeat would send all of a host's sessions again.
_SESSIONS = """
    SELECT id, alias, workspace, display_name, kind, harness, evidence, host, folder, branch, rank, standing,
           live, presence, undelivered, wake_cap, CASE WHEN NOT live THEN seen_at END AS seen_at
    FROM session_states WHERE standing <> 'ended' AND id > $1 ORDER BY id LIMIT $2
"""
_CLAIMS = """
    SELECT * FROM claim_states WHERE expires_at > clock() AND (scope, key) > ($1, $2) ORDER BY scope, key LIMIT $3
"""
_UNFINISHED = "SELECT count(*) FROM unfinished_tasks"
_DEAD = """
    SELECT m.id::text, sender, recipient, subject, reason, settled_at, name_at(recipient, sent_at) AS recipient_name,
           EXISTS (SELECT FROM heirs WHERE asked = recipient AND standing <> 'ended')
           AND coalesce((SELECT state IN ('open', 'accepted') FROM tasks WHERE id = m.id), true) AS can_retry
    FROM (SELECT message_id, recipient, reason, settled_at FROM deliveries WHERE state = 'dead'
          ORDER BY message_id DESC LIMIT $1) d
    JOIN messages m ON m.id = d.message_id ORDER BY m.id DESC, recipient
"""
_ENTITIES = """
    SELECT id, label, coalesce(type, 0) AS type, at, text
    FROM (SELECT DISTINCT ON (entity) * FROM (SELECT entity, number, at, text FROM mentions
                                              ORDER BY number DESC LIMIT $2) latest
          ORDER BY entity, number DESC) m
    JOIN entities ON id = entity ORDER BY number DESC LIMIT $1
"""


@dataclass(frozen=True)
class Overview:
    now: datetime
    sessions: dict[str, Row]
    lists: dict[str, Any]


async def read(tx: Tx) -> Overview:
    unfinished = await tx.db.fetchval(_UNFINISHED)
    lists: dict[str, Any] = {
        "hosts": await tx.db.fetch(_HOSTS),
        "cloned": sorted(await daemons.clones(tx)),
        "claims": [wire.dump(locked_claims.view(tx, row)) async for row in _paged(tx, _CLAIMS, "scope", "key")],
        "unfinished": unfinished,
        "tasks": (await task_list.tasks(tx, TaskQuery(all=True, limit=min(unfinished + _ENDED_TASKS, LISTED)))).tasks,
        "queues": (await task_list.queues(tx)).queues,
        "rooms": [wire.dump(room) for room in (await membership.listed(tx, None)).rooms],
        "dead": await tx.db.fetch(_DEAD, LISTED),
        "guards": [wire.dump(guard) for _, guard in await listing.active(tx)],
        "entities": await tx.db.fetch(_ENTITIES, LISTED, _MENTIONS),
        "messages": await traffic.latest(tx),
    }
    sessions = {row["id"]: row async for row in _paged(tx, _SESSIONS, "id")}
    return Overview(await tx.db.fetchval("SELECT clock()"), sessions, lists)


async def _paged(tx: Tx, query: str, *key: str) -> AsyncIterator[Row]:
    """Yield all rows of a query that takes the last row's `key` columns, and then the size of a page."""
    after = [""] * len(key)
    while rows := await tx.db.fetch(query, *after, limits.PAGE_ITEMS):
        for row in rows:
            yield row
        after = [rows[-1][column] for column in key]
